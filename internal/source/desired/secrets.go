package desired

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/internal/redact"
)

// minSecretLength keeps a Secret's "true" or "5432" from being masked everywhere else too.
const minSecretLength = 6

// collectSecrets adds SOPS values and the data of Secrets to the mask.
func (b *builder) collectSecrets() {
	var names strings.Builder
	for _, o := range b.Objects() {
		names.WriteString(o.ID().String() + "\n")
	}
	// A user or host name that is also an object's name is public.
	public := func(value string) bool {
		return len(value) < minSecretLength || strings.Contains(names.String(), value)
	}
	b.mask.Add(slices.DeleteFunc(b.lookedUp, public)...)
	b.lookedUp = nil
	for _, source := range b.work {
		source.Secrets = append(source.Secrets, slices.DeleteFunc(slices.Clone(source.Uses.Secrets), func(s string) bool { return s == "" })...)
		for _, o := range slices.Concat(source.Objects, hookObjects(source)) {
			source.Secrets = append(source.Secrets, slices.DeleteFunc(object.SecretData(o.Unstructured), public)...)
		}
		slices.Sort(source.Secrets)
		source.Secrets = slices.Compact(source.Secrets)
		b.mask.Add(source.Secrets...)
	}
}

func (b *builder) addLookedUpSecret(live *unstructured.Unstructured) {
	b.lookedUpMu.Lock()
	defer b.lookedUpMu.Unlock()
	b.lookedUp = append(b.lookedUp, object.SecretData(live)...)
}

// Manifests returns the selected sources' objects and hooks.
func (s *Set) Manifests(showSecrets bool) []*object.Object {
	var all []*object.Object
	for _, source := range s.Sources {
		for _, o := range slices.Concat(source.Objects, hookObjects(source)) {
			switch {
			case !source.Selected:
			case showSecrets:
				all = append(all, o)
			default:
				all = append(all, &object.Object{Unstructured: s.masked(o), Source: o.Source, Origin: s.mask.Text(o.Origin)})
			}
		}
	}
	return all
}

func (s *Set) masked(o *object.Object) *unstructured.Unstructured {
	fields, _ := s.mask.Value(o.Object).(map[string]any)
	if o.ID().IsSecret() {
		for _, field := range []string{"data", "stringData"} {
			entries, _ := fields[field].(map[string]any)
			for key := range entries {
				entries[key] = redact.Placeholder
			}
		}
	}
	return &unstructured.Unstructured{Object: fields}
}

// CRDs returns the selected sources' CRDs.
func (s *Set) CRDs() []*unstructured.Unstructured {
	var crds []*unstructured.Unstructured
	for _, o := range s.Objects() {
		if o.ID().IsCRD() && s.Selects(o.Source) {
			crds = append(crds, s.masked(o))
		}
	}
	return crds
}
