package desired

import (
	"cmp"
	"context"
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
// has one in an expression of its files is read again with a stand-in, and the texts that change are secret as a whole.

// shortSecretProbe evaluates the expressions in a source's files, and notes whether one of them gave a short secret.
type shortSecretProbe struct {
	config   *config.Config
	resolved *config.Resolved
	reader   *output.Reader
	found    atomic.Bool
	// standIns has a key for each stand-in that an expression gave.
	standIns sync.Map
}

func (p *shortSecretProbe) evaluate(e *expand.Expression, dir string) (expand.Value, error) {
	value, err := p.resolved.Evaluate(e, dir)
	for _, standIn := range sandbox.StandInsIn(value.Text) {
		p.standIns.Store(standIn, true)
	}
	if err == nil && p.withStandIns(e, value) != value {
		p.found.Store(true)
	}
	return value, err
}

func (p *shortSecretProbe) evaluateWithStandIns(e *expand.Expression, dir string) (expand.Value, error) {
	value, err := p.resolved.Evaluate(e, dir)
	return p.withStandIns(e, value), err
}

// withStandIns replaces a value that is a short secret, and those that are strings in its JSON.
func (p *shortSecretProbe) withStandIns(e *expand.Expression, value expand.Value) expand.Value {
	if e.Ref.Scope == expand.Env || e.Ref.Scope == expand.File {
		return value
	}
	for _, secret := range slices.Concat(p.config.Secrets(), p.reader.Use().Secrets) {
		switch {
		case !redact.IsShort(secret):
		case value.Text == secret:
			value.Text = redact.StandIn(secret)
			return value
		default:
			value.Text = strings.ReplaceAll(value.Text, `"`+secret+`"`, `"`+redact.StandIn(secret)+`"`)
		}
	}
	return value
}

// findShortSecrets fills in the derived texts of a source that has been loaded.
func (b *builder) findShortSecrets(ctx context.Context, env render.Env, source *Source, probe *shortSecretProbe) error {
	if !probe.found.Load() {
		return nil
	}
	twin := &Source{Config: source.Config}
	env.Evaluate, env.InputWarnings = probe.evaluateWithStandIns, render.NewInputWarnings(b.config, source.Config)
	if twin.load(ctx, env) != nil { // the error may quote a stand-in, which gives its secret away
		return cmp.Or(ctx.Err(), errors.New("it cannot be read a second time, to find what a secret of under six characters is in; run again, or use a longer secret"))
	}
	source.derived = redact.Derived(source.loaded(), twin.loaded(), &redact.Mask{})
	return nil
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
