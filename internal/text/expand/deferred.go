package expand

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/parser"
)

// Secrets and outputs are known only during a run, so a config is expanded twice. Loading it leaves a deferred
// expression in the place of each one that reads them: a reference, or CEL in parentheses with all other values written in.
// In between, text that only looks like a deferred expression stays escaped.

var deferredStart = regexp.MustCompile(`^[ \t]*(secret\.|\()`)

func (p Parser) mayBeDeferred(inside string) bool {
	return deferredStart.MatchString(inside) || p.startsWithOutput(inside)
}

// SplitDeferred is Split for the text of a loaded config.
func (p Parser) SplitDeferred(text string) []Part {
	return split(text, p.mayBeDeferred, func(inside string) (*Expression, int, error) {
		if end, closed := endOf(inside); closed && strings.HasPrefix(strings.TrimLeft(inside, blanks), "(") {
			if e, err := p.Parse(inside[:end]); err == nil {
				return e, end + len(closing), nil // it may name a disabled source, which is to be reported
			}
		}
		return p.cut(inside)
	})
}

// IsDeferred reports whether the text of a loaded config has an expression left.
func (p Parser) IsDeferred(text string) bool {
	return strings.Contains(text, opening) && slices.ContainsFunc(p.SplitDeferred(text), func(part Part) bool { return part.Expression != nil })
}

// Join is the reverse of SplitDeferred.
func (p Parser) Join(parts []Part) string {
	var joined, literal string
	for _, part := range parts {
		if part.Expression == nil {
			literal += part.Text
			continue
		}
		// A $ before the expression would escape it.
		trimmed := strings.TrimRight(literal, "$")
		if joined += p.Escape(trimmed); trimmed != literal {
			joined += Defer(strconv.Quote(literal[len(trimmed):])).String()
		}
		joined, literal = joined+part.Expression.String(), ""
	}
	return joined + p.Escape(literal)
}

// Escape makes text come out of SplitDeferred as it is.
func (p Parser) Escape(text string) string {
	if !strings.Contains(text, opening) {
		return text
	}
	pieces := strings.Split(text, opening)
	for i, inside := range pieces[1:] {
		if p.mayBeDeferred(inside) {
			pieces[i] += "$"
		}
	}
	return strings.Join(pieces, opening)
}

// Unescape is the reverse of Escape.
func (p Parser) Unescape(text string) string {
	if !strings.Contains(text, opening) {
		return text
	}
	var literal strings.Builder
	for _, part := range p.SplitDeferred(text) {
		literal.WriteString(part.Text)
	}
	return literal.String()
}

// Defer returns CEL as a deferred expression, only to be joined.
func Defer(source string) *Expression { return &Expression{Source: "(" + source + ")"} }

// Reference returns the expression for a name, only to be joined.
func Reference(ref Ref) *Expression { return &Expression{Source: ref.String(), Ref: ref} }

// AsCEL returns CEL that gives what the parts of a loaded config's text give.
func AsCEL(parts []Part) string {
	terms := []string{}
	for _, part := range parts {
		switch e := part.Expression; {
		case e == nil:
			terms = append(terms, strconv.Quote(part.Text))
		case len(parts) == 1:
			return e.asCEL()
		default:
			terms = append(terms, "text("+e.asCEL()+")")
		}
	}
	switch len(terms) {
	case 0:
		return `""`
	case 1:
		return terms[0]
	default:
		return "(" + strings.Join(terms, " + ") + ")"
	}
}

func (e *Expression) asCEL() string {
	source, name, hasName := strings.Cut(e.Ref.Name, ".")
	switch {
	case e.IsCEL():
		return "(" + e.Source + ")"
	case e.Ref.Scope == Outputs && hasName:
		return fmt.Sprintf("outputs[%q][%q]", source, name)
	default:
		return fmt.Sprintf("%s[%q]", e.Ref.Scope, e.Ref.Name)
	}
}

// Known returns the value of CEL as CEL, in which only secrets and outputs are left. It returns "" if the value has no such form yet.
type Known func(*Expression) (string, error)

// Fold returns the deferred form of CEL. A branch that the known values rule out is dropped, with the secrets and outputs in it.
func (p Parser) Fold(e *Expression, known Known) (*Expression, error) {
	lang, err := p.language()
	if err != nil {
		return nil, err
	}
	tree, err := lang.syntaxOf(e.Source) // a tree of its own, since it is edited
	if err != nil {
		return nil, err
	}
	if err := (folder{p, lang, known}).foldOperands(tree, nil); err != nil {
		return nil, err
	}
	folded, err := p.Parse("(" + sourceOf(tree) + ")")
	if err == nil && slices.ContainsFunc([]Scope{Vars, File, YAML, Each}, folded.Reads) {
		err = errors.New("in an expression with a secret or an output, the name of a file or a variable must be written out")
	}
	return folded, err
}

type folder struct {
	Parser
	lang  *language
	known Known
}

func (f folder) fold(e ast.Expr, bound []string) error {
	if e.Kind() == ast.LiteralKind {
		return nil
	}
	if !f.uses(e, bound) {
		part, err := f.Parse(sourceOf(e))
		var value string
		if err == nil {
			value, err = f.known(part)
		}
		if err != nil || value != "" {
			// An identifier is printed as it is, so it can carry any text.
			e.SetKindCase(ast.NewExprFactory().NewIdent(e.ID(), value))
			return err
		}
	}
	return f.foldOperands(e, bound)
}

func (f folder) foldOperands(e ast.Expr, bound []string) error {
	function, args := e.AsCall().FunctionName(), e.AsCall().Args()
	if function == operators.Has && len(args) == 1 {
		return f.foldOperands(args[0], bound) // it must stay a selection
	}
	if slices.Contains([]string{operators.Conditional, operators.LogicalAnd, operators.LogicalOr}, function) {
		if err := f.fold(args[0], bound); err != nil {
			return err
		}
		if taken := branchOf(function, args); taken != nil {
			err := f.fold(taken, bound)
			e.SetKindCase(taken)
			return err
		}
	}
	for operand, bound := range f.lang.operands(e, bound) {
		if err := f.fold(operand, bound); err != nil {
			return err
		}
	}
	return nil
}

// branchOf returns the operand that decides a ?:, an && or an || whose first operand is known, and otherwise nil.
func branchOf(function string, args []ast.Expr) ast.Expr {
	switch first := sourceOf(args[0]); {
	case first != "true" && first != "false":
		return nil
	case function == operators.Conditional && first == "false":
		return args[2]
	case function == operators.Conditional, (first == "true") == (function == operators.LogicalAnd):
		return args[1]
	default:
		return args[0]
	}
}

// uses reports whether e reads one of the names that macros around it have bound.
func (f folder) uses(e ast.Expr, bound []string) bool {
	if e.Kind() == ast.IdentKind {
		return slices.Contains(bound, e.AsIdent())
	}
	for operand := range f.lang.operands(e, nil) {
		if f.uses(operand, bound) {
			return true
		}
	}
	return false
}

func sourceOf(e ast.Expr) string {
	source, _ := parser.Unparse(e, ast.NewSourceInfo(nil), parser.WrapOnColumn(math.MaxInt)) // it fails only for an expanded macro
	return source
}
