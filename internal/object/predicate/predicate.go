// Package predicate asks questions about a Kubernetes object in CEL, where the object is self.
package predicate

import (
	"errors"
	"fmt"
	"strings"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/ext"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// costLimit is what Kubernetes allows one validation rule.
const costLimit = 1_000_000

// Predicate is a compiled expression. It is safe for concurrent use.
type Predicate struct{ program cel.Program }

// Compile returns an error of one line.
func Compile(expression string) (*Predicate, error) {
	env, err := cel.NewEnv(cel.Variable("self", cel.MapType(cel.StringType, cel.DynType)),
		cel.OptionalTypes(), cel.CrossTypeNumericComparisons(true), ext.Strings(), ext.Sets())
	if err != nil {
		return nil, err
	}
	checked, issues := env.Compile(expression)
	if issues.Err() != nil {
		first := issues.Errors()[0]
		return nil, fmt.Errorf("%s, at character %d", strings.TrimSuffix(first.Message, " (in container '')"), first.Location.Column()+1)
	}
	if result := checked.OutputType(); !result.IsExactType(cel.BoolType) && !result.IsExactType(cel.DynType) {
		return nil, fmt.Errorf("its result has the type %s, and must be true or false", result)
	}
	program, err := env.Program(checked, cel.CostLimit(costLimit))
	return &Predicate{program}, err
}

// ErrNotBoolean means that the expression is wrong. Any other error of Holds can go away, as that of a missing field does.
var ErrNotBoolean = errors.New("must be true or false")

// Holds evaluates the expression.
func (p *Predicate) Holds(self *unstructured.Unstructured) (bool, error) {
	result, _, err := p.program.Eval(map[string]any{"self": self.Object})
	if err != nil {
		return false, err
	}
	holds, isBool := result.Value().(bool)
	if !isBool && result.Type() != cel.NullType {
		return false, fmt.Errorf("its result has the type %s, and %w", result.Type().TypeName(), ErrNotBoolean)
	}
	return holds, nil
}
