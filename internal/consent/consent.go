// Package consent is the one table of what a user has to allow. The CLI's flags, the saved plan and the
// Pulumi resource's inputs are derived from it.
package consent

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
)

// Set is a set of consents. Combine sets with | and &^. The bits are never stored.
type Set uint

// The consents. All describes each.
const (
	Adopt Set = 1 << iota
	ForceConflicts
	AllowReplace
	DeleteData
	MigrateCRDs
	RemoveExtras

	// Every has all of them.
	Every = ^Set(0)
)

// Has reports whether s includes every consent in other.
func (s Set) Has(other Set) bool { return s&other == other }

// Consent is one row of the table.
type Consent struct {
	Set Set
	// Name is the key in a saved plan, and the Pulumi resource's input.
	Name string
	// Flag is the CLI's, without its dashes.
	Flag string
	Help string
}

// All returns the table.
func All() []Consent {
	return []Consent{
		{Adopt, "adopt", "adopt", "take over objects that exist and are not this deployment's"},
		{ForceConflicts, "forceConflicts", "force-conflicts", "take over fields that a controller owns"},
		{AllowReplace, "allowReplace", "allow-replace", "delete and recreate objects whose immutable fields change, and Pulumi projects' resources"},
		{DeleteData, "deleteData", "delete-data", "also delete Namespaces, PVCs, PVs, CRDs that still have instances, and Pulumi projects' resources"},
		{MigrateCRDs, "migrateCRDs", "migrate-crds", "rewrite stored resources, so that a CRD can drop a version"},
		{RemoveExtras, "removeExtras", "remove-extras", "remove fields added by hand, and what only an adopted Helm release had"},
	}
}

// Field is the name of the consent's field in the structs of the Go API.
func (c Consent) Field() string { return strings.ToUpper(c.Name[:1]) + c.Name[1:] }

// FieldIn points to the consent's field in a struct that has a bool for each consent, such as stacks.Options.
func FieldIn[T any](fields *T, c Consent) *bool {
	return reflect.ValueOf(fields).Elem().FieldByName(c.Field()).Addr().Interface().(*bool)
}

// FromFields returns the consents that such a struct gives.
func FromFields[T any](fields T) (s Set) {
	for _, c := range All() {
		if *FieldIn(&fields, c) {
			s |= c.Set
		}
	}
	return s
}

// ToFields is the reverse of FromFields.
func ToFields[T any](s Set, fields *T) {
	for _, c := range All() {
		*FieldIn(fields, c) = s.Has(c.Set)
	}
}

// MarshalJSON writes an object such as {"adopt":true}, in the order of the table.
func (s Set) MarshalJSON() ([]byte, error) {
	var members []string
	for _, c := range All() {
		if s.Has(c.Set) {
			members = append(members, fmt.Sprintf("%q:true", c.Name))
		}
	}
	return []byte("{" + strings.Join(members, ",") + "}"), nil
}

// UnmarshalJSON ignores a name that is not in the table.
func (s *Set) UnmarshalJSON(data []byte) error {
	var given map[string]bool
	if err := json.Unmarshal(data, &given); err != nil {
		return err
	}
	*s = 0
	for _, c := range All() {
		if given[c.Name] {
			*s |= c.Set
		}
	}
	return nil
}
