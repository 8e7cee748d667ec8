// Package output holds the sources' outputs during a run, and answers the expressions that ask for them.
package output

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/kdeploy/kdeploy/internal/redact"
	"github.com/kdeploy/kdeploy/internal/text/expand"
	"github.com/kdeploy/kdeploy/internal/text/spell"
)

// Values are a source's outputs by name: JSON values, any part of which may be a Secret or Unavailable.
type Values = map[string]any

// Secret marks a value that must never be shown.
type Secret struct{ Value any }

// Unavailable stands for a value that cannot be used, and says why.
type Unavailable struct{ Err error }

// ErrPending says that the run has not produced a value yet.
var ErrPending = errors.New("it is not known yet")

// Pending stands for a value that the run has not produced yet.
func Pending() Unavailable { return Unavailable{ErrPending} }

// Table holds the outputs of all sources. A source's outputs are pending until they are set.
// The zero value is ready to use, and safe for concurrent use.
type Table struct {
	mu      sync.Mutex
	sources map[string]entry
	// secrets is nil until AddSecrets is called.
	secrets *redact.Mask
}

type entry struct {
	values  Values
	pending bool
}

// Clone returns a table that later changes of the outputs do not reach.
func (t *Table) Clone() *Table {
	t.mu.Lock()
	defer t.mu.Unlock()
	return &Table{sources: maps.Clone(t.sources), secrets: t.secrets}
}

// AddSecrets makes every output that holds one of the texts secret, whatever it was read from.
func (t *Table) AddSecrets(texts ...string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.secrets == nil {
		t.secrets = &redact.Mask{}
	}
	t.secrets.Add(texts...)
}

// secretsIn is like the secrets that Reveal returns, for those of AddSecrets.
func (t *Table) secretsIn(value any) []string {
	t.mu.Lock()
	known := t.secrets
	t.mu.Unlock()
	if known == nil || !known.Holds(value) {
		return nil
	}
	return append(slices.DeleteFunc(appendTexts(nil, value), func(text string) bool { return !known.Contains(text) }), "")
}

// Set makes a source's outputs known.
func (t *Table) Set(source string, values Values) { t.put(source, entry{values: values}) }

// Expect makes a source's outputs pending. If values is not nil, its keys are the names that they will have.
func (t *Table) Expect(source string, values Values) { t.put(source, entry{values, true}) }

// IsPending reports whether none of a source's outputs can be used yet.
func (t *Table) IsPending(source string) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	e, listed := t.sources[source]
	return !listed || e.pending
}

func (t *Table) put(source string, e entry) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.sources == nil {
		t.sources = map[string]entry{}
	}
	t.sources[source] = e
}

// get follows a name such as infra.roles.app. Any part of a secret is secret.
func (t *Table) get(name string) (any, error) {
	source, rest, _ := strings.Cut(name, ".")
	t.mu.Lock()
	e, listed := t.sources[source]
	t.mu.Unlock()
	if !listed || e.pending && e.values == nil {
		return nil, ErrPending
	}
	value, secret := any(e.values), false
	for rest != "" {
		if wrapped, ok := value.(Secret); ok {
			value, secret = wrapped.Value, true
			continue
		}
		if unavailable, ok := value.(Unavailable); ok {
			return nil, unavailable.Err
		}
		fields := childrenOf(value)
		key, further, found := expand.CutKey(rest, func(key string) bool { _, has := fields[key]; return has })
		if !found {
			return nil, unknownName(strings.TrimSuffix(name, "."+rest), rest, fields, secret)
		}
		value, rest = fields[key], further
	}
	switch {
	case e.pending:
		return nil, ErrPending
	case secret:
		return Secret{value}, nil
	default:
		return value, nil
	}
}

// childrenOf names a list's items by their positions.
func childrenOf(value any) map[string]any {
	fields, _ := value.(map[string]any)
	if items, isList := value.([]any); isList {
		fields = map[string]any{}
		for i, item := range items {
			fields[strconv.Itoa(i)] = item
		}
	}
	return fields
}

func unknownName(parent, name string, fields map[string]any, secret bool) error {
	advice := "check its spelling"
	if first, _, _ := strings.Cut(name, "."); len(fields) > 0 && !secret {
		advice = spell.Suggest(first, slices.Sorted(maps.Keys(fields)))
	}
	return unsetError(fmt.Sprintf("%s has no output %q; %s", parent, name, advice))
}

type unsetError string

func (e unsetError) Error() string { return string(e) }
func (unsetError) Unwrap() error   { return expand.ErrNotSet }

// Map copies a value, and replaces each Secret and each Unavailable in it with the result of convert, in key order.
func Map(value any, convert func(marked any) any) any {
	switch v := value.(type) {
	case Secret, Unavailable:
		return convert(v)
	case map[string]any:
		fields := make(map[string]any, len(v))
		for _, key := range slices.Sorted(maps.Keys(v)) {
			fields[key] = Map(v[key], convert)
		}
		return fields
	case []any:
		items := make([]any, len(v))
		for i, item := range v {
			items[i] = Map(item, convert)
		}
		return items
	default:
		return value
	}
}

// Reveal returns a value without its marks, and the texts to mask in it. It fails if a part is unavailable.
func Reveal(value any) (plain any, secrets []string, err error) {
	var convert func(any) any
	convert = func(marked any) any {
		secret, ok := marked.(Secret)
		if !ok {
			if err == nil || errors.Is(err, ErrPending) { // waiting cannot repair another failure, so report that one
				err = marked.(Unavailable).Err
			}
			return nil
		}
		inner := Map(secret.Value, convert)
		// The empty text keeps secrets from being nil for a secret that has no text to mask, such as true.
		secrets = appendTexts(append(secrets, ""), inner)
		return inner
	}
	plain = Map(value, convert)
	return plain, secrets, err
}

func appendTexts(texts []string, value any) []string {
	switch value := value.(type) {
	case nil, bool:
	case float64: // a large one is printed as 1.2e+11 by a template, and in full by JSON
		texts = append(texts, fmt.Sprint(value), strconv.FormatFloat(value, 'f', -1, 64))
	case map[string]any, []any:
		for _, child := range childrenOf(value) {
			texts = appendTexts(texts, child)
		}
	default:
		texts = append(texts, fmt.Sprint(value))
	}
	return texts
}
