package output

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/kdeploy/kdeploy/internal/redact"
)

// Placeholder stands in for a pending value, so that the expressions after it are still found and checked.
// It is valid in most places, and is never deployed.
const Placeholder = "kdeploy-pending"

// Reader answers the expressions of one user, such as a source, and notes what they asked for.
// It is safe for concurrent use.
type Reader struct {
	table *Table
	mask  *redact.Mask

	mu  sync.Mutex
	use Use
	// public are the texts of the outputs that were returned, and are not secret, by source.
	public map[string][]string
}

// Use is what a Reader was asked for.
type Use struct {
	// Sources lists the sources whose outputs were asked for.
	Sources []string
	// Pending lists the sources for which a Placeholder was returned.
	Pending []string
	// Secrets is nil unless a secret was used.
	Secrets []string
	// Failed says that an output does not exist, or is unavailable and not merely pending.
	Failed bool
}

// Reader returns a reader that adds each secret that it returns to mask. A nil table has only pending outputs.
func (t *Table) Reader(mask *redact.Mask) *Reader {
	if t == nil {
		t = &Table{}
	}
	return &Reader{table: t, mask: mask, public: map[string][]string{}}
}

// Hide adds secrets to the reader's mask that are no outputs.
func (r *Reader) Hide(secrets ...string) { r.mask.Add(secrets...) }

// Read returns the output with a name such as infra.roles.app, and the secrets in it as Reveal does.
func (r *Reader) Read(name string) (_ any, secrets []string, _ error) {
	value, err := r.table.get(name)
	if err == nil {
		value, secrets, err = Reveal(value)
		secrets = append(secrets, r.table.secretsIn(value)...)
	}
	r.mask.Add(secrets...)

	r.mu.Lock()
	defer r.mu.Unlock()
	source, _, _ := strings.Cut(name, ".")
	r.use.Sources, r.use.Secrets = append(r.use.Sources, source), append(r.use.Secrets, secrets...)
	switch {
	case errors.Is(err, ErrPending):
		r.use.Pending = append(r.use.Pending, source)
		return Placeholder, nil, nil
	case err != nil:
		r.use.Failed = true
		return nil, nil, fmt.Errorf("outputs.%s: %w", name, err)
	default:
		r.public[source] = append(r.public[source], slices.DeleteFunc(appendTexts(nil, value), func(text string) bool { return slices.Contains(secrets, text) })...)
		return value, secrets, nil
	}
}

// PublicIn returns the sources that have given the reader an output which is not secret, and has the text in it.
func (r *Reader) PublicIn(text string) (sources []string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for source, texts := range r.public {
		if slices.ContainsFunc(texts, func(public string) bool { return strings.Contains(public, text) }) {
			sources = append(sources, source)
		}
	}
	return sources
}

// Use returns what has been asked for so far.
func (r *Reader) Use() Use {
	r.mu.Lock()
	defer r.mu.Unlock()
	distinct := func(list []string) []string { return slices.Compact(slices.Sorted(slices.Values(list))) }
	return Use{distinct(r.use.Sources), distinct(r.use.Pending), distinct(r.use.Secrets), r.use.Failed}
}
