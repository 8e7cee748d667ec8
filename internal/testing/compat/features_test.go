package compat

import (
	"fmt"
	"go/types"
	"reflect"
	"strings"
)

// features lists what callers of a package can rely on, one fact a line, in the manner of Go's api/go1.txt.
// A compatible change only adds lines.
func features(pkg *types.Package) []string {
	l := &lister{pkg: pkg}
	for _, name := range pkg.Scope().Names() {
		object := pkg.Scope().Lookup(name)
		if !object.Exported() {
			continue
		}
		switch object := object.(type) {
		case *types.Const:
			l.add("const %s %s = %s", name, l.format(object.Type()), object.Val().ExactString())
		case *types.Var:
			l.add("var %s %s", name, l.format(object.Type()))
		case *types.Func:
			l.add("func %s%s", name, l.signature(object.Signature()))
		case *types.TypeName:
			l.addType(name, object.Type())
		}
	}
	return l.lines
}

type lister struct {
	pkg   *types.Package
	lines []string
}

func (l *lister) add(format string, args ...any) {
	l.lines = append(l.lines, fmt.Sprintf(format, args...))
}

func (l *lister) addType(name string, typ types.Type) {
	if named, ok := typ.(*types.Named); ok {
		name += l.typeParams(named.TypeParams())
	}
	switch underlying := typ.Underlying().(type) {
	case *types.Struct:
		l.add("type %s struct", name)
		l.addFields(name, underlying)
	case *types.Interface:
		// All methods are on one line, because a new one breaks the callers' implementations.
		var methods []string
		for method := range underlying.Methods() {
			methods = append(methods, method.Name()+l.signature(method.Signature()))
		}
		l.add("type %s interface { %s }", name, strings.Join(methods, "; "))
	default:
		l.add("type %s %s", name, l.format(underlying))
	}
	l.addMethods(name, typ)
	l.addMethods("*"+name, types.NewPointer(typ))
}

func (l *lister) addFields(name string, fields *types.Struct) {
	for i := range fields.NumFields() {
		field := fields.Field(i)
		if field.Exported() {
			kind := "field"
			if field.Embedded() {
				kind = "embedded"
			}
			l.add("%s %s.%s %s, json %q", kind, name, field.Name(), l.format(field.Type()), reflect.StructTag(fields.Tag(i)).Get("json"))
		} else if promoted, ok := field.Type().Underlying().(*types.Struct); ok && field.Embedded() {
			l.addFields(name, promoted)
		}
	}
}

func (l *lister) addMethods(receiver string, typ types.Type) {
	for method := range types.NewMethodSet(typ).Methods() {
		if method.Obj().Exported() {
			l.add("method (%s) %s%s", receiver, method.Obj().Name(), l.format(method.Type())[len("func"):])
		}
	}
}

// format is types.TypeString without the names of parameters, which callers do not depend on.
func (l *lister) format(typ types.Type) string {
	switch typ := typ.(type) {
	case *types.Signature:
		return "func" + l.signature(typ)
	case *types.Pointer:
		return "*" + l.format(typ.Elem())
	case *types.Slice:
		return "[]" + l.format(typ.Elem())
	case *types.Map:
		return "map[" + l.format(typ.Key()) + "]" + l.format(typ.Elem())
	default:
		return strings.ReplaceAll(types.TypeString(typ, types.RelativeTo(l.pkg)), "github.com/kdeploy/kdeploy/", "")
	}
}

func (l *lister) signature(signature *types.Signature) string {
	params := l.tuple(signature.Params())
	if last := len(params) - 1; signature.Variadic() {
		params[last] = "..." + strings.TrimPrefix(params[last], "[]")
	}
	text := l.typeParams(signature.TypeParams()) + "(" + strings.Join(params, ", ") + ")"
	switch results := l.tuple(signature.Results()); len(results) {
	case 0:
		return text
	case 1:
		return text + " " + results[0]
	default:
		return text + " (" + strings.Join(results, ", ") + ")"
	}
}

func (l *lister) tuple(tuple *types.Tuple) (formatted []string) {
	for variable := range tuple.Variables() {
		formatted = append(formatted, l.format(variable.Type()))
	}
	return formatted
}

func (l *lister) typeParams(params *types.TypeParamList) string {
	if params.Len() == 0 {
		return ""
	}
	var formatted []string
	for param := range params.TypeParams() {
		formatted = append(formatted, l.format(param)+" "+l.format(param.Constraint()))
	}
	return "[" + strings.Join(formatted, ", ") + "]"
}
