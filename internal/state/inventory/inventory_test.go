package inventory

import (
	"bytes"
	"os"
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
