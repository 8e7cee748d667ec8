package expand

import (
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/containers"
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/types"

	"github.com/kdeploy/kdeploy/internal/text/spell"
)

// names is what CEL text reads, on any of its branches.
type names struct {
	scopes []Scope
	// refs are the variables, secrets and outputs whose names are written out.
	refs []Ref
	// probed are the scopes in which the expression asks whether a name is set.
	probed []Scope
	// hasVariables says that a macro binds a name, so that one value may be used twice.
	hasVariables bool
	isAtom       bool
}

// Reads reports whether the expression names a scope.
func (e *Expression) Reads(scope Scope) bool {
	return e.Ref.Scope == scope || slices.Contains(e.scopes, scope)
}

// Names returns the names in a scope that are written out. That of an output starts with its source.
func (e *Expression) Names(scope Scope) (names []string) {
	for _, ref := range append([]Ref{e.Ref}, e.refs...) {
		if ref.Scope == scope {
			names = append(names, ref.Name)
		}
	}
	return names
}

// Probes reports whether the expression asks if a name in the scope is set, as has() and .? do.
func (e *Expression) Probes(scope Scope) bool { return slices.Contains(e.probed, scope) }

// HasVariables reports whether a macro, such as map or cel.bind, gives a value a name.
func (e *Expression) HasVariables() bool { return e.hasVariables }

// unknownNameError is about CEL that uses a name or a function which is not kdeploy's.
type unknownNameError struct {
	name, meant string
	isFunction  bool
}

func (e *unknownNameError) Error() string {
	advice := `write text in quotes, a name with "-" in it as vars['my-name'], and $${{ for a literal ${{`
	if e.meant != "" {
		advice = fmt.Sprintf("did you mean %q?", e.meant)
	} else if e.isFunction {
		advice = "check its spelling, and whether it is called as f(x) or as x.f()"
	}
	if e.isFunction {
		return fmt.Sprintf("unknown function %q; %s", e.name, advice)
	}
	return fmt.Sprintf("unknown name %q; %s", e.name, advice)
}

// collect walks the syntax. Bound are the names that macros around e have given.
func (n *names) collect(lang *language, e ast.Expr, bound []string) error {
	switch e.Kind() {
	case ast.IdentKind:
		return n.addName(lang, e.AsIdent(), bound)
	case ast.StructKind:
		return &unknownNameError{name: e.AsStruct().TypeName()}
	case ast.CallKind:
		if err := n.addCall(lang, e.AsCall(), bound); err != nil {
			return err
		}
	}
	switch scope, keys := pathOf(e, bound); {
	case scope == Outputs && len(keys) == 2, (scope == Secret || scope == Vars) && len(keys) == 1:
		n.refs = append(n.refs, Ref{scope, strings.Join(keys, ".")})
	case scope == Outputs && len(keys) == 1 && !slices.ContainsFunc(n.refs, func(ref Ref) bool { return ref.Scope == Outputs && strings.HasPrefix(ref.Name, keys[0]+".") }):
		n.refs = append(n.refs, Ref{scope, keys[0]})
	}
	for operand, bound := range lang.operands(e, bound) {
		if err := n.collect(lang, operand, bound); err != nil {
			return err
		}
	}
	return nil
}

func (n *names) addName(lang *language, name string, bound []string) error {
	switch scope := Scope(name); {
	case slices.Contains(bound, name) || slices.Contains(lang.types, name) || slices.Contains(n.scopes, scope):
	case slices.Contains(scopes(), scope):
		n.scopes = append(n.scopes, scope)
	default:
		return &unknownNameError{name: name, meant: string(nearestScope(name))}
	}
	return nil
}

func (n *names) addCall(lang *language, call ast.CallExpr, bound []string) error {
	name, args := call.FunctionName(), call.Args()
	known := lang.functions
	if call.IsMemberFunction() {
		known = lang.methods
	}
	if !slices.Contains(known, name) && !lang.isNamespaced(call) {
		return &unknownNameError{name: name, meant: spell.Closest(name, known), isFunction: true}
	}
	n.hasVariables = n.hasVariables || variablesOf(call) > 0
	var probed ast.Expr
	switch {
	case name == "yaml":
		n.scopes = append(n.scopes, YAML)
	case name == operators.In:
		probed = args[1]
	case len(args) > 0 && slices.Contains([]string{operators.Has, operators.OptSelect, operators.OptIndex}, name):
		probed = args[0]
	}
	if probed != nil {
		scope, _ := pathOf(probed, bound)
		n.probed = append(n.probed, scope)
	}
	return nil
}

// pathOf reads scope.a['b'], and returns no scope for anything else.
func pathOf(e ast.Expr, bound []string) (_ Scope, keys []string) {
	for e.Kind() != ast.IdentKind {
		var key types.String
		isKey := e.Kind() == ast.SelectKind
		if isKey {
			e, key = e.AsSelect().Operand(), types.String(e.AsSelect().FieldName())
		} else if args := e.AsCall().Args(); slices.Contains([]string{operators.Index, operators.OptIndex, operators.OptSelect}, e.AsCall().FunctionName()) {
			e = args[0]
			key, isKey = args[1].AsLiteral().(types.String)
		}
		if !isKey {
			return "", nil
		}
		keys = slices.Insert(keys, 0, string(key))
	}
	if slices.Contains(bound, e.AsIdent()) {
		return "", nil
	}
	return Scope(e.AsIdent()), keys
}

// isNamespaced tells base64.encode(x) from a method of something called base64.
func (l *language) isNamespaced(call ast.CallExpr) bool {
	if !call.IsMemberFunction() {
		return false
	}
	namespace, _ := containers.ToQualifiedName(call.Target())
	return slices.Contains(l.functions, namespace+"."+call.FunctionName()) || namespace == "cel" && call.FunctionName() == "bind" ||
		namespace == "math" && slices.Contains(l.methods, call.FunctionName())
}

// variablesOf returns how many of a macro's first arguments are the names that it binds.
func variablesOf(call ast.CallExpr) int {
	count := 0
	switch call.FunctionName() {
	case "all", "exists", "exists_one", "existsOne":
		count = len(call.Args()) - 1
	case "map", "filter", "sortBy", "optMap", "optFlatMap", "bind":
		count = 1
	case "transformList", "transformMap", "transformMapEntry":
		count = 2
	}
	return max(0, min(count, len(call.Args())))
}

// operands yields the parts of e that are evaluated, each with the names that are bound in it.
func (l *language) operands(e ast.Expr, bound []string) iter.Seq2[ast.Expr, []string] {
	var outer, inner []ast.Expr
	own := slices.Clip(bound)
	switch e.Kind() {
	case ast.SelectKind:
		outer = []ast.Expr{e.AsSelect().Operand()}
	case ast.ListKind:
		outer = e.AsList().Elements()
	case ast.MapKind:
		for _, entry := range e.AsMap().Entries() {
			outer = append(outer, entry.AsMapEntry().Key(), entry.AsMapEntry().Value())
		}
	case ast.CallKind:
		call := e.AsCall()
		if call.IsMemberFunction() && !l.isNamespaced(call) {
			outer = []ast.Expr{call.Target()}
		}
		for _, variable := range call.Args()[:variablesOf(call)] {
			own = append(own, variable.AsIdent())
		}
		if inner = call.Args()[variablesOf(call):]; call.FunctionName() == "bind" && len(inner) > 0 {
			outer, inner = inner[:1], inner[1:]
		}
	}
	return func(yield func(ast.Expr, []string) bool) {
		for i, operand := range slices.Concat(outer, inner) {
			if i == len(outer) {
				bound = own
			}
			if !yield(operand, bound) {
				return
			}
		}
	}
}
