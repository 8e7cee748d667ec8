package desired

import (
	"context"
	"errors"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	kjson "k8s.io/apimachinery/pkg/util/json"

	"github.com/kdeploy/kdeploy/config"
	"github.com/kdeploy/kdeploy/internal/fault"
	"github.com/kdeploy/kdeploy/internal/kube"
	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/internal/object/fieldpath"
	"github.com/kdeploy/kdeploy/internal/source/render"
	"github.com/kdeploy/kdeploy/internal/state/inventory"
	"github.com/kdeploy/kdeploy/internal/transform"
)

// transform runs the config's transforms and then the caller's, on hooks too.
func (b *builder) transform(ctx context.Context) error {
	defer b.collectSecrets()
	autoscaled, err := b.autoscaled(ctx)
	if err != nil {
		return err
	}
	env := transform.Env{All: b.Objects(), Autoscaled: autoscaled}
	shared := b.config.Transforms
	matched := make([]bool, len(shared))
	var errs []error
	for _, source := range b.work {
		if source.isUnknown() {
			continue
		}
		all := slices.Concat(source.transforms, source.Config.Transforms)
		result, err := transform.Apply(all, slices.Concat(source.Objects, hookObjects(source)), env)
		if err == nil {
			err = b.edit(ctx, result.Objects)
		}
		if err != nil && b.unlessInHelm(ctx, source, err) == nil {
			continue
		}
		source.retain(result.Objects)
		if err == nil && len(source.Objects) == 0 && (len(source.Hooks) == 0 || b.losesObjects(source)) {
			err = errors.New("it has no objects; to remove its objects, take the source out of the config")
		}
		if err != nil {
			errs = append(errs, fault.WithSource(source.Name, err))
			continue
		}
		b.placeInNamespace(source)
		b.warn(source, result.Warnings...)
		if source.chartOutput != nil {
			b.warn(source, source.chartOutput.Warnings(result.Objects)...)
		}
		for i, t := range all {
			if i < len(shared) {
				matched[i] = matched[i] || result.Matched[i]
			} else if !result.Matched[i] && !source.isFromHelm() { // Helm's manifest lacks what a post-renderer has excluded
				b.warn(source, transform.Unmatched(t))
			}
		}
	}
	mayMatch := func(source *Source) bool { return source.isUnknown() || source.HandedOver != nil }
	for i, t := range shared {
		if warning := transform.Unmatched(t); !matched[i] && warning != "" && b.late == "" && !slices.ContainsFunc(b.Sources, mayMatch) {
			b.Warnings = append(b.Warnings, warning)
		}
	}
	return fault.Join(errs...)
}

// changesEveryTime returns the source's render.Env.ChangesEveryTime. Only patches and image rewrites can build on their own result.
func (b *builder) changesEveryTime(source *Source) func(*object.Object) bool {
	transforms := slices.DeleteFunc(slices.Concat(source.transforms, source.Config.Transforms), func(t config.Transform) bool {
		return t.Name != "patch" && t.Name != "images"
	})
	if len(transforms) == 0 {
		return nil
	}
	transformed := func(o *object.Object) (*object.Object, error) {
		copied := &object.Object{Unstructured: o.DeepCopy(), Source: source.Name}
		copied.SetNamespace(b.namespaceFor(source, o.ID()))
		_, err := transform.Apply(transforms, []*object.Object{copied}, transform.Env{})
		return copied, err
	}
	return func(o *object.Object) bool {
		once, err := transformed(o)
		if err != nil {
			return true
		}
		twice, err := transformed(once)
		return err != nil || len(fieldpath.Diff(once.Object, twice.Object)) > 0
	}
}

// losesObjects distinguishes a chart that has lost all its objects from one that only ever had hooks, or has made hooks of them.
func (b *builder) losesObjects(source *Source) bool {
	return b.live != nil && slices.ContainsFunc(b.live.Inventory.Entries(), func(e inventory.Entry) bool {
		isHook := func(hook render.Hook) bool { return hook.Object.ID() == e.ID }
		return e.Source == source.Name && !e.Implicit && !slices.ContainsFunc(source.Hooks, isHook)
	})
}

func (b *builder) warn(source *Source, warnings ...string) {
	for _, warning := range warnings {
		if source.Selected && warning != "" {
			b.Warnings = append(b.Warnings, source.Name+": "+warning)
		}
	}
}

// retain drops the objects and hooks that are not among kept.
func (s *Source) retain(kept []*object.Object) {
	remains := make(map[*object.Object]bool, len(kept))
	for _, o := range kept {
		remains[o] = true
	}
	s.Objects = slices.DeleteFunc(slices.Clone(s.Objects), func(o *object.Object) bool { return !remains[o] })
	s.Hooks = slices.DeleteFunc(slices.Clone(s.Hooks), func(hook render.Hook) bool { return !remains[hook.Object] })
	s.Tests = slices.DeleteFunc(slices.Clone(s.Tests), func(hook render.Hook) bool { return !remains[hook.Object] })
}

func (b *builder) edit(ctx context.Context, objects []*object.Object) error {
	for _, edit := range b.opts.Edits {
		for _, o := range objects {
			if err := applyEdit(ctx, edit, o); err != nil {
				return fmt.Errorf("transform %q on %s: %w", edit.Name, o.ID(), err)
			}
		}
	}
	return nil
}

func applyEdit(ctx context.Context, edit Edit, o *object.Object) error {
	edited := o.DeepCopy()
	if err := edit.Apply(ctx, o.Source, edited); err != nil {
		return err
	}
	// The round trip turns what Go code stores, such as an int or a []string, into JSON's types.
	data, err := kjson.Marshal(edited.Object)
	if err != nil {
		return err
	}
	before := o.Object
	if err := o.UnmarshalJSON(data); err != nil {
		return err
	}
	for _, change := range fieldpath.Diff(before, o.Object) {
		o.Edited = append(o.Edited, object.Mark{Path: change.Path, Transform: edit.Name})
	}
	return nil
}

// autoscaled lists the targets of the cluster's own HPAs, where a transform asks for them.
func (b *builder) autoscaled(ctx context.Context) ([]object.ID, error) {
	if b.live == nil {
		return nil, nil
	}
	var namespaces []string
	for _, source := range b.work {
		if !source.isUnknown() && slices.ContainsFunc(slices.Concat(b.config.Transforms, source.Config.Transforms), func(t config.Transform) bool { return t.Name == "hpa" }) {
			namespaces = append(namespaces, source.namespaces()...)
		}
	}
	slices.Sort(namespaces)
	var targets []object.ID
	for _, namespace := range slices.Compact(namespaces) {
		list, err := b.live.Client.Typed.AutoscalingV2().HorizontalPodAutoscalers(namespace).List(ctx, metav1.ListOptions{})
		if apierrors.IsForbidden(err) {
			b.Warnings = append(b.Warnings, "hpa: listing HorizontalPodAutoscalers in "+namespace+" is not allowed, so only those in the config count")
			continue
		}
		if err != nil {
			return nil, fmt.Errorf("list HorizontalPodAutoscalers in %s: %w", namespace, err)
		}
		for _, hpa := range list.Items {
			id := object.ID{Group: "autoscaling", Kind: "HorizontalPodAutoscaler", Namespace: namespace, Name: hpa.Name}
			if hpa.Labels[kube.OwnerLabel] == b.config.Name && b.unavailableOwner(id) == nil {
				continue // it is in the config, or about to be pruned
			}
			target := hpa.Spec.ScaleTargetRef
			group := schema.FromAPIVersionAndKind(target.APIVersion, target.Kind).Group
			targets = append(targets, object.ID{Group: group, Kind: target.Kind, Namespace: namespace, Name: target.Name})
		}
	}
	return targets, nil
}
