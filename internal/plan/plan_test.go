package plan

import (
	"cmp"
	"errors"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/internal/source/desired"
	"github.com/kdeploy/kdeploy/internal/source/render"
	"github.com/kdeploy/kdeploy/internal/state/inventory"
	"github.com/kdeploy/kdeploy/stacks/report"
)

func TestWhenARefusedDryRunIsTriedAgainLater(t *testing.T) {
	forbidden := func(text string) error {
		return apierrors.NewForbidden(schema.GroupResource{Resource: "widgets"}, "web", errors.New(text))
	}
	var (
		invalid = apierrors.NewInvalid(schema.GroupKind{Kind: "Widget"}, "web", nil)
		webhook = apierrors.NewBadRequest(`admission webhook "policy" denied the request`)
		quota   = forbidden("exceeded quota")
		rbac    = forbidden(`User "ci" cannot patch resource "widgets"`)
	)
	const (
		policy    = "ValidatingAdmissionPolicy.admissionregistration.k8s.io"
		byAccount = "accounts, quotas or classes change in this run, and the server refuses it so far"
		byNeeded  = "a source before it changes in this run, and admission refuses it so far"
	)
	// The refused object is a Widget of the source "app", which needs "base". The plan has one other object.
	for _, tc := range []struct {
		name         string
		err          error
		hooks        bool
		other        string
		otherSource  string
		otherAction  report.Action
		otherDefines bool
		want         string
	}{
		{name: "an invalid object, if its CRD changes", err: invalid, other: crdKind, otherDefines: true, want: "its CRD changes in this run"},
		{name: "not if its CRD stays the same", err: invalid, other: crdKind, otherDefines: true, otherAction: report.Same},
		{name: "not if another CRD changes", err: invalid, other: crdKind},
		{name: "not an invalid object, whatever else changes", err: invalid, hooks: true, other: policy, otherSource: "base"},
		{name: "never after RBAC refused", err: rbac, hooks: true, other: crdKind, otherDefines: true, otherSource: "base"},
		{name: "a denial, if admission changes", err: webhook, other: policy, want: "admission changes in this run, and refuses it so far"},
		{name: "a denial, if a needed source changes", err: webhook, other: "ConfigMap", otherSource: "base", want: byNeeded},
		{name: "not a denial, for a hook or a quota", err: webhook, hooks: true, other: "ResourceQuota"},
		{name: "a full quota, if a quota changes", err: quota, other: "ResourceQuota", want: byAccount},
		{name: "a full quota, if RBAC changes", err: quota, other: "Role.rbac.authorization.k8s.io", want: byAccount},
		{name: "a full quota, if a needed source changes", err: quota, other: "ConfigMap", otherSource: "base", want: byNeeded},
		{name: "a full quota, if the source has hooks", err: quota, hooks: true, other: "ConfigMap", want: "a hook may provide what it lacks so far"},
		{name: "not a full quota, for an unrelated change", err: quota, other: "ConfigMap"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			step := &Step{Entry: inventory.Entry{ID: idOf("Widget.example.com", "web"), Source: "app"}, Decision: Decision{Action: report.Create}}
			other := &Step{
				Object: &object.Object{}, Entry: inventory.Entry{ID: idOf(tc.other, "other"), Source: cmp.Or(tc.otherSource, "unrelated")},
				Decision: Decision{Action: cmp.Or(tc.otherAction, report.Update)},
			}
			source, definition := &desired.Source{Name: "app", After: []string{"base"}}, desired.Definition{CRD: &object.Object{}}
			if tc.hooks {
				source.Hooks = make([]render.Hook, 1)
			}
			if tc.otherDefines {
				definition.CRD = other.Object
			}
			set := &desired.Set{Sources: []*desired.Source{source}, Kinds: desired.Definitions{step.Entry.GroupKind(): definition}}
			reason := deferReason(tc.err, step, set, &Plan{Steps: []*Step{step, other}})
			expect(t, "reason", strings.TrimSuffix(reason, ": "+tc.err.Error()), tc.want)
		})
	}
}

func TestRecordForgetsOnlyWhatIsGoneOrNotOwned(t *testing.T) {
	entry := func(name, source string) inventory.Entry {
		return inventory.Entry{ID: idOf("ConfigMap", name), Source: source}
	}
	plan := &Plan{
		Owned: map[object.ID]inventory.Entry{},
		Steps: []*Step{
			{Entry: entry("created", "new")}, {Entry: entry("moved", "new")}, {Entry: entry("shared", "new"), Decision: Decision{Unowned: true}},
		},
		Removals: []*Removal{{Entry: entry("not-deleted-yet", "old"), Action: report.Delete}},
		Gone:     []object.ID{idOf("ConfigMap", "gone")},
	}
	for _, name := range []string{"moved", "shared", "not-deleted-yet", "gone", "not-selected"} {
		plan.Owned[idOf("ConfigMap", name)] = entry(name, "old")
	}
	inv := inventory.New()
	plan.Record(inv)
	expect(t, "inventory", inv.Entries(), []inventory.Entry{
		entry("created", "new"), entry("moved", "new"), entry("not-deleted-yet", "old"), entry("not-selected", "old"),
	})
	expect(t, "source of the moved object in the plan", plan.Owned[idOf("ConfigMap", "moved")].Source, "old")
}
