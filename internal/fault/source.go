package fault

import (
	"errors"
	"strings"
)

type sourceError struct {
	source string
	err    error
}

func (e sourceError) Error() string { return e.source + ": " + e.err.Error() }
func (e sourceError) Unwrap() error { return e.err }

// WithSource gives a source to each problem in err that has none.
func WithSource(source string, err error) error {
	if source == "" {
		return err
	}
	items := split(err)
	for i, one := range items {
		if existing, _ := sourceOf(one); existing == "" {
			items[i] = sourceError{source, one}
		}
	}
	return Join(items...)
}

// BySource groups the problems in err. Those of the whole run are under "".
func BySource(err error) map[string]error {
	grouped := map[string]error{}
	for _, one := range split(err) {
		source, _ := sourceOf(one)
		grouped[source] = Join(grouped[source], one)
	}
	return grouped
}

// sourceOf separates a problem into its source and the rest, which keeps the text of every wrapper.
// An error that wraps several problems has no source, since theirs may differ.
func sourceOf(problem error) (source string, rest error) {
	if own, ok := problem.(sourceError); ok { //nolint:errorlint // wrappers are handled below
		return own.source, own.err
	}
	wrapped := split(errors.Unwrap(problem))
	if len(wrapped) != 1 {
		return "", problem
	}
	source, inner := sourceOf(wrapped[0])
	if source == "" {
		return "", problem
	}
	// The source is printed first, so the message need not repeat it.
	return source, rewordedError{strings.Replace(problem.Error(), wrapped[0].Error(), inner.Error(), 1), problem}
}

type rewordedError struct {
	text     string
	original error
}

func (e rewordedError) Error() string { return e.text }
func (e rewordedError) Unwrap() error { return e.original }
