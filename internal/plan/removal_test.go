package plan

import (
	"testing"

	"github.com/kdeploy/kdeploy/internal/consent"
	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/internal/state/inventory"
	"github.com/kdeploy/kdeploy/stacks/report"
)

func TestWhatMayBeDeleted(t *testing.T) {
	const (
		ours      = "metadata: {labels: {kdeploy.io/deployment: shop}}"
		annotated = "metadata: {labels: {kdeploy.io/deployment: shop}, annotations: {helm.sh/resource-policy: keep}}"
		claims    = "volumeClaimTemplates: [{metadata: {name: data}}]"
		deleting  = "persistentVolumeClaimRetentionPolicy: {whenDeleted: Delete}"
	)
	type outcome struct {
		action   report.Action
		reason   string
		disowned bool
	}
	var (
		deleted  = outcome{action: report.Delete}
		disowned = outcome{report.Keep, "it no longer carries this deployment's label", true}
		marked   = outcome{report.Keep, "it is marked to be kept", false}
		hasData  = outcome{report.Keep, "it can hold data; set Options.DeleteData to delete it", false}
	)
	for _, tc := range []struct {
		name, kind, live string
		keep, deleteData bool
		want             outcome
	}{
		{name: "our own object is deleted", kind: "ConfigMap", live: ours, want: deleted},
		{name: "an object without the label is disowned", kind: "ConfigMap", want: disowned},
		{name: "another deployment's is disowned, although it was to be kept", kind: "ConfigMap", live: "metadata: {labels: {kdeploy.io/deployment: blog}}", keep: true, want: disowned},
		{name: "keep in the inventory outweighs --delete-data", kind: "PersistentVolumeClaim", live: ours, keep: true, deleteData: true, want: marked},
		{name: "Helm's annotation on the live object is enough to keep it", kind: "ConfigMap", live: annotated, want: marked},
		{name: "a claim holds data", kind: "PersistentVolumeClaim", live: ours, want: hasData},
		{name: "a volume holds data", kind: "PersistentVolume", live: ours, want: hasData},
		{name: "a Namespace holds data", kind: "Namespace", live: ours, want: hasData},
		{name: "--delete-data deletes a Namespace", kind: "Namespace", live: ours, deleteData: true, want: deleted},
		{name: "a StatefulSet that deletes its claims holds data", kind: "StatefulSet.apps", live: ours + ", spec: {" + claims + ", " + deleting + "}", want: hasData},
		{name: "a StatefulSet that retains its claims is deleted", kind: "StatefulSet.apps", live: ours + ", spec: {" + claims + "}", want: deleted},
		{name: "a StatefulSet without claims is deleted", kind: "StatefulSet.apps", live: ours + ", spec: {" + deleting + "}", want: deleted},
		{
			name: "Kubernetes' own Namespace outlasts --delete-data", kind: "Namespace", deleteData: true,
			live: "metadata: {name: kube-public, labels: {kdeploy.io/deployment: shop}}",
			want: outcome{report.Keep, "it is a part of Kubernetes itself", false},
		},
		{
			name: "the lock's Namespace outlasts --delete-data", kind: "Namespace", deleteData: true,
			live: "metadata: {name: kdeploy-system, labels: {kdeploy.io/deployment: shop}}",
			want: outcome{report.Keep, "it holds kdeploy's lock or state", false},
		},
	} {
		t.Run(tc.name, func(t *testing.T) {
			p, live := newPlanner(), objectOf(t, tc.kind, tc.live)
			if tc.deleteData {
				p.Consent = consent.DeleteData
			}
			removal := &Removal{Entry: inventory.Entry{ID: object.IDOf(live), UID: "1", Keep: tc.keep}, Live: live, Reason: "an earlier reason"}
			p.decideRemoval(removal)
			expect(t, "outcome", outcome{removal.Action, removal.Reason, removal.Disowned}, tc.want)
		})
	}
}

func TestWhenARemovedReleasesObjectsStay(t *testing.T) {
	entry := func(source, kind string, keep bool) inventory.Entry {
		return inventory.Entry{ID: idOf(kind, source), Source: source, Keep: keep}
	}
	var (
		deleted  = &Removal{Entry: entry("db", "Service", false), Action: report.Delete}
		marked   = &Removal{Entry: entry("db", "Secret", true), Action: report.Keep}
		hasData  = &Removal{Entry: entry("db", "PersistentVolumeClaim", false), Action: report.Keep}
		disowned = &Removal{Entry: entry("db", "ConfigMap", false), Action: report.Keep, Disowned: true}
		others   = &Removal{Entry: entry("web", "ConfigMap", true), Action: report.Keep, Disowned: true}
	)
	for _, tc := range []struct {
		name     string
		removals []*Removal
		// stillWanted are owned, and declared by some source.
		stillWanted []inventory.Entry
		want        bool
	}{
		{name: "not when all are deleted", removals: []*Removal{deleted}},
		{name: "not when all are gone already"},
		{name: "when one has moved to another source", removals: []*Removal{deleted}, stillWanted: []inventory.Entry{entry("db", "Deployment.apps", false)}, want: true},
		{name: "not for what its source has made since it left", removals: []*Removal{deleted}, stillWanted: []inventory.Entry{{ID: idOf("Service", "new"), Source: "db", Since: 3}}},
		{name: "when one is left for the next run", removals: []*Removal{deleted, {Entry: marked.Entry, Action: report.Keep, Postponed: true}}, want: true},
		{name: "when a rollback keeps one", removals: []*Removal{deleted, {Entry: marked.Entry, Action: report.Keep, predatesTarget: true}}, want: true},
		{name: "when one has another owner", removals: []*Removal{deleted, disowned}, want: true},
		{name: "when all are marked to be kept", removals: []*Removal{marked}, want: true},
		{name: "not when one is marked and another is deleted", removals: []*Removal{marked, deleted}},
		{name: "not when one is kept only for its data", removals: []*Removal{hasData}},
		{name: "not for a shared Namespace or CRD", stillWanted: []inventory.Entry{entry("db", "Namespace", false), entry("db", crdKind, false)}},
		{name: "not for another source's objects", removals: []*Removal{others}, stillWanted: []inventory.Entry{entry("web", "Service", false)}},
	} {
		t.Run(tc.name, func(t *testing.T) {
			plan, wanted := &Plan{Removals: tc.removals, Owned: map[object.ID]inventory.Entry{}}, map[object.ID]bool{}
			for _, removal := range tc.removals {
				plan.Owned[removal.ID] = removal.Entry
			}
			for _, e := range tc.stillWanted {
				plan.Owned[e.ID], wanted[e.ID] = e, true
			}
			expect(t, "Stays", uninstallOf("shop/db", inventory.Release{Source: "db", LeftAt: 3}, plan, wanted).Stays, tc.want)
		})
	}
}

func TestAVolumeFollowsItsClaim(t *testing.T) {
	claim := objectOf(t, "PersistentVolumeClaim", "metadata: {name: data, namespace: shop, ownerReferences: [{apiVersion: apps/v1, kind: StatefulSet, name: db}]}")
	for _, tc := range []struct {
		name    string
		deleted inventory.Entry
		action  report.Action
		last    bool
	}{
		{"a claim that stays", inventory.Entry{}, report.Keep, false},
		{"a claim of the same source", inventory.Entry{ID: object.IDOf(claim), Depth: 1}, report.Delete, false},
		{"a claim of an earlier source", inventory.Entry{ID: object.IDOf(claim)}, report.Delete, true},
		{"a claim that goes with its Namespace", inventory.Entry{ID: idOf("Namespace", "shop")}, report.Delete, true},
		{"a claim that goes with its owner", inventory.Entry{ID: object.ID{Group: "apps", Kind: "StatefulSet", Namespace: "shop", Name: "db"}}, report.Delete, true},
	} {
		volume := &Removal{Entry: inventory.Entry{ID: idOf("PersistentVolume", "disk"), Depth: 1}, Action: report.Delete}
		(&Plan{Removals: []*Removal{volume, {Entry: tc.deleted, Action: report.Delete}}}).followClaim(volume, claim)
		expect(t, tc.name, []any{volume.Action, volume.Last}, []any{tc.action, tc.last})
	}
}
