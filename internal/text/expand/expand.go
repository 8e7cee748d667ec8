// Package expand finds kdeploy's ${{ scope.NAME }} expressions in text and
// replaces them. Whatever else looks like an expression is left as it is,
// because it belongs to users' charts and scripts.
package expand

import (
	"errors"
	"fmt"
	"strings"
)

const (
	opening = "${{"
	closing = "}}"
	blanks  = " \t"
)

// Scope says where an expression's value comes from.
type Scope string

// The scopes that kdeploy expands.
const (
	Vars   Scope = "vars"
	Env    Scope = "env"
	File   Scope = "file"
	Secret Scope = "secret"
	// Outputs is a scope only before the name of one of the config's sources.
	Outputs Scope = "outputs"
)

// Ref is one expression. In the File scope its Name is a path.
type Ref struct {
	Scope Scope
	Name  string
}

func (r Ref) String() string { return string(r.Scope) + "." + r.Name }

// Error is an expression that is malformed or has no value.
type Error struct {
	Line int // in the text, from 1
	Err  error
}

func (e *Error) Error() string { return fmt.Sprintf("line %d: %v", e.Line, e.Err) }
func (e *Error) Unwrap() error { return e.Err }

// Text replaces every expression with its value, and $${{ with ${{. Values are
// not expanded again. It returns all failures, and then no text. Sources are those whose outputs count.
func Text(text string, value func(Ref) (string, error), sources ...string) (string, []*Error) {
	return replace(text, value, func(inside string) (isExpression, canBeEscaped bool) {
		return hasScope(inside) || isOutput(inside, sources), true
	})
}

// replace asks classify about the text after each ${{.
func replace(text string, value func(Ref) (string, error), classify func(inside string) (isExpression, canBeEscaped bool)) (string, []*Error) {
	var out strings.Builder
	var failures []*Error
	for line := 1; ; {
		before, after, found := strings.Cut(text, opening)
		if !found {
			break
		}
		line += strings.Count(before, "\n")
		isExpression, escaped := classify(after)
		if escaped {
			before, escaped = strings.CutSuffix(before, "$")
		}
		out.WriteString(before)
		if escaped || !isExpression {
			out.WriteString(opening)
			text = after
			continue
		}
		ref, rest, err := cutRef(after)
		if err == nil {
			var replacement string
			replacement, err = value(ref)
			out.WriteString(replacement)
		}
		if err != nil {
			failures = append(failures, &Error{Line: line, Err: err})
		}
		text = rest
	}
	if failures != nil {
		return "", failures
	}
	return out.String() + text, nil
}

// Whole reports whether text is one expression and nothing else.
func Whole(text string, sources ...string) (Ref, bool) {
	inside, found := strings.CutPrefix(text, opening)
	if !found || !hasScope(inside) && !isOutput(inside, sources) {
		return Ref{}, false
	}
	ref, rest, err := cutRef(inside)
	return ref, err == nil && rest == ""
}

// IsName reports whether name can name a variable.
func IsName(name string) bool {
	const allowed = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-."
	return name != "" && strings.Trim(name, allowed) == ""
}

// CutKey finds the longest start of a dotted name that has accepts, so that a key with a dot in it wins.
func CutKey(name string, has func(key string) bool) (key, rest string, found bool) {
	for end := len(name); end > 0; end = strings.LastIndex(name[:end], ".") {
		if has(name[:end]) {
			return name[:end], strings.TrimPrefix(name[end:], "."), true
		}
	}
	return "", name, false
}

func hasScope(text string) bool {
	text = strings.TrimLeft(text, blanks)
	for _, scope := range []Scope{Vars, Env, File, Secret} {
		if strings.HasPrefix(text, string(scope)+".") {
			return true
		}
	}
	return false
}

// cutRef parses an expression from its scope to its closing braces, which must be on the
// same line. Its errors do not quote the text, which may be a decrypted file.
func cutRef(text string) (ref Ref, rest string, err error) {
	end := strings.IndexAny(text, "}\n")
	if end < 0 {
		end = len(text)
	}
	scope, name, _ := strings.Cut(strings.Trim(text[:end], blanks), ".")
	ref = Ref{Scope: Scope(scope), Name: name}
	rest, closed := strings.CutPrefix(text[end:], closing)
	switch {
	case !closed:
		err = fmt.Errorf("${{ %s.… is not closed; end it with }} on the same line, or write $${{ for a literal ${{", scope)
	case name == "":
		err = fmt.Errorf("${{ %s. }} lacks a name after the dot", scope)
	case ref.Scope != File && !IsName(name):
		err = errors.New(`an expression holds one name of letters, digits, "_", "-" and ".", and no operators; write $${{ for a literal ${{`)
	}
	return ref, rest, err
}
