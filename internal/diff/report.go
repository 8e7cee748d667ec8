package diff

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kdeploy/kdeploy/internal/fields"
	"github.com/kdeploy/kdeploy/internal/impact"
	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/internal/plan"
	"github.com/kdeploy/kdeploy/internal/redact"
	"github.com/kdeploy/kdeploy/internal/release"
	"github.com/kdeploy/kdeploy/internal/release/hooks"
	"github.com/kdeploy/kdeploy/internal/source/desired"
	"github.com/kdeploy/kdeploy/stacks/report"
)

// reportBuilder fills in the report of two sides.
type reportBuilder struct {
	*report.Report
	comparison    *Comparison
	before, after side
	selects       func(source string) bool
	mask          *redact.Mask
}

func (b *reportBuilder) build() {
	b.addWarnings()
	for _, name := range sourceNames(b.before, b.after) {
		if b.selects(name) {
			b.addSource(name)
			b.addHooks(name)
		}
	}
	pairs := b.pairs()
	for i, pair := range pairs {
		b.addChange(pair)
		pairs[i].Before = withoutRegenerated(pair)
	}
	for _, found := range impact.Of(pairs) {
		found.Reason = b.mask.Text(found.Reason)
		b.Impact = append(b.Impact, found)
	}
}

func (b *reportBuilder) text(message string) string {
	return b.comparison.withoutCopy(b.mask.Message(message))
}

func (b *reportBuilder) warn(message string) { b.Warnings = append(b.Warnings, b.text(message)) }

func (b *reportBuilder) addWarnings() {
	for _, warning := range slices.Concat(b.comparison.warnings, b.after.Warnings) {
		if source, _, _ := strings.Cut(warning, ": "); b.after.Source(source) == nil || b.selects(source) {
			b.warn(warning)
		}
	}
	if b.before.err != nil {
		b.warn(fmt.Sprintf("no source is rendered at %s: %s", b.Base.Ref, firstMessage(b.before.err)))
	}
	if old, present := b.before.config, b.after.config; old != nil && present != nil && old.Name != present.Name {
		b.warn(fmt.Sprintf("the name changes from %q to %q, which is another deployment; it has to adopt the objects, and deletes none", old.Name, present.Name))
	}
}

// pairs matches the selected objects by their identity, so one that moves to another source is no change.
// An object is neither new nor gone if the other side could not render its source.
func (b *reportBuilder) pairs() (pairs []impact.Change) {
	former := map[object.ID]*object.Object{}
	for _, o := range b.before.Objects() {
		former[b.identify(o)] = o
	}
	add := func(before, after *object.Object) {
		o := cmp.Or(after, before)
		if b.selects(o.Source) && !b.isHandedOver(o.Source) && (before != nil && after != nil || b.whyUnknown(o.Source) == "") {
			pairs = append(pairs, impact.NewChange(b.nameOf(o), before, after))
		}
	}
	for _, o := range b.after.Objects() {
		add(former[b.identify(o)], o)
		delete(former, o.ID())
	}
	for _, o := range b.before.Objects() {
		if former[o.ID()] != nil {
			add(o, nil)
		}
	}
	return pairs
}

// identify also takes away the namespace that an object has got because only the other side has its CRD.
func (b *reportBuilder) identify(o *object.Object) object.ID {
	kind := o.ID().GroupKind()
	old, wasDefined := b.before.Kinds[kind]
	present, isDefined := b.after.Kinds[kind]
	if wasDefined != isDefined && !old.Namespaced && !present.Namespaced {
		o.SetNamespace("")
	}
	return o.ID()
}

func (b *reportBuilder) nameOf(o *object.Object) report.Object {
	id := o.SecretID.Hide(o.ID(), b.mask.Text)
	return report.Object{Source: o.Source, APIVersion: o.GetAPIVersion(), Kind: id.Kind, Namespace: id.Namespace, Name: id.Name}
}

func (b *reportBuilder) addChange(pair impact.Change) {
	change := report.Change{Action: report.Same, Status: report.Planned, Object: pair.Name}
	switch {
	case pair.Before == nil:
		change.Action, change.Body = report.Create, plan.Body(plan.Manifest(pair.After), b.mask)
	case pair.After == nil:
		if change.Action, change.Reason = report.Delete, plan.WhyKept(pair.Before); change.Reason != "" {
			change.Action = report.Keep
		}
	default:
		var hidden []report.Field
		if change.Fields, hidden = plan.Compare(pair.Before, pair.After, b.mask); len(change.Fields) > 0 {
			change.Action = report.Update
		}
		if len(hidden) > 0 {
			b.Hidden = append(b.Hidden, report.Hidden{Object: pair.Name, Fields: hidden})
		}
	}
	if b.Summary.Add(change.Action); change.Action != report.Same {
		b.Changes = append(b.Changes, change)
	}
}

// withoutRegenerated returns the old object without the fields that an upgrade generates anew. They are
// no change of the config, but one in a pod's annotations restarts the pod all the same.
func withoutRegenerated(pair impact.Change) *object.Object {
	if pair.Before == nil || pair.After == nil || len(pair.After.Generated) == 0 || pair.ID.IsConfig() {
		return pair.Before
	}
	old := new(*pair.Before)
	for _, path := range pair.After.Generated {
		old.Unstructured = &unstructured.Unstructured{Object: fields.Without(old.Object, path)}
	}
	return old
}

// addHooks lists those that the change of a chart would run.
func (b *reportBuilder) addHooks(name string) {
	if b.whyUnknown(name) != "" || b.isHandedOver(name) {
		return
	}
	if before := b.before.Source(name); before != nil && b.after.SourceOfRelease(before) == nil {
		b.addEvents(before, "delete")
	}
	after := b.after.Source(name)
	if after == nil {
		return
	}
	if before := b.before.SourceOfRelease(after); before == nil {
		b.addEvents(after, "install")
	} else if !before.Waiting && !reflect.DeepEqual(release.ContentOf(before.Objects, before.Hooks), release.ContentOf(after.Objects, after.Hooks)) {
		b.addEvents(after, "upgrade")
	}
}

func (b *reportBuilder) addEvents(source *desired.Source, operation string) {
	for _, event := range []string{"pre-" + operation, "post-" + operation} {
		for _, hook := range hooks.For(source.Hooks, event) {
			b.Hooks = append(b.Hooks, report.Hook{Object: b.nameOf(hook.Object), Event: event, Status: report.Planned})
		}
	}
}
