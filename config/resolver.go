package config

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"

	"github.com/kdeploy/kdeploy/internal/output"
	"github.com/kdeploy/kdeploy/internal/redact"
	"github.com/kdeploy/kdeploy/internal/sandbox"
	"github.com/kdeploy/kdeploy/internal/secretstore"
	"github.com/kdeploy/kdeploy/internal/text/expand"
)

// resolver evaluates the expressions that Load has deferred, for one user such as a source. It is safe for concurrent use.
type resolver struct {
	config  *Config
	parser  expand.Parser
	outputs *output.Reader
	stores  secretstore.Reader
	// isStrict makes a secret that is not read an error. Otherwise a stand-in takes its place.
	isStrict bool

	mutex sync.Mutex
	// used holds, by name, a secret's value and what expressions have made of it.
	used map[string][]string
	// unread says why, by name.
	unread map[string]error
}

func (c *Config) newResolver(parser expand.Parser, outputs *output.Reader, stores secretstore.Reader) *resolver {
	if outputs == nil {
		outputs = new(output.Table).Reader(&redact.Mask{})
	}
	return &resolver{
		config: c, parser: parser, outputs: outputs, stores: stores, isStrict: stores.Need == secretstore.All,
		used: map[string][]string{}, unread: map[string]error{},
	}
}

// reading is the evaluation of one text.
type reading struct {
	*resolver
	lookups
	path keyPath
	// source is that of CEL.
	source string
	// secrets are the secret texts that have gone into it. It has an empty one for a secret without text, such as true.
	secrets []string
	// names are those of the config's secrets among them.
	names []string
	// isGuess says that a secret was a stand-in, and isPending that an output was a placeholder.
	isGuess, isPending bool
}

// omitted is the value of an expression that drops its key or its item.
type omitted struct{}

// value keeps the type of an expression that is the whole text.
func (r *resolver) value(text string, path keyPath) (any, error) {
	parts := r.parser.SplitDeferred(text)
	if e := expand.Whole(parts); e != nil {
		return (&reading{resolver: r, path: path}).evaluate(e)
	}
	var joined strings.Builder
	var errs []error
	hasShortSecret := false
	for _, part := range parts {
		if part.Expression != nil {
			g := &reading{resolver: r, path: path}
			var value any
			if value, part.Err = g.evaluate(part.Expression); value == (omitted{}) {
				part.Err = errNoText
			}
			part.Text, hasShortSecret = expand.TextOf(value), hasShortSecret || slices.ContainsFunc(g.secrets, redact.IsShort)
		}
		joined.WriteString(part.Text)
		errs = append(errs, part.Err)
	}
	if hasShortSecret { // which is not looked for inside longer text
		r.hide(joined.String())
	}
	return joined.String(), errors.Join(errs...)
}

func (r *resolver) hide(texts ...string) {
	r.outputs.Hide(texts...)
	for _, text := range texts {
		r.config.expandedSecrets().add(text)
	}
}

func (g *reading) evaluate(e *expand.Expression) (value any, err error) {
	switch e.Ref.Scope {
	case expand.Secret:
		value, err = g.secret(e.Ref.Name)
	case expand.Outputs:
		value, err = g.output(e.Ref.Name)
	default:
		value, err = g.evaluateCEL(e)
	}
	if err != nil {
		g.noteFailure(err)
	}
	return value, err
}

var errOnSecret = errors.New("the expression fails on a secret value, so the cause is not shown; check its types, and try it with a variable in place of the secret")

// mayBeSecret reports whether a name that CEL looks up may be made from a secret, since the expression does not spell out its words.
func (g *reading) mayBeSecret(name string) bool {
	words := strings.FieldsFunc(name, func(r rune) bool { return strings.ContainsRune("_-.", r) })
	return g.secrets != nil && slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(g.source, word) })
}

func (g *reading) evaluateCEL(e *expand.Expression) (any, error) {
	g.source = e.Source
	// Every output is asked for, since the branches are not known while one is pending.
	ahead := &reading{resolver: g.resolver, path: g.path}
	for _, name := range e.Names(expand.Outputs) {
		if strings.Contains(name, ".") {
			_, _ = ahead.output(name) // an error comes up if its branch is taken
		}
	}
	if ahead.isPending {
		return output.Placeholder, g.readAhead(e)
	}
	result, err := e.Evaluate(g.scopeValue)
	var value any = omitted{}
	if err == nil && !expand.IsOmitted(result) {
		value, err = expand.Plain(result)
	}
	switch {
	case g.isPending:
		return output.Placeholder, g.readAhead(e)
	case g.isGuess && g.failed == nil:
		return g.standInFor(e.Source), nil
	case err != nil && g.ownCause(err) == nil && g.secrets != nil:
		return nil, errOnSecret
	case err != nil:
		return nil, g.explain(err)
	case g.secrets != nil:
		g.hideResult(value, e, true)
	}
	return value, g.listErr
}

// readAhead reads the secrets of an expression that has to wait for an output, so that a missing one stops the run before it writes.
func (g *reading) readAhead(e *expand.Expression) error {
	for _, name := range e.Names(expand.Secret) {
		if _, err := g.secret(name); err != nil && (!errors.Is(err, expand.ErrNotSet) || !e.Probes(expand.Secret)) {
			return err
		}
	}
	return nil
}

// hideResult makes what an expression has made from a secret secret too. Inside a list or a map, it spares what the expression spells out.
func (g *reading) hideResult(value any, e *expand.Expression, isWhole bool) {
	switch value := value.(type) {
	case nil, bool, omitted:
	case []any:
		for _, item := range value {
			g.hideResult(item, e, false)
		}
	case map[string]any:
		for key, field := range value {
			g.hideResult(key, e, false)
			g.hideResult(field, e, false)
		}
	default:
		if text := expand.TextOf(value); isWhole || !strings.Contains(e.Source, fmt.Sprintf("%#v", value)) {
			g.secrets = append(g.secrets, text)
			g.hide(text)
			if names := slices.Compact(slices.Clone(g.names)); len(names) == 1 {
				g.noteUse(names[0], text)
			}
		}
	}
}

func (g *reading) scopeValue(scope expand.Scope) ref.Val {
	valueOrMiss := func(key string, value any, err error) ref.Val {
		if err != nil && g.mayBeSecret(key) {
			return g.failure(key, hiddenCause{err})
		} else if err != nil {
			return g.failure(key, err)
		}
		return types.DefaultTypeAdapter.NativeToValue(value)
	}
	switch scope {
	case expand.Omit:
		return expand.Omitted()
	case expand.Env:
		return g.unlisted(scope, func(name string) ref.Val {
			value, err := g.config.envText(name)
			return valueOrMiss(name, value, err)
		})
	case expand.Secret:
		return g.unlisted(scope, func(name string) ref.Val {
			value, err := g.secret(name)
			return valueOrMiss(name, value, err)
		})
	case expand.Outputs:
		return g.unlisted(scope, func(source string) ref.Val {
			if !g.parser.HasSource(source) {
				return valueOrMiss(source, nil, fmt.Errorf("outputs.%s %w, since no enabled source has that name", source, expand.ErrNotSet))
			}
			return g.unlisted(scope, func(name string) ref.Val {
				value, err := g.output(source + "." + name)
				return valueOrMiss(name, value, err)
			})
		})
	default:
		return types.NewErr("%s is known only while a file is loaded", scope)
	}
}

func (g *reading) output(name string) (any, error) {
	value, secrets, err := g.outputs.Read(name)
	g.secrets, g.isPending = append(g.secrets, secrets...), g.isPending || value == output.Placeholder
	return value, err
}

// hiddenCause is an error that would quote something made from a secret.
type hiddenCause struct{ error }

func (hiddenCause) Error() string   { return errOnSecret.Error() }
func (e hiddenCause) Unwrap() error { return e.error }

// secretError is about a secret that was not read.
type secretError struct {
	name string
	error
}

func (e secretError) Unwrap() error { return e.error }

func (g *reading) secret(name string) (string, error) {
	need := g.stores.Need
	value, err := g.config.secretText(name, g.stores, need == secretstore.All || need == secretstore.Logins && isAddress(g.path))
	if err != nil && g.mayBeSecret(name) {
		err = hiddenCause{err}
	}
	switch {
	case err != nil && g.isStrict:
		return "", secretError{name, err}
	case err != nil:
		g.noteFailure(secretError{name, err})
		g.isGuess = true
		return g.standInFor(name), nil
	}
	g.noteUse(name, value)
	g.names, g.secrets, g.isGuess = append(g.names, name), append(g.secrets, value), g.isGuess || g.config.sandbox != nil
	g.hide(value)
	return value, nil
}

func (r *resolver) noteUse(name, text string) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if !slices.Contains(r.used[name], text) {
		r.used[name] = append(r.used[name], text)
	}
}

// standInFor is masked only in a sandbox, whose reports show it.
func (g *reading) standInFor(identity string) string {
	standIn := sandbox.SecretStandIn(identity)
	if g.config.sandbox != nil {
		g.hide(standIn)
	}
	return standIn
}

func (r *resolver) noteFailure(err error) {
	if failure, ok := errors.AsType[secretError](err); ok {
		r.mutex.Lock()
		defer r.mutex.Unlock()
		r.unread[failure.name] = failure.error
	}
}

// UnreadSecrets returns, sorted, why secrets were not read: those that a stand-in has replaced, and those that have caused an error.
func (r *resolver) UnreadSecrets() (reasons []error) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	for _, name := range slices.Sorted(maps.Keys(r.unread)) {
		reasons = append(reasons, r.unread[name])
	}
	return reasons
}

// UsedSecrets returns, by name, the value of each secret that has been used so far, and what expressions have made of it alone.
func (r *resolver) UsedSecrets() map[string][]string {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	return maps.Clone(r.used)
}
