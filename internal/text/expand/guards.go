package expand

import (
	"slices"
	"strconv"
	"strings"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/functions"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"
)

// equals is ==, but refuses what is unequal only by its type, such as env.ON == true. That would silently turn a source off.
func equals(a, b ref.Val) ref.Val {
	if looksLike(a, b) || looksLike(b, a) {
		return types.NewErr("no such overload: %s == %s", a.Type().TypeName(), b.Type().TypeName())
	}
	return types.Equal(a, b)
}

// looksLike reports whether a value is text that YAML would read as the other one's type.
func looksLike(value, other ref.Val) bool {
	text, isText := value.(types.String)
	switch other.(type) {
	case types.Bool:
		return isText && slices.Contains([]string{"true", "false", "yes", "no", "on", "off", "y", "n"}, strings.ToLower(string(text)))
	case types.Int, types.Double:
		_, err := strconv.ParseFloat(string(text), 64)
		return isText && err == nil
	default:
		return false
	}
}

func sizeOf(value ref.Val) int64 {
	if sized, hasSize := value.(traits.Sizer); hasSize {
		size, _ := sized.Size().(types.Int)
		return int64(size)
	}
	return 0
}

// costAhead estimates the calls whose work grows faster than their arguments. CEL counts a call only once it has run.
func costAhead(function string, args []ref.Val) (cost int64) {
	switch function {
	case "replace":
		text, _ := args[0].(types.String)
		old, _ := args[1].(types.String)
		return int64(strings.Count(string(text), string(old))) * sizeOf(args[2]) / 10
	case "regex.replace":
		return sizeOf(args[0]) * sizeOf(args[2]) / 100
	case "join":
		list, _ := args[0].(traits.Lister)
		for i := list.Iterator(); cost <= costLimit && i.HasNext() == types.True; {
			cost += (sizeOf(i.Next()) + sizeOf(args[len(args)-1])*int64(len(args)-1)) / 10
		}
		return cost
	default: // every item is compared with every other
		return sizeOf(args[0]) * sizeOf(args[len(args)-1]) / 10
	}
}

// checkedAhead returns options that make those functions fail before they run.
func checkedAhead(env *cel.Env) (options []cel.EnvOption, _ error) {
	for _, name := range []string{"replace", "regex.replace", "join", "distinct", "sets.contains", "sets.equivalent", "sets.intersects"} {
		declared := env.Functions()[name]
		bindings, err := declared.Bindings()
		if err != nil {
			return nil, err
		}
		for _, overload := range declared.OverloadDecls() {
			original := bindings[slices.IndexFunc(bindings, func(b *functions.Overload) bool { return b.Operator == overload.ID() })]
			declare := cel.Overload
			if overload.IsMemberFunction() {
				declare = cel.MemberOverload
			}
			options = append(options, cel.Function(name, declare(overload.ID(), overload.ArgTypes(), overload.ResultType(), cel.FunctionBinding(func(args ...ref.Val) ref.Val {
				switch {
				case costAhead(name, args) > costLimit:
					return types.WrapErr(ErrTooCostly)
				case len(args) == 1 && original.Unary != nil:
					return original.Unary(args[0])
				case len(args) == 2 && original.Binary != nil:
					return original.Binary(args[0], args[1])
				default:
					return original.Function(args...)
				}
			}))))
		}
	}
	return options, nil
}
