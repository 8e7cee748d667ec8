package fields

import (
	"fmt"
	"testing"

	"github.com/kdeploy/kdeploy/internal/object/fieldpath"
)

func TestWhoOwnsAField(t *testing.T) {
	live := liveObject(t, "", `f:a: {}, f:b: {}, f:atomic: {}, f:l: {'k:{"name":"app"}': {f:x: {}}}`, "f:b: {}, f:m: {f:x: {}}")
	for path, want := range map[string][2]bool{
		"a": {true, false}, "b": {true, true}, "m": {false, true}, "m.y": {}, "atomic.x": {},
		"l[name=app].x": {true, false}, "l[name=other].x": {},
	} {
		ours, theirs := Owners(live, "us", fieldpath.MustParse(path))
		expect(t, path, [2]bool{ours, theirs}, want)
	}
	for name, want := range map[string]bool{"them": true, "nobody": false} {
		expect(t, name, HasManager(live, func(manager string) bool { return manager == name }), want)
	}
}

func TestAManagersEntriesBecomeOneAtANewVersion(t *testing.T) {
	old, status := applied(t, "us", "f:a: {}"), applied(t, "us", "f:status: {}")
	old.APIVersion, status.Subresource = "v1", "status"
	var got []string
	for _, entry := range AtVersion([]Entry{old, status, applied(t, "us", "f:b: {}")}, "v2") {
		got = append(got, fmt.Sprintf("%s/%s %s %s", entry.Manager, entry.Subresource, entry.APIVersion, entry.FieldsV1.GetRawString()))
	}
	expect(t, "entries", got, []string{`us/ v2 {"f:a":{},"f:b":{}}`, `us/status v2 {"f:status":{}}`})
}

func TestAFieldThatMovesToAnotherManagerIsLost(t *testing.T) {
	later := []Entry{applied(t, "them", "f:a: {}"), applied(t, "us", "f:b: {}")}
	expect(t, "lost", Lost(applied(t, "them", "f:a: {}, f:b: {}"), later).String(), ".b")
}
