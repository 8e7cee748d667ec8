// Package validate checks objects without a cluster: built-in kinds against
// their Go types, and custom resources against the CRDs that come with them.
package validate

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/internal/object/fieldpath"
)

// Problem is one validation error of one object. Err reads "origin: Kind/namespace/name:
// field.path: message".
type Problem struct {
	Source string
	Err    error
	// Object is nil for a problem of the whole validation.
	Object *object.Object
	// UnknownField is set for a field of a built-in kind that a newer Kubernetes may have.
	UnknownField bool
}

// violation is a Problem before it is tied to its object.
type violation struct{ path, message string }

// Objects returns every problem, object by object, and changes nothing. Of a
// kind that is neither built in nor defined by a CRD among the objects, only
// the metadata is checked. If ctx ends, the last problem holds its error.
func Objects(ctx context.Context, objects []*object.Object) []Problem {
	var problems []Problem
	types := newTypeChecker()
	crds := indexCRDs(objects)
	// A private scheme, because Helm registers the CRD kind in client-go's global one, and
	// checking CRDs field by field is slow.
	builtIn := runtime.NewScheme()
	if err := scheme.AddToScheme(builtIn); err != nil {
		return []Problem{{Err: fmt.Errorf("load the built-in kinds: %w", err)}}
	}
	for _, o := range objects {
		if ctx.Err() != nil {
			break
		}
		kind := o.GroupVersionKind()
		violations := checkIdentity(o)
		if t, ok := builtIn.AllKnownTypes()[kind]; ok {
			violations = append(violations, types.check(o.Object, t, nil)...)
		} else {
			violations = append(violations, types.check(o.Object["metadata"], reflect.TypeFor[metav1.ObjectMeta](), fieldpath.Path{}.Key("metadata"))...)
			if o.IsList() {
				violations = append(violations, violation{"items", "the API server takes a resource with this field for a list, and cannot serve it; rename the field, or move it under spec"})
			}
			if crd := crds[kind.GroupKind()]; crd != nil {
				problems = append(problems, report(crd.Object, crd.compile(kind.Version))...)
				violations = append(violations, crd.check(ctx, o)...)
			}
		}
		problems = append(problems, report(o, violations)...)
	}
	if err := ctx.Err(); err != nil {
		problems = append(problems, Problem{Err: fmt.Errorf("validation did not finish: %w", err)})
	}
	return problems
}

func report(o *object.Object, violations []violation) []Problem {
	slices.SortFunc(violations, func(a, b violation) int {
		return cmp.Or(cmp.Compare(a.path, b.path), cmp.Compare(a.message, b.message))
	})
	var problems []Problem
	for _, f := range slices.Compact(violations) {
		where := o.ID().String()
		if o.Origin != "" {
			where = o.Origin + ": " + where
		}
		if f.path != "" {
			where += ": " + f.path
		}
		problems = append(problems, Problem{Source: o.Source, Err: fmt.Errorf("%s: %s", where, f.message), Object: o, UnknownField: f.message == unknownField})
	}
	return problems
}
