package desired

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/kdeploy/kdeploy/config"
	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/internal/output"
	"github.com/kdeploy/kdeploy/internal/redact"
	"github.com/kdeploy/kdeploy/internal/sandbox"
	"github.com/kdeploy/kdeploy/internal/source/render"
	"github.com/kdeploy/kdeploy/internal/text/expand"
)

// A short secret is not looked for inside longer text, where it would match by chance. So a source that
// has one in an expression is read again with a stand-in, and the texts that change are secret as a whole.

// shortSecretProbe expands a source's expressions, and notes whether one of them gave a short secret.
type shortSecretProbe struct {
	config  *config.Config
	reader  *output.Reader
	sources []string
	found   atomic.Bool
	// standIns has a key for each of a sandbox's stand-ins that an expression gave.
	standIns sync.Map
}

func (p *shortSecretProbe) expand(text, dir string) (string, error) {
	expanded, err := p.config.Expand(text, dir)
	for _, standIn := range sandbox.StandInsIn(expanded) {
		p.standIns.Store(standIn, true)
	}
	if err == nil && expanded != text && !p.found.Load() && len(p.secrets()) > 0 {
		if other, _ := p.expandWithStandIns(text, dir); other != expanded {
			p.found.Store(true)
		}
	}
	return expanded, err
}

func (p *shortSecretProbe) secrets() []string {
	return slices.DeleteFunc(slices.Concat(p.config.Secrets(), p.reader.Use().Secrets), func(secret string) bool { return !redact.IsShort(secret) })
}

func (p *shortSecretProbe) expandWithStandIns(text, dir string) (string, error) {
	secrets := p.secrets()
	expanded, failures := expand.Text(text, func(ref expand.Ref) (string, error) {
		value, err := p.config.Expand("${{ "+ref.String()+" }}", dir)
		if ref.Scope != expand.Env && ref.Scope != expand.File {
			value = withStandIns(value, secrets)
		}
		return value, err
	}, p.sources...)
	if len(failures) > 0 {
		return "", failures[0]
	}
	return expanded, nil
}

// withStandIns replaces a value that is one of the secrets, and those that are strings in its JSON.
func withStandIns(value string, secrets []string) string {
	if slices.Contains(secrets, value) {
		return redact.StandIn(value)
	}
	for _, secret := range secrets {
		value = strings.ReplaceAll(value, `"`+secret+`"`, `"`+redact.StandIn(secret)+`"`)
	}
	return value
}

// findShortSecrets fills in the derived texts of a source that has been loaded.
func (b *builder) findShortSecrets(ctx context.Context, env render.Env, source *Source, probe *shortSecretProbe) error {
	if slices.ContainsFunc(source.Uses.Secrets, redact.IsShort) {
		other, _ := b.config.ResolveOutputs(source.Name, func(name string) (any, error) {
			value, err := probe.reader.Value(name)
			if text := textOf(value); withStandIns(text, probe.secrets()) != text {
				return withStandIns(text, probe.secrets()), err
			}
			return value, err
		}) // a stand-in that a check refuses is in place all the same
		source.derived = redact.Derived(settingsOf(probe.config), settingsOf(other), &redact.Mask{})
	}
	if !probe.found.Load() {
		return nil
	}
	twin := &Source{Config: source.Config}
	env.Expand, env.InputWarnings = probe.expandWithStandIns, render.NewInputWarnings(b.config, source.Config)
	if twin.load(ctx, env) != nil { // the error may quote a stand-in, which gives its secret away
		return cmp.Or(ctx.Err(), errors.New("it cannot be read a second time, to find what a secret of under six characters is in; run again, or use a longer secret"))
	}
	source.derived = append(source.derived, redact.Derived(source.loaded(), twin.loaded(), &redact.Mask{})...)
	return nil
}

// textOf is a value as an expression inside longer text gives it.
func textOf(value any) string {
	if text, isText := value.(string); isText {
		return text
	}
	data, _ := json.Marshal(value) // an output is a JSON value
	return string(data)
}

// settingsOf returns, as a JSON value, what the outputs of a resolved config can put into objects.
func settingsOf(resolved *config.Config) (settings any) {
	source := resolved.Sources[0]
	data, _ := json.Marshal([]any{source.Namespace, source.Values, source.Transforms, resolved.Transforms})
	_ = json.Unmarshal(data, &settings) // values that have no JSON fail when the chart is loaded
	return settings
}

// loaded returns a chart's values, or else the objects.
func (s *Source) loaded() any {
	if s.chart != nil {
		return s.chart.Values()
	}
	if s.kustomization != nil {
		return s.kustomization.Values()
	}
	return object.Contents(s.Objects)
}
