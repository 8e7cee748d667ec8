// Package expand finds kdeploy's ${{ }} expressions in text, and compiles them. Whatever else looks like an
// expression is left as it is, because it belongs to users' charts and scripts.
package expand

import (
	"errors"
	"fmt"
	"iter"
	"regexp"
	"strings"
	"unicode/utf8"
)

const (
	opening = "${{"
	closing = "}}"
	blanks  = " \t"
	// maxLength bounds the search for an expression's end.
	maxLength = 1 << 20
)

// Scope is a name that an expression can start from.
type Scope string

// The scopes that kdeploy expands.
const (
	Vars   Scope = "vars"
	Env    Scope = "env"
	File   Scope = "file"
	Secret Scope = "secret"
	// Outputs is a scope only before the name of one of the config's sources.
	Outputs     Scope = "outputs"
	Each        Scope = "each"
	Environment Scope = "environment"
	Omit        Scope = "omit"
	// YAML is what yaml(PATH) reads from, as YAML[PATH]. Users cannot write it.
	YAML Scope = "@yaml"
)

func scopes() []Scope { return []Scope{Vars, Env, File, Secret, Outputs, Each, Environment, Omit} }

// ErrNotSet is in the error about a name that has no value. An expression can ask whether a name has one.
var ErrNotSet = errors.New("is not set")

// Ref is a name in a scope. In the File scope the name is a path.
type Ref struct {
	Scope Scope
	Name  string
}

func (r Ref) String() string { return string(r.Scope) + "." + r.Name }

// Part is literal text, an expression, or a malformed one.
type Part struct {
	// Text is the literal text, or the expression with its braces.
	Text       string
	Expression *Expression
	Err        error
	// Offset is where an expression starts, in bytes.
	Offset int
}

// Value is what an expression gives in a file.
type Value struct {
	Text string
	// IsYAML lets the file's YAML read Text as a number, a boolean, a list or a map. IsWord allows only the first two.
	IsYAML, IsWord bool
	IsOmitted      bool
}

// Error is an expression that is malformed or has no value.
type Error struct {
	Line, Column int // in the text, from 1
	// Written is the expression with its braces, to find it elsewhere. It may be secret.
	Written string
	Err     error
}

// ErrorAt returns the error of the expression that starts at an offset in text.
func ErrorAt(text string, offset int, written string, err error) *Error {
	before := text[:offset]
	return &Error{strings.Count(before, "\n") + 1, utf8.RuneCountInString(before[strings.LastIndex(before, "\n")+1:]) + 1, written, err}
}

func (e *Error) Error() string { return fmt.Sprintf("line %d, column %d: %v", e.Line, e.Column, e.Err) }
func (e *Error) Unwrap() error { return e.Err }

// Split cuts text into its expressions and the text between them, in which $${{ has become ${{.
func (p Parser) Split(text string) []Part {
	return split(text, func(string) bool { return true }, p.cut)
}

// split passes the text after each ${{ to cut, if it is one that matters. Only such a one can be escaped.
func split(text string, matters func(inside string) bool, cut func(inside string) (*Expression, int, error)) (parts []Part) {
	var literal strings.Builder
	endLiteral := func() {
		if literal.Len() > 0 {
			parts = append(parts, Part{Text: literal.String()})
			literal.Reset()
		}
	}
	for rest := text; ; {
		before, inside, found := strings.Cut(rest, opening)
		if !found {
			literal.WriteString(rest)
			endLiteral()
			return parts
		}
		var part Part
		length := 0
		if unescaped, isEscaped := strings.CutSuffix(before, "$"); matters(inside) && isEscaped {
			before = unescaped
		} else if matters(inside) {
			part.Expression, length, part.Err = cut(inside)
		}
		literal.WriteString(before)
		if rest = inside[length:]; part.Expression == nil && part.Err == nil {
			literal.WriteString(opening)
			continue
		}
		endLiteral()
		part.Text, part.Offset = opening+inside[:length], len(text)-len(inside)-len(opening)
		parts = append(parts, part)
	}
}

// Replace puts a value in the place of every expression. Values are not expanded again. It returns all failures, and then no text.
func (p Parser) Replace(text string, value func(*Expression) (string, error)) (string, []*Error) {
	var out strings.Builder
	var failures []*Error
	for _, part := range p.Split(text) {
		written := part.Text
		if part.Expression != nil {
			part.Text, part.Err = value(part.Expression)
		}
		if out.WriteString(part.Text); part.Err != nil {
			failures = append(failures, ErrorAt(text, part.Offset, written, part.Err))
		}
	}
	if failures != nil {
		return "", failures
	}
	return out.String(), nil
}

// Whole returns the expression that the parts consist of, or nil if they are anything else.
func Whole(parts []Part) *Expression {
	if len(parts) != 1 {
		return nil
	}
	return parts[0].Expression
}

// Expressions yields the well-formed expressions among the parts.
func Expressions(parts []Part) iter.Seq[*Expression] {
	return func(yield func(*Expression) bool) {
		for _, part := range parts {
			if part.Expression != nil && !yield(part.Expression) {
				return
			}
		}
	}
}

var (
	// scoped is the start of text that is kdeploy's, whatever follows.
	scoped = regexp.MustCompile(`^[ \t]*(vars|env|file|secret)\.`)
	// probablyCEL is the start of text that is kdeploy's if it is malformed.
	probablyCEL = regexp.MustCompile(`^\s*(vars\[|each\.|yaml\(|merge\(|environment\s*(==|!=|in\b))`)
	outputStart = regexp.MustCompile(`^[ \t]*outputs\.([A-Za-z0-9_-]+)`)
)

func (p Parser) startsWithOutput(inside string) bool {
	match := outputStart.FindStringSubmatch(inside)
	return match != nil && p.HasSource(match[1])
}

// cut reads what follows a ${{, and returns its length up to and including the }}. It returns nothing for another tool's text.
// Its errors do not quote the text, which may be a decrypted file.
func (p Parser) cut(inside string) (_ *Expression, length int, _ error) {
	isScoped := scoped.MatchString(inside) || p.startsWithOutput(inside)
	// These come first, since outputs.cert-manager.x and file.certs/ca.pem are arithmetic to CEL.
	if end := strings.IndexAny(inside, "}\n"); end >= 0 && strings.HasPrefix(inside[end:], closing) {
		source := strings.Trim(inside[:end], blanks)
		scope, name, _ := strings.Cut(source, ".")
		isRef := IsName(name) || Scope(scope) == File && name != ""
		switch {
		case isScoped && name == "":
			return nil, end + len(closing), fmt.Errorf("${{ %s. }} lacks a name after the dot", scope)
		case isRef && (isScoped || Scope(scope) == Each):
			return &Expression{Source: source, Ref: Ref{Scope(scope), name}}, end + len(closing), nil
		case isRef && IsName(scope):
			return nil, 0, nil
		}
	}
	end, closed := endOf(inside)
	if !closed && isScoped {
		return nil, 0, errors.New("the expression is not closed; end it and its quotes, or write $${{ for a literal ${{")
	} else if !closed {
		return nil, 0, nil
	}
	e, err := p.Parse(inside[:end])
	_, isUnknown := errors.AsType[*unknownNameError](err)
	if !isScoped && (err == nil && !p.owns(e) || isUnknown || err != nil && !probablyCEL.MatchString(inside)) {
		return nil, 0, nil
	}
	return e, end + len(closing), err
}

// endOf finds the }} that is in no string and closes no map.
func endOf(inside string) (end int, found bool) {
	var quote byte
	for i, depth := 0, 0; i < min(len(inside), maxLength); i++ {
		switch c := inside[i]; {
		case quote != 0 && c == '\\':
			i++
		case quote != 0 && c == '\n':
			return 0, false
		case quote != 0:
			if c == quote {
				quote = 0
			}
		case c == '"' || c == '\'':
			quote = c
		case c == '$':
			return 0, false
		case c == '{':
			depth++
		case c == '}' && depth > 0:
			depth--
		case c == '}':
			return i, strings.HasPrefix(inside[i:], closing)
		}
	}
	return 0, false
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
