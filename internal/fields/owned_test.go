package fields

import (
	"fmt"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kdeploy/kdeploy/internal/object/fieldpath"
)

const identity = "apiVersion: v1, kind: Pod, metadata: {name: web, namespace: shop}, "

func TestWhatAManagerHasApplied(t *testing.T) {
	for _, tc := range []struct{ name, live, ours, theirs, want string }{
		{"only the name if it has applied nothing", "a: 1", "", "f:a: {}", ""},
		{"only the name if nobody owns anything", "a: 1", "", "", ""},
		{"no defaults, and no fields of others", "m: {a: 1, b: 2, c: 3}", "f:m: {f:a: {}}", "f:m: {f:b: {}}", "m: {a: 1}"},
		{"a shared field", "a: 1", "f:a: {}", "f:a: {}", "a: 1"},
		{"all of an atomic map or list", "m: {a: 1}, l: [{a: 1}]", "f:m: {}, f:l: {}", "", "m: {a: 1}, l: [{a: 1}]"},
		{"an empty map that another manager has filled", "m: {a: 1}", "f:m: {}", "f:m: {f:a: {}}", "m: {}"},
		{"its values of a set", "l: [a, b]", `f:l: {'v:"b"': {}}`, `f:l: {'v:"a"': {}}`, "l: [b]"},
		{
			"its items of a list, without a defaulted key", "l: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}]",
			`f:l: {'k:{"port":53,"protocol":"TCP"}': {.: {}, f:port: {}}}`, "", "l: [{port: 53}]",
		},
		{
			"not the item that differs by an optional key", "l: [{a: 1, b: 2}, {a: 1, c: 3}]",
			`f:l: {'k:{"a":1}': {f:a: {}, f:c: {}}}`, `f:l: {'k:{"a":1,"b":2}': {}}`, "l: [{a: 1, c: 3}]",
		},
	} {
		t.Run(tc.name, func(t *testing.T) {
			live := liveObject(t, identity+tc.live, tc.ours, tc.theirs)
			live.SetUID("1")
			owned, err := Owned(live, "us")
			expect(t, "error", err, nil)
			expect(t, "manifest", owned.Object, mapOf(t, identity+tc.want))
		})
	}
}

func TestAnUpdateIsNotAnApply(t *testing.T) {
	live, entry := liveObject(t, identity+"a: 1", "", ""), applied(t, "us", "f:a: {}")
	entry.Operation = metav1.ManagedFieldsOperationUpdate
	live.SetManagedFields([]Entry{entry})
	owned, err := Owned(live, "us")
	expect(t, "error", err, nil)
	expect(t, "manifest", owned.Object, mapOf(t, identity))
}

func TestUnreadableManagedFieldsAreAnError(t *testing.T) {
	if _, err := Owned(liveObject(t, identity, "", "nonsense: {}"), "us"); err == nil || !strings.Contains(err.Error(), `"them"`) {
		t.Errorf("got %v, want an error that names the manager", err)
	}
}

func TestWhichFieldsAreUndeclared(t *testing.T) {
	for _, tc := range []struct{ name, live, manifest, ours, theirs, want string }{
		{"not a declared field", "a: 1, b: 2", "a: 3", "f:a: {}, f:b: {}", "", "b=2"},
		{"not a default, an empty value or a shared field", `a: 1, b: "", c: 3`, "", "f:b: {}, f:c: {}", "f:c: {}", ""},
		{"not a skipped field", "skip: {a: 1}", "", "f:skip: {f:a: {}}", "", ""},
		{"a map as a whole", "m: {a: 1}", "", "f:m: {f:a: {}}", "", "m=map[a:1]"},
		{"each key of a split map", "split: {a: 1, b: 2}", "", "f:split: {f:a: {}, f:b: {}}", "", "split.a=1 split.b=2"},
		{"a key of a shared map", "m: {a: 1, b: 2}", "", "f:m: {f:a: {}}", "f:m: {f:b: {}}", "m.a=1"},
		{
			"an item, and a field of a declared item", "l: [{name: a, x: 1}, {name: b}]", "l: [{name: a}]",
			`f:l: {'k:{"name":"a"}': {f:x: {}}, 'k:{"name":"b"}': {.: {}, f:name: {}}}`, "", "l[name=a].x=1 l[name=b]=map[name:b]",
		},
	} {
		t.Run(tc.name, func(t *testing.T) {
			var got []string
			for _, found := range Undeclared(liveObject(t, tc.live, tc.ours, tc.theirs), &unstructured.Unstructured{Object: mapOf(t, tc.manifest)},
				func(manager string) bool { return manager == "us" },
				func(at fieldpath.Path, _ any) bool { return at.String() == "skip" },
				func(at fieldpath.Path) bool { return at.String() == "split" },
			) {
				got = append(got, fmt.Sprintf("%s=%v", found.Path, found.Value))
				expect(t, "manager", found.Manager, "us")
			}
			expect(t, "found", strings.Join(got, " "), tc.want)
		})
	}
}
