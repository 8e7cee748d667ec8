package expand

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"
	"github.com/google/cel-go/ext"
	"github.com/google/cel-go/interpreter"
	"github.com/google/cel-go/parser"
	"k8s.io/apiserver/pkg/cel/library"
)

const (
	// costLimit is what Kubernetes allows one validation rule.
	costLimit = 1_000_000
	maxDepth  = 250
	// inKeyOrder is applied to all that a macro loops over. Go's maps have another order in every run.
	inKeyOrder = "@inKeyOrder"
	// strictEquals takes the place of == and !=.
	strictEquals = "@equals"
)

// language is CEL with kdeploy's libraries. Nothing is type-checked, because YAML mixes types in lists, maps and branches.
type language struct {
	env    *cel.Env
	syntax *parser.Parser
	// functions are called as f(x), and methods as x.f().
	functions, methods, types []string
}

func newLanguage() (*language, error) {
	dyn := cel.DynType
	env, err := cel.NewEnv(
		cel.OptionalTypes(), cel.ParserRecursionLimit(maxDepth), cel.ParserExpressionSizeLimit(maxLength),
		ext.Bindings(), ext.Encoders(), ext.Lists(), ext.Math(), ext.Regex(), ext.Sets(), ext.Strings(), ext.TwoVarComprehensions(),
		library.CIDR(), library.IP(), library.Quantity(), library.SemverLib(library.SemverVersion(1)), library.URLs(),
		cel.Function("merge", cel.Overload("merge", []*cel.Type{dyn, dyn}, dyn, cel.BinaryBinding(merge))),
		cel.Function("text", cel.Overload("text", []*cel.Type{dyn}, cel.StringType, cel.UnaryBinding(text))),
		cel.Function(inKeyOrder, cel.Overload(inKeyOrder, []*cel.Type{dyn}, dyn, cel.UnaryBinding(sortKeys))),
		cel.Function(strictEquals, cel.Overload(strictEquals, []*cel.Type{dyn, dyn}, cel.BoolType, cel.BinaryBinding(equals))),
		cel.Macros(cel.GlobalMacro("yaml", 1, expandYAML), cel.GlobalVarArgMacro("merge", expandMerge)),
	)
	var guards []cel.EnvOption
	if err == nil {
		guards, err = checkedAhead(env)
	}
	if err == nil {
		env, err = env.Extend(guards...)
	}
	if err != nil {
		return nil, err
	}
	lang := &language{env: env, types: []string{"bool", "bytes", "double", "int", "list", "map", "null_type", "string", "uint"}}
	add := func(name string, isMethod bool) {
		if isMethod {
			lang.methods = append(lang.methods, name)
		} else {
			lang.functions = append(lang.functions, name)
		}
	}
	for name, function := range env.Functions() {
		for _, overload := range function.OverloadDecls() {
			add(name, overload.IsMemberFunction())
		}
	}
	for _, macro := range env.Macros() {
		add(macro.Function(), macro.IsReceiverStyle())
	}
	lang.functions, lang.methods = slices.Compact(slices.Sorted(slices.Values(lang.functions))), slices.Compact(slices.Sorted(slices.Values(lang.methods)))
	lang.syntax, err = newSyntaxParser()
	return lang, err
}

func expandYAML(f cel.MacroExprFactory, _ ast.Expr, args []ast.Expr) (ast.Expr, *cel.Error) {
	return f.NewCall(operators.Index, f.NewIdent(string(YAML)), args[0]), nil
}

// expandMerge turns merge(a, b, c) into merge(merge(a, b), c).
func expandMerge(f cel.MacroExprFactory, _ ast.Expr, args []ast.Expr) (ast.Expr, *cel.Error) {
	merged := f.NewMap()
	for _, arg := range args {
		merged = f.NewCall("merge", merged, arg)
	}
	return merged, nil
}

func (l *language) compile(source string) (cel.Program, error) {
	parsed, issues := l.env.Parse(source)
	if issues.Err() != nil {
		return nil, errors.New(issues.Errors()[0].Message)
	}
	factory, id := ast.NewExprFactory(), ast.MaxID(parsed.NativeRep())
	ast.PostOrderVisit(parsed.NativeRep().Expr(), ast.NewExprVisitor(func(e ast.Expr) {
		switch id++; {
		case e.AsCall().FunctionName() == operators.Equals:
			e.SetKindCase(factory.NewCall(e.ID(), strictEquals, e.AsCall().Args()...))
		case e.AsCall().FunctionName() == operators.NotEquals:
			e.SetKindCase(factory.NewCall(e.ID(), operators.LogicalNot, factory.NewCall(id, strictEquals, e.AsCall().Args()...)))
		case e.Kind() == ast.ComprehensionKind:
			over, moved := e.AsComprehension().IterRange(), factory.NewUnspecifiedExpr(id)
			moved.SetKindCase(over)
			over.SetKindCase(factory.NewCall(over.ID(), inKeyOrder, moved))
		}
	}))
	return l.env.Program(parsed, cel.CostTracking(costBySize{}), cel.CostLimit(costLimit))
}

// ErrTooCostly says that an expression was stopped.
var ErrTooCostly = fmt.Errorf("the expression exceeds its cost limit of %d steps; loop over less", costLimit)

// Evaluate runs CEL. Value returns a scope's value, and is called only for those that the expression reaches.
func (e *Expression) Evaluate(value func(Scope) ref.Val) (ref.Val, error) {
	program, err := e.program()
	if err != nil {
		return nil, err
	}
	result, _, err := program.Eval(activation(value))
	if _, stopped := errors.AsType[interpreter.EvalCancelledError](err); stopped {
		return nil, ErrTooCostly
	}
	return result, err
}

type activation func(Scope) ref.Val

func (a activation) Parent() interpreter.Activation { return nil }

func (a activation) ResolveName(name string) (any, bool) {
	if scope := Scope(name); scope == YAML || slices.Contains(scopes(), scope) {
		return a(scope), true
	}
	return nil, false
}

// costBySize charges a call for what it reads and makes. CEL's own estimates require the types, and without those charge 1.
type costBySize struct{}

func (costBySize) CallCost(function, _ string, args []ref.Val, result ref.Val) *uint64 {
	values := append(slices.Clip(args), result)
	if _, isList := result.(traits.Lister); isList && function == operators.Add {
		values = args[1:] // every step of a macro appends to a list, which copies nothing
	} else if strings.HasPrefix(function, "cel.@") {
		values = nil // or adds to a map
	}
	cost := uint64(1)
	for _, value := range values {
		cost += uint64(sizeOf(value)) / 10
	}
	return &cost
}
