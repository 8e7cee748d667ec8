package inventory

import (
	"bytes"
	"os"
	"reflect"
	"testing"

	"github.com/kdeploy/kdeploy/internal/object"
)

// The fixture uses every field of its format. It must never be edited.
func TestFormat1OpensWhole(t *testing.T) {
	stored, err := os.ReadFile("testdata/format-1.json")
	if err != nil {
		t.Fatal(err)
	}
	inv, err := Decode(stored)
	if err != nil {
		t.Fatal(err)
	}
	if job := inv.Objects[object.ID{Group: "batch", Kind: "Job", Namespace: "shop", Name: "migrate"}]; job.UID != "u2" || !job.Keep {
		t.Errorf("the Job's entry is %+v", job)
	}
	if again, err := inv.Encode(); err != nil || !bytes.Equal(again, bytes.TrimSpace(stored)) {
		t.Errorf("it is stored again as %s (%v)", again, err)
	}
}

func TestAnythingButAWholeInventoryIsAnError(t *testing.T) {
	for _, text := range []string{
		"", "null", "{}", "[]", `{"version":1}`, `{"version":1,"objects":[{"kind":`, `{"version":2,"objects":[]}`, `{"objects":[]}`,
	} {
		if _, err := Decode([]byte(text)); err == nil {
			t.Errorf("%q was taken for an inventory", text)
		}
	}
}

func TestSelectOrdersTheMatchesBySourceAndIdentity(t *testing.T) {
	entry := func(source, kind, name string) Entry {
		return Entry{ID: object.ID{Kind: kind, Name: name}, Source: source}
	}
	want := []Entry{entry("a", "Secret", "z"), entry("b", "ConfigMap", "y"), entry("b", "Secret", "x")}
	entries := map[object.ID]Entry{}
	for _, e := range append(want, entry("a", "Service", "w")) {
		entries[e.ID] = e
	}
	if got := Select(entries, func(e Entry) bool { return e.Kind != "Service" }); !reflect.DeepEqual(got, want) {
		t.Errorf("selected %v, want %v", got, want)
	}
}
