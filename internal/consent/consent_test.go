package consent

import (
	"encoding/json"
	"testing"
)

func TestEachFrontEndWordsTheRemedy(t *testing.T) {
	for _, tc := range []struct{ message, api, cli, resource string }{
		{"taken; " + Adopt.Remedy() + " to take it", "taken; set Options.Adopt to take it", "taken; pass --adopt to take it", "taken; set adopt: true to take it"},
		{
			(DeleteData | AllowReplace).Remedy(), "set Options.AllowReplace and Options.DeleteData",
			"pass --allow-replace and --delete-data", "set allowReplace: true and deleteData: true",
		},
		{MigrateCRDs.Remedy(), "set Options.MigrateCRDs", "pass --migrate-crds", "set migrateCRDs: true"},
		{RemoveExtras.String() + " removes it", "Options.RemoveExtras removes it", "--remove-extras removes it", "removeExtras: true removes it"},
		{"set Options.Plan", "set Options.Plan", "set Options.Plan", "set Options.Plan"},
	} {
		got, want := [3]string{tc.message, AsFlags(tc.message), AsInputs(tc.message)}, [3]string{tc.api, tc.cli, tc.resource}
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

// Saved plans hold this JSON.
func TestTheStoredFormStaysTheSame(t *testing.T) {
	for set, stored := range map[Set]string{
		0:                  `{}`,
		Adopt | DeleteData: `{"adopt":true,"deleteData":true}`,
		ForceConflicts | AllowReplace | MigrateCRDs | RemoveExtras: `{"forceConflicts":true,"allowReplace":true,"migrateCRDs":true,"removeExtras":true}`,
	} {
		if data, err := json.Marshal(set); err != nil || string(data) != stored {
			t.Errorf("%v is written as %s (%v), want %s", set, data, err, stored)
		}
		var read Set
		if err := json.Unmarshal([]byte(stored), &read); err != nil || read != set {
			t.Errorf("%s is read as %q (%v), want %q", stored, read, err, set)
		}
	}
	read := Adopt
	if err := json.Unmarshal([]byte(`{"adopt":false,"other":true}`), &read); err != nil || read != 0 {
		t.Errorf("a false and an unknown consent are read as %q (%v)", read, err)
	}
}
