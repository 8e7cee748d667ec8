package desired

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kdeploy/kdeploy/internal/fault"
	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/internal/output"
)

var errDeclaredTwice = errors.New("is declared twice")

// merge leaves each object in one source, and adds the missing namespaces.
func (b *builder) merge(context.Context) error {
	// Selected sources go first, so that what they share is applied under --only.
	sources := slices.Clone(b.work)
	slices.SortStableFunc(sources, func(x, y *Source) int {
		switch {
		case x.Selected == y.Selected:
			return 0
		case x.Selected:
			return -1
		default:
			return 1
		}
	})

	seen := map[object.ID]*object.Object{}
	for _, o := range b.Objects() {
		if b.late != "" && o.Source != b.late || b.late == "" && b.staysWithOwner(o) && seen[o.ID()] == nil {
			seen[o.ID()] = o
		}
	}
	var errs []error
	for _, source := range sources {
		source.Objects = slices.DeleteFunc(source.Objects, func(o *object.Object) bool {
			id := o.ID()
			if id.IsCRD() {
				source.CRDs = append(source.CRDs, id)
			}
			first, repeated := seen[id]
			repeated = repeated && first != o
			switch {
			case !repeated:
				seen[id] = o
			case identical(first, o):
				first.Keep = first.Keep || o.Keep || object.HasKeepPolicy(o.Unstructured) && !object.HasKeepPolicy(first.Unstructured)
			default:
				errs = append(errs, fault.WithSource(source.Name, fmt.Errorf(
					"%s %w: in source %q (%s) and in source %q (%s); remove one, or drop it with the exclude transform",
					id, errDeclaredTwice, first.Source, first.Origin, o.Source, o.Origin)))
			}
			return repeated
		})
	}
	b.Kinds = definitionsIn(b.Objects())

	for _, source := range sources {
		id := object.ID{Kind: "Namespace", Name: source.Config.Namespace}
		if create := source.Config.CreateNamespace; seen[id] != nil || id.Name == defaultNamespace || create != nil && !*create {
			continue
		}
		if strings.Contains(id.Name, output.Placeholder) {
			continue
		}
		if b.unavailableOwner(id) != nil {
			continue // a bare Namespace would take away the labels that its source gave it
		}
		seen[id] = &object.Object{Source: source.Name, Unstructured: &unstructured.Unstructured{Object: map[string]any{
			"apiVersion": "v1", "kind": id.Kind, "metadata": map[string]any{"name": id.Name},
		}}}
		b.Namespaces = append(b.Namespaces, seen[id])
	}
	return fault.Join(errs...)
}

// staysWithOwner reports whether o is a CRD that its source has deployed. Another that declares it too may have been deferred then.
func (b *builder) staysWithOwner(o *object.Object) bool {
	return b.live != nil && o.ID().IsCRD() && b.Selects(o.Source) && b.live.Inventory.Objects[o.ID()].Source == o.Source
}

// identical ignores a CRD's metadata, because each chart puts its own labels on it.
func identical(a, b *object.Object) bool {
	switch id := a.ID(); {
	case id.IsCRD():
		return reflect.DeepEqual(a.Object["spec"], b.Object["spec"])
	case id.IsNamespace():
		return reflect.DeepEqual(a.GetLabels(), b.GetLabels()) && reflect.DeepEqual(a.GetAnnotations(), b.GetAnnotations())
	default:
		return false
	}
}
