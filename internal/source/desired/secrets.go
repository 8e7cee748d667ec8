package desired

import (
	"context"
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
	// A user or host name is public if it is also an object's name, or was read from a field that is no secret.
	publicTo := func(users ...*Source) func(string) bool {
		return func(value string) bool {
			isLive := func(name string) bool { return !b.Source(name).Config.IsStack() }
			return len(value) < minSecretLength || strings.Contains(names.String(), value) || slices.ContainsFunc(publicIn(value, users), isLive)
		}
	}
	b.addSecrets(slices.DeleteFunc(b.lookedUp, publicTo(b.Sources...)), b.Sources...)
	b.lookedUp = nil
	for _, source := range b.work {
		source.Secrets = slices.DeleteFunc(slices.Concat(source.Secrets, source.Uses.Secrets, source.derivedTexts()), func(s string) bool { return s == "" })
		for _, o := range slices.Concat(source.Objects, hookObjects(source)) {
			source.Secrets = append(source.Secrets, slices.DeleteFunc(object.SecretData(o.Unstructured), publicTo(source))...)
		}
		slices.Sort(source.Secrets)
		source.Secrets = slices.Compact(source.Secrets)
		b.addSecrets(source.Secrets, source)
	}
}

// derivedTexts includes those that a chart's templates have made.
func (s *Source) derivedTexts() []string {
	if s.chartOutput == nil {
		return s.derived
	}
	return slices.Concat(s.derived, s.chartOutput.Rendering.Derived)
}

// publicIn returns the sources from whose plain outputs one of the users has the value.
func publicIn(value string, users []*Source) (sources []string) {
	for _, user := range users {
		if user.outputs != nil {
			sources = append(sources, user.outputs.PublicIn(value)...)
		}
	}
	return sources
}

// addSecrets also makes the outputs secret that hold one. A plain output that its user has merely put into a Secret stays plain.
func (b *builder) addSecrets(secrets []string, users ...*Source) {
	b.mask.Add(secrets...)
	if b.opts.Outputs != nil && slices.ContainsFunc(b.config.Sources, HasOutputs) {
		b.opts.Outputs.AddSecrets(slices.DeleteFunc(slices.Clone(secrets), func(secret string) bool { return publicIn(secret, users) != nil })...)
	}
}

// markSecretNames leaves out what SOPS has encrypted in a manifest. There the labels are often encrypted too, and repeat the name.
func (b *builder) markSecretNames(context.Context) error {
	fromConfig := b.config.Secrets()
	for _, source := range b.work {
		known := &redact.Mask{}
		if known.Add(slices.Concat(fromConfig, source.Uses.Secrets, source.derivedTexts())...); source.chart != nil {
			known.Add(source.chart.Secrets()...)
		} else if source.kustomization != nil {
			known.Add(source.kustomization.ValuesSecrets()...)
		}
		namespaces := slices.DeleteFunc(slices.Clone(b.Namespaces), func(o *object.Object) bool { return o.Source != source.Name })
		for _, o := range slices.Concat(source.Objects, hookObjects(source), namespaces) {
			o.SecretID = object.SecretIDOf(o.ID(), known.Contains)
		}
	}
	return nil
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
