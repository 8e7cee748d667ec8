package config

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/kdeploy/kdeploy/internal/output"
	"github.com/kdeploy/kdeploy/internal/redact"
	"github.com/kdeploy/kdeploy/internal/sandbox"
	"github.com/kdeploy/kdeploy/internal/secretstore"
	"github.com/kdeploy/kdeploy/internal/text/expand"
)

// Resolved is a source with its secrets and outputs filled in. It serves kdeploy's own packages.
type Resolved struct {
	Source Source
	// Transforms are the config's own.
	Transforms []Transform
	*resolver
	given Source
	// files expands the source's files, one expression at a time. It is nil until there is one.
	files      *decoder
	filesMutex sync.Mutex
}

// Resolve fills in the deferred expressions of one source. Its result can be used even with an error.
// The operations call this; a program that only runs them need not.
func (c *Config) Resolve(source string, outputs *output.Reader, stores secretstore.Reader) (*Resolved, error) {
	r := &Resolved{resolver: c.newResolver(c.Parser(), outputs, stores)}
	found := c.problemsAt()
	for i := range c.Sources {
		if c.Sources[i].Name != source || c.Sources[i].disabled() {
			continue
		}
		path, given := keyPath("sources").index(i), c.Sources[i]
		found.sourceNames[path], r.given = source, given
		given.Vars, given.Each = nil, nil // their secrets are read where they are used
		r.Source = resolveIn(r.resolver, found, path, given)
		if !given.IsStack() {
			r.Transforms = resolveIn(r.resolver, found, "transforms", c.Transforms)
		}
		if len(found.list) == 0 && len(r.unread) == 0 {
			r.Source.check(found, path)
			checkTransforms(found, "transforms", r.Transforms)
		}
	}
	// No server is sent a stand-in. A stored login or the cache may serve instead.
	if auth := &r.Source.Auth; len(r.unread) > 0 && len(sandbox.StandInsIn(auth.Username+" "+auth.Password)) > 0 {
		auth.Username, auth.Password = "", ""
	} else if auth.Password != "" && !strings.Contains(auth.Password, "${{") && !strings.Contains(auth.Password, output.Placeholder) {
		r.hide(auth.Password)
	}
	return r, found.err(c.expandedSecrets().list())
}

// ResolveAddress is Resolve for work that only fetches. It leaves out the source's other settings, and has no outputs.
// A secret that cannot be read is no error, since the cache or a stored login may serve.
func (c *Config) ResolveAddress(ctx context.Context, source string, mask *redact.Mask) (*Resolved, error) {
	c.expandedSecrets() // so that the copy shares them
	bare := *c
	bare.Sources, bare.Transforms = slices.Clone(c.Sources), nil
	for i := range bare.Sources {
		s := &bare.Sources[i]
		s.Values, s.Transforms, s.Outputs, s.Wait = nil, nil, nil, nil
	}
	return bare.Resolve(source, new(output.Table).Reader(mask), secretstore.NewReader(ctx, secretstore.Logins))
}

// IsLocated is false if an output that is pending, or a secret that was not read, says where the source is.
func (r *Resolved) IsLocated() bool {
	s := r.Source
	address := fmt.Sprint(s.Files, s.Kustomize, s.Chart, s.Repo, s.Version, s.ValuesFiles, s.Auth)
	return !strings.Contains(address, output.Placeholder) && (r.UnreadSecrets() == nil || len(sandbox.StandInsIn(address)) == 0)
}

// WithUnreadSecrets adds to the error of a fetch which secrets that lacked.
func (r *Resolved) WithUnreadSecrets(err error) error {
	for _, reason := range r.UnreadSecrets() {
		if err != nil {
			err = fmt.Errorf("%w; %w", err, reason)
		}
	}
	return err
}

// ResolveAt does the same as Resolve for the value of a top-level key: cluster.kubeconfig, or outputs.NAME.
// IsComplete is false if a stand-in has taken a secret's place.
func (c *Config) ResolveAt(key string, outputs *output.Reader, stores secretstore.Reader) (_ any, isComplete bool, _ error) {
	value := any(c.Cluster.Kubeconfig)
	if name, isOutput := strings.CutPrefix(key, "outputs."); isOutput {
		value = c.Outputs[name]
	}
	found, r := c.problemsAt(), c.newResolver(c.Parser(), outputs, stores)
	value = resolveIn(r, found, keyPath(key), value)
	return value, len(r.unread) == 0, found.err(c.expandedSecrets().list())
}

// Parser finds the expressions of the config and of its sources' files.
func (c *Config) Parser() expand.Parser {
	return cmp.Or(c.parser, new(expand.NewParser())).WithSources(c.sourceNames())
}

// problemsAt returns no problems yet, with the positions that Load has noted.
func (c *Config) problemsAt() *problems {
	found := newProblems()
	found.positions = c.positions
	return found
}

// Evaluate returns the value of an expression in one of the source's files. Its paths start at dir. It is safe for concurrent use.
func (r *Resolved) Evaluate(e *expand.Expression, dir string) (expand.Value, error) {
	n, err := r.load(e, cmp.Or(dir, r.config.Dir))
	if err != nil {
		return expand.Value{}, err
	}
	found := newProblems()
	value, isKept := resolveKeeping(r.resolver, found, "", n.plain())
	result := expand.Value{Text: expand.TextOf(value), IsOmitted: n.omitted || !isKept}
	_, isText := value.(string)
	if n.kind == scalarNode && !r.parser.IsDeferred(n.text) && !isText {
		result.Text = n.text // 1.10 keeps its spelling
	}
	// A variable's text is read as YAML, as if it had been typed there. That would change a secret, or take it apart.
	holdsSecret := r.parser.IsDeferred(n.text) && slices.ContainsFunc(slices.Concat(r.config.Secrets(), r.outputs.Use().Secrets), func(secret string) bool {
		return secret != "" && strings.Contains(result.Text, secret)
	})
	result.IsYAML, result.IsWord = !isText || e.Ref.Scope == expand.Vars && !holdsSecret, e.Ref.Scope == expand.Env
	return result, found.err(r.config.expandedSecrets().list())
}

// load does for an expression what Load does for those of the config.
func (r *Resolved) load(e *expand.Expression, dir string) (*node, error) {
	r.filesMutex.Lock()
	defer r.filesMutex.Unlock()
	if r.files == nil {
		c, written := r.config, cmp.Or(r.config.scopes[r.given.Name], &scope{})
		r.files = &decoder{config: c, found: newProblems(), parser: r.parser, documents: map[string]*node{}, scope: currentScope(r.given.Vars, written)}
		r.files.scope.outer = currentScope(c.Vars, cmp.Or(c.scopes[""], &scope{}))
		if r.given.Each != nil {
			r.files.scope.each = currentNode(r.given.Each, written.each)
		}
	}
	return r.files.valueOf(e, position{file: &file{name: dir + "/", dir: dir}})
}

// currentScope has the variables of a loaded config, which a program may have changed since.
func currentScope(values map[string]any, written *scope) *scope {
	s := newScope("", nil)
	for name, value := range values {
		s.vars[name] = &variable{resolved: currentNode(value, cmp.Or(written.vars[name], &variable{}).resolved)}
	}
	return s
}

// currentNode prefers the value as it was written, which knows its spelling.
func currentNode(value any, written *node) *node {
	if written != nil && reflect.DeepEqual(written.plain(), value) {
		return written
	}
	return nodeOf(value, position{}, func(text string) string { return text })
}

func resolveIn[T any](r *resolver, found *problems, path keyPath, value T) T {
	resolved, _ := resolveKeeping(r, found, path, value)
	return resolved
}

// resolveKeeping also reports whether the value is kept, and not omitted.
func resolveKeeping[T any](r *resolver, found *problems, path keyPath, value T) (resolved T, isKept bool) {
	rewritten := rewrite(path, reflect.ValueOf(&value).Elem(), func(path keyPath, text string, anyType bool) any {
		value, err := r.value(text, path)
		switch {
		case err != nil:
			found.add(path, "%w", err)
			return text
		case anyType || value == (omitted{}):
			return value
		default:
			return expand.TextOf(value)
		}
	})
	if rewritten.IsValid() {
		resolved, _ = rewritten.Interface().(T)
	}
	return resolved, rewritten.IsValid()
}

// rewrite copies a value of the config, and passes each text that may hold an expression through edit.
// Edit must return a string or omitted, unless anyType is set. The result is invalid for a value that is omitted.
func rewrite(path keyPath, v reflect.Value, edit func(path keyPath, text string, anyType bool) any) reflect.Value {
	copied := reflect.New(v.Type()).Elem()
	copied.Set(v)
	text, isText := v.Interface().(string)
	switch kind := v.Kind(); {
	case isText && strings.Contains(text, "${{"):
		edited := edit(path, text, kind == reflect.Interface)
		if edited == (omitted{}) {
			return reflect.Value{}
		} else if kind == reflect.Interface {
			copied.Set(reflect.ValueOf(&edited).Elem())
		} else {
			copied.Set(reflect.ValueOf(edited))
		}
	case kind == reflect.Struct:
		if transform, ok := v.Interface().(Transform); ok {
			path = path.key(transform.Name)
		}
		for field, value := range copied.Fields() {
			if key := keyOf(field); key != "" && key != "-" {
				value.Set(cmp.Or(rewrite(path.key(key), value, edit), reflect.Zero(value.Type())))
			}
		}
	case !slices.Contains([]reflect.Kind{reflect.Interface, reflect.Pointer, reflect.Slice, reflect.Map}, kind) || v.IsNil():
	case kind == reflect.Interface:
		copied.Set(rewrite(path, v.Elem(), edit))
	case kind == reflect.Pointer:
		copied.Set(rewrite(path, v.Elem(), edit).Addr())
	case kind == reflect.Slice:
		copied.Set(reflect.MakeSlice(v.Type(), 0, v.Len()))
		for i := range v.Len() {
			if item := rewrite(path.index(i), v.Index(i), edit); item.IsValid() {
				copied.Set(reflect.Append(copied, item))
			}
		}
	case kind == reflect.Map:
		copied.Set(reflect.MakeMap(v.Type()))
		for key, value := range v.Seq2() {
			// An invalid value sets no key.
			if newKey := rewrite(path, key, edit); newKey.IsValid() {
				copied.SetMapIndex(newKey, rewrite(path.key(key.String()), value, edit))
			}
		}
	}
	return copied
}
