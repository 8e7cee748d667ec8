package config

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"

	"github.com/kdeploy/kdeploy/internal/sandbox"
	"github.com/kdeploy/kdeploy/internal/text/expand"
	"github.com/kdeploy/kdeploy/internal/text/spell"
)

// evaluation runs CEL while a config is loaded, when no secret and no output is known.
// A value that holds one is handed to CEL closed. If CEL only passes it on, as merge does, it is in the result unchanged.
// If CEL does anything else with it, the whole expression is deferred.
type evaluation struct {
	*decoder
	lookups
	expression *expand.Expression
	at         position
	// closed are the values that have been handed out closed, and are not in the result so far.
	closed map[*expand.Opaque]*node
	// needsRun is set once the result depends on a secret or an output in another way.
	needsRun bool
	// written holds the scalars that were read, so that a result of 1.10 keeps its spelling, and a version its place.
	written map[any]*node
	// repeated are those of them that were read from several places.
	repeated map[any]bool
	// respelt is a number that was read, and whose text is not how it is written.
	respelt *node
	// standIn is one that a sandbox has given for an environment variable.
	standIn string
}

// evaluate returns the value of CEL, or its deferred form.
func (d *decoder) evaluate(e *expand.Expression, at position) (*node, error) {
	v := d.newEvaluation(e, at)
	result, err := v.run()
	var value *node
	if err == nil {
		value, err = v.nodeOf(result, 0)
	}
	switch {
	case v.dependsOnRun(err):
		deferred, err := d.parser.Fold(e, func(part *expand.Expression) (string, error) {
			own := d.newEvaluation(part, at)
			defer func() { v.respelt = cmp.Or(v.respelt, own.respelt) }()
			return own.known()
		})
		if err = cmp.Or(err, v.checkSpelling(true)); err != nil {
			return nil, err
		}
		return textNode(deferred.String(), at), d.expansion.spend(len(deferred.Source))
	case v.standIn != "" && (err != nil || len(sandbox.StandInsIn(expand.TextOf(value.plain()))) == 0):
		return textNode(v.standIn, at), nil // what a stand-in has decided is not known either
	case err != nil:
		return nil, err
	}
	return value, cmp.Or(v.listErr, v.checkSpelling(false))
}

var toText = regexp.MustCompile(`\b(text|string|format)\s*\(`)

// checkSpelling refuses an expression that may turn a version such as 1.10 into 1.1. A deferred one keeps no spelling at all.
func (v *evaluation) checkSpelling(isDeferred bool) error {
	if v.respelt == nil || !isDeferred && !toText.MatchString(v.expression.Source) {
		return nil
	}
	return fmt.Errorf("the expression reads %s (%s), which is the number %s; put it in quotes if it is text, or else write %[3]s",
		v.respelt.text, cmp.Or(v.respelt.origin, v.respelt.at), expand.TextOf(v.respelt.value))
}

func (d *decoder) newEvaluation(e *expand.Expression, at position) *evaluation {
	return &evaluation{decoder: d, expression: e, at: at, closed: map[*expand.Opaque]*node{}, written: map[any]*node{}, repeated: map[any]bool{}}
}

func (v *evaluation) run() (ref.Val, error) {
	result, err := v.expression.Evaluate(v.scopeValue)
	// With a name for it, a closed value can be both examined and passed on.
	v.needsRun = v.needsRun || len(v.closed) > 0 && v.expression.HasVariables()
	return result, v.explain(err)
}

func (v *evaluation) dependsOnRun(err error) bool {
	return (v.needsRun || len(v.closed) > 0) && !errors.Is(err, errReported) && !errors.Is(err, errTooLarge) && !errors.Is(err, expand.ErrTooCostly)
}

// known implements expand.Known.
func (v *evaluation) known() (string, error) {
	result, err := v.run()
	if err != nil && v.dependsOnRun(err) {
		return "", nil
	} else if err != nil {
		return "", err
	}
	format := "%s"
	if optional, isOptional := result.(*types.Optional); isOptional && optional.HasValue() {
		format, result = "optional.of(%s)", optional.GetValue()
	} else if isOptional && !v.dependsOnRun(nil) {
		return "optional.none()", nil
	}
	if !slices.Contains([]string{"bool", "int", "double", "string", "list", "map", "null_type", "omit", closedType}, result.Type().TypeName()) {
		return "", nil
	}
	value, err := v.nodeOf(result, 0)
	if errors.Is(err, errTooLarge) {
		return "", err
	} else if err != nil || v.listErr != nil || v.dependsOnRun(nil) {
		return "", nil
	}
	return fmt.Sprintf(format, v.asCEL(value)), nil
}

func (v *evaluation) scopeValue(scope expand.Scope) ref.Val {
	switch scope {
	case expand.Environment:
		return types.String(v.config.Environment)
	case expand.Omit:
		return expand.Omitted()
	case expand.Env:
		return v.unlisted(scope, func(name string) ref.Val {
			text, err := v.config.envText(name)
			return v.valueOrMiss(name)(textNode(v.parser.Escape(text), v.at), err)
		})
	case expand.Vars:
		return &expand.LazyMap{Keys: v.setVarNames, Lookup: func(name string) ref.Val { return v.valueOrMiss(name)(v.usedVariable(name)) }}
	case expand.Each:
		return v.valueOrMiss("")(v.eachValue(""))
	case expand.File:
		return v.unlisted(scope, func(name string) ref.Val {
			text, err := v.fileText(name, v.at)
			return v.valueOrMiss(name)(textNode(v.parser.Escape(text), v.at), err)
		})
	case expand.YAML:
		return v.unlisted(scope, func(name string) ref.Val { return v.valueOrMiss(name)(v.readYAML(name, v.at)) })
	}
	return v.unlisted(scope, func(name string) ref.Val {
		v.needsRun = v.needsRun || scope == expand.Outputs || v.expression.Probes(scope) || !expand.IsName(name)
		return v.close(textNode(expand.Reference(expand.Ref{Scope: scope, Name: name}).String(), v.at))
	})
}

func (v *evaluation) valueOrMiss(key string) func(*node, error) ref.Val {
	return func(n *node, err error) ref.Val {
		if err != nil {
			return v.failure(key, err)
		}
		return v.celValue(n)
	}
}

const closedType = "secret or output"

func (v *evaluation) close(n *node) ref.Val {
	closed := &expand.Opaque{Name: closedType, OnCompare: func() { v.needsRun = true }}
	v.closed[closed] = n
	return closed
}

// celValue converts the parts of a list or a map when they are read.
func (v *evaluation) celValue(n *node) ref.Val {
	switch n.kind {
	case nullNode:
		return types.NullValue
	case brokenNode:
		return types.WrapErr(errReported)
	case listNode:
		return types.NewDynamicList(nodeAdapter{v}, n.items)
	case mapNode:
		if slices.ContainsFunc(n.entries, func(e entry) bool { return v.parser.IsDeferred(e.key) }) {
			return v.close(n)
		}
		return v.celMap(n)
	}
	value := n.value
	if v.parser.IsDeferred(n.text) {
		return v.close(n)
	} else if text, isText := value.(string); isText {
		value = v.parser.Unescape(text)
	}
	if _, isBool := value.(bool); !isBool {
		v.repeated[value] = v.repeated[value] || v.written[value] != nil && v.written[value] != n
		v.written[value] = n
		if _, isText := value.(string); !isText && n.text != expand.TextOf(value) {
			v.respelt = n
		}
	}
	if v.config.sandbox != nil {
		v.standIn = cmp.Or(append(sandbox.StandInsIn(n.text), v.standIn)...)
	}
	return types.DefaultTypeAdapter.NativeToValue(value)
}

func (v *evaluation) celMap(n *node) ref.Val {
	keys := func() []string {
		keys := make([]string, len(n.entries))
		for i, e := range n.entries {
			keys[i] = v.parser.Unescape(e.key)
		}
		return keys
	}
	var isUnset func(string) bool
	if slices.ContainsFunc(n.entries, func(e entry) bool { return e.value.unsets }) {
		isUnset = func(key string) bool { return n.get(v.parser.Escape(key)).unsets }
	}
	return &expand.LazyMap{Keys: keys, IsUnset: isUnset, Lookup: func(key string) ref.Val {
		if i := n.index(v.parser.Escape(key)); i >= 0 {
			return v.celValue(n.entries[i].value)
		}
		v.missed = func() (string, error) { return key, missingKey(key, keys()) }
		return nil
	}}
}

func missingKey(key string, keys []string) error {
	if meant := spell.Closest(key, keys); meant != "" {
		return fmt.Errorf("there is no key %q; did you mean %q?", key, meant)
	}
	return fmt.Errorf("there is no key %q; if it may be missing, write .?KEY.orValue(DEFAULT)", key)
}

// nodeAdapter converts a list's items.
type nodeAdapter struct{ *evaluation }

func (a nodeAdapter) NativeToValue(value any) ref.Val {
	if n, isNode := value.(*node); isNode {
		return a.celValue(n)
	}
	return types.DefaultTypeAdapter.NativeToValue(value)
}

// nodeOf converts a result.
func (v *evaluation) nodeOf(value ref.Val, depth int) (*node, error) {
	if depth > maxDepth {
		return nil, errTooDeep
	}
	n := &node{at: v.at, expanded: true, omitted: expand.IsOmitted(value)}
	if err := v.expansion.spend(0); err != nil || n.omitted {
		return n, err
	}
	switch value := value.(type) {
	case *expand.Opaque:
		defer delete(v.closed, value)
		return v.copyTo(v.at, cmp.Or(v.closed[value], n), depth)
	case traits.Mapper:
		n.kind = mapNode
		keys, lookup := expand.KeysOf(value)
		for _, key := range keys {
			child, err := v.nodeOf(lookup(key), depth+1)
			if err = cmp.Or(err, v.expansion.spend(len(key))); err != nil {
				return nil, err
			} else if child.unsets = expand.Unsets(value, key); !child.omitted {
				n.entries = append(n.entries, entry{key: v.parser.Escape(key), at: v.at, value: child})
			}
		}
		return n, nil
	case traits.Lister:
		n.kind = listNode
		for i := value.Iterator(); i.HasNext() == types.True; {
			child, err := v.nodeOf(i.Next(), depth+1)
			if err != nil {
				return nil, err
			} else if !child.omitted {
				n.items = append(n.items, child)
			}
		}
		return n, nil
	}
	scalar, err := expand.Scalar(value)
	if err != nil {
		return nil, err
	}
	n, err = v.copyTo(v.at, cmp.Or(v.written[scalar], nodeOf(scalar, v.at, v.parser.Escape)), depth)
	if err == nil && (v.repeated[scalar] || strings.Contains(v.expression.Source, n.text)) {
		n.origin = v.at // it may only equal what was read
	}
	return n, err
}

// isDeferred reports whether a resolved value holds a secret or an output.
func (d *decoder) isDeferred(n *node) bool {
	return d.parser.IsDeferred(n.text) || slices.ContainsFunc(n.items, d.isDeferred) ||
		slices.ContainsFunc(n.entries, func(e entry) bool { return d.parser.IsDeferred(e.key) || d.isDeferred(e.value) })
}

// asCEL writes a resolved value as CEL.
func (d *decoder) asCEL(n *node) string {
	var parts []string
	for _, item := range n.items {
		parts = append(parts, d.asCEL(item))
	}
	for _, e := range n.entries {
		parts = append(parts, expand.AsCEL(d.parser.SplitDeferred(e.key))+": "+d.asCEL(e.value))
	}
	switch value := n.value.(type) {
	case string:
		return expand.AsCEL(d.parser.SplitDeferred(value))
	case float64:
		return "(" + strconv.FormatFloat(value, 'e', -1, 64) + ")"
	case int64:
		if value < 0 {
			return fmt.Sprintf("(%d)", value)
		}
	}
	switch {
	case n.kind == listNode:
		return "[" + strings.Join(parts, ", ") + "]"
	case n.kind == mapNode:
		return "{" + strings.Join(parts, ", ") + "}"
	case n.omitted:
		return string(expand.Omit)
	default:
		return expand.TextOf(n.value)
	}
}
