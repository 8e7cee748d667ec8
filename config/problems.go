package config

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/kdeploy/kdeploy/internal/redact"
)

// problem keeps its arguments unformatted, because they can be masked only once all secrets are known.
type problem struct {
	at     position
	path   keyPath
	format string
	args   []any
}

// problems collects what is wrong with one config.
type problems struct {
	list        []problem
	warnings    []problem
	positions   map[keyPath]position // where each value was read
	unreadable  map[keyPath]bool     // values that failed to decode, and are not validated
	sourceNames map[keyPath]string
}

func newProblems() *problems {
	return &problems{positions: map[keyPath]position{}, unreadable: map[keyPath]bool{}, sourceNames: map[keyPath]string{}}
}

func (p *problems) addAt(at position, path keyPath, format string, args ...any) {
	p.list = append(p.list, problem{at, path, format, args})
}

// add reports a validation error at the position of the value or, if the value is absent,
// of its parent. It skips a value that failed to decode, which already has an error.
func (p *problems) add(path keyPath, format string, args ...any) {
	for outer := range path.outwards {
		if p.unreadable[outer] {
			return
		}
	}
	p.addAt(p.positionOf(path), path, format, args...)
}

func (p *problems) positionOf(path keyPath) (at position) {
	for outer := range path.outwards {
		at = cmp.Or(at, p.positions[outer])
	}
	return at
}

func (p *problems) err(secrets []string) error { return errors.Join(p.format(p.list, secrets)...) }

// format returns the problems with secrets masked, each on one line, sorted by file and position.
func (p *problems) format(list []problem, secrets []string) []error {
	slices.SortStableFunc(list, func(a, b problem) int {
		if a.at.file == nil || b.at.file == nil {
			return 0
		}
		return cmp.Or(a.at.file.order-b.at.file.order, a.at.line-b.at.line, a.at.column-b.at.column)
	})
	mask := &redact.Mask{}
	mask.AddStrict(secrets...)
	var errs []error
	seen := map[string]bool{}
	for _, found := range list {
		args := []any{""}
		if found.at.file != nil {
			args[0] = found.at.String() + ": "
		}
		args = append(args, p.subject(found.path, mask))
		for _, arg := range found.args {
			args = append(args, sanitizeArg(arg, mask))
		}
		// One mistake in a source that has each is reported for its first item only.
		subject, _ := args[1].(string)
		if found.at.file != nil {
			_, subject, _ = strings.Cut(string(found.path), "]")
		}
		if mistake := fmt.Sprint(args[0], subject, found.format, args[2:]); !seen[mistake] {
			seen[mistake] = true
			errs = append(errs, fmt.Errorf("%s%s"+found.format, args...))
		}
	}
	return errs
}

// subject turns sources[2].auth.caFile into `source "argocd": auth.caFile: `.
func (p *problems) subject(path keyPath, mask *redact.Mask) string {
	var subject string
	first, rest, _ := strings.Cut(string(path), ".")
	if name := p.sourceNames[keyPath(first)]; name != "" {
		subject, path = fmt.Sprintf("source %q: ", sanitize(name, mask)), keyPath(rest)
	}
	if path != "" {
		subject += sanitize(string(path), mask) + ": "
	}
	return subject
}

// sanitize hides the secrets in a part of a message, and keeps it to one line.
func sanitize(text string, mask *redact.Mask) string {
	return strings.ReplaceAll(mask.Text(text), "\n", "↵")
}

// sanitizeArg replaces an error only if its text changes, so that errors.Is still finds the others.
func sanitizeArg(arg any, mask *redact.Mask) any {
	switch v := arg.(type) {
	case string:
		return sanitize(v, mask)
	case error:
		if text := sanitize(v.Error(), mask); text != v.Error() {
			return errors.New(text)
		}
	}
	return arg
}
