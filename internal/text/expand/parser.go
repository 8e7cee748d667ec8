package expand

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common"
	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/parser"
)

// Parser finds the expressions of one config. It is safe for concurrent use.
type Parser struct {
	// sources are those whose outputs count.
	sources []string
	*cache
}

// cache spares a config without CEL its set-up, and a source under each all but one compilation.
type cache struct {
	language func() (*language, error)
	parsed   sync.Map // of parseResult, by source text
}

type parseResult struct {
	expression *Expression
	err        error
}

// NewParser returns a parser that knows no source.
func NewParser() Parser { return Parser{cache: &cache{language: sync.OnceValues(newLanguage)}} }

// WithSources returns a parser for which the outputs of those sources are expressions.
func (p Parser) WithSources(names []string) Parser { return Parser{names, p.cache} }

// HasSource reports whether the outputs of a source are expressions.
func (p Parser) HasSource(name string) bool { return slices.Contains(p.sources, name) }

// Expression is a reference, such as vars.NAME, or CEL.
type Expression struct {
	// Source is the text between the braces.
	Source string
	// Ref is empty for CEL.
	Ref Ref

	names
	program func() (cel.Program, error)
}

// IsCEL is false for a plain reference.
func (e *Expression) IsCEL() bool { return e.Ref.Scope == "" }

// String is the expression with its braces.
func (e *Expression) String() string { return opening + " " + e.Source + " " + closing }

// Parse reads CEL, all of whose names must be kdeploy's.
func (p Parser) Parse(source string) (*Expression, error) {
	source = strings.TrimSpace(source)
	cached, found := p.parsed.Load(source)
	if !found {
		e, err := p.parse(source)
		cached, _ = p.parsed.LoadOrStore(source, parseResult{e, err})
	}
	result, _ := cached.(parseResult)
	return result.expression, result.err
}

func (p Parser) parse(source string) (*Expression, error) {
	lang, err := p.language()
	if err != nil {
		return nil, err
	}
	tree, err := lang.syntaxOf(source)
	if err != nil {
		return nil, err
	}
	e := &Expression{Source: source, program: sync.OnceValues(func() (cel.Program, error) { return lang.compile(source) })}
	if err := e.collect(lang, tree, nil); err != nil {
		return nil, err
	}
	e.isAtom = tree.Kind() == ast.LiteralKind && source[0] != '(' ||
		tree.Kind() == ast.IdentKind && !slices.Contains([]Scope{Vars, Environment, Omit}, Scope(tree.AsIdent()))
	return e, nil
}

// syntaxOf leaves the macros as the calls that they are written as.
func (l *language) syntaxOf(source string) (ast.Expr, error) {
	tree, issues := l.syntax.Parse(common.NewTextSource(source))
	if len(issues.GetErrors()) > 0 {
		// The parser's own message is left out, because it quotes the text.
		offset, _ := common.NewTextSource(source).LocationOffset(issues.GetErrors()[0].Location)
		return nil, fmt.Errorf("the expression is not valid CEL at its character %d; correct it, or write $${{ for a literal ${{", max(offset, 0)+1)
	}
	return tree.Expr(), nil
}

// owns reports whether well-formed CEL is kdeploy's. A lone literal or scope is more likely another tool's, and so are the outputs of no source.
func (p Parser) owns(e *Expression) bool {
	isForeignOutput := func(ref Ref) bool {
		source, _, _ := strings.Cut(ref.Name, ".")
		return !p.HasSource(source)
	}
	isForeign := e.isAtom || slices.Equal(e.scopes, []Scope{Outputs}) && slices.ContainsFunc(e.refs, isForeignOutput)
	return !isForeign
}

func newSyntaxParser() (*parser.Parser, error) {
	return parser.NewParser(parser.EnableOptionalSyntax(true), parser.MaxRecursionDepth(maxDepth), parser.ExpressionSizeCodePointLimit(maxLength))
}
