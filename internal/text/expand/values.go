package expand

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"
)

// Opaque is a value that an expression can pass on, and do nothing else with.
type Opaque struct {
	// Name is its type in a message.
	Name string
	// OnCompare, if set, is called when it is compared all the same.
	OnCompare func()
}

const omitName = "omit"

// Omitted returns the value of omit.
func Omitted() *Opaque { return &Opaque{Name: omitName} }

// IsOmitted reports whether a value is omit.
func IsOmitted(value ref.Val) bool { return value.Type().TypeName() == omitName }

// Equal implements ref.Val, as the methods below it do.
func (o *Opaque) Equal(other ref.Val) ref.Val {
	if o.OnCompare != nil {
		o.OnCompare()
	}
	return types.Bool(other.Type().TypeName() == o.Name)
}

func (o *Opaque) ConvertToNative(reflect.Type) (any, error) {
	return nil, errors.New(o.Name + " has no value")
}
func (o *Opaque) ConvertToType(ref.Type) ref.Val { return types.NewErr("%s has no value", o.Name) }
func (o *Opaque) Type() ref.Type                 { return types.NewOpaqueType(o.Name) }
func (o *Opaque) Value() any                     { return o }

// LazyMap makes its values when they are read.
type LazyMap struct {
	// Keys is nil for a map that cannot be listed, such as the environment.
	Keys func() []string
	// Lookup returns nil for a key that is missing.
	Lookup func(key string) ref.Val
	// OnList is called when a map without Keys is listed all the same.
	OnList func()
	// IsUnset, if set, tells the keys whose null stands for a removal. CEL does not see them, and a result that has the map keeps them.
	IsUnset func(key string) bool
}

// Unsets calls IsUnset, if the map is one that has it.
func Unsets(m traits.Mapper, key string) bool {
	lazy, isLazy := m.(*LazyMap)
	return isLazy && lazy.IsUnset != nil && lazy.IsUnset(key)
}

func (m *LazyMap) visibleKeys() []string {
	return slices.DeleteFunc(slices.Clone(m.keys()), func(key string) bool { return Unsets(m, key) })
}

func (m *LazyMap) keys() []string {
	if m.Keys == nil {
		m.OnList()
		return nil
	}
	return m.Keys()
}

func (m *LazyMap) loaded() traits.Mapper {
	entries := map[ref.Val]ref.Val{}
	for _, key := range m.visibleKeys() {
		entries[types.String(key)] = m.Lookup(key)
	}
	return types.NewRefValMap(types.DefaultTypeAdapter, entries)
}

// Find implements traits.Mapper, as the methods below it do.
func (m *LazyMap) Find(key ref.Val) (ref.Val, bool) {
	name, isScalar := key.ConvertToType(types.StringType).(types.String) // YAML's keys are all text here
	if !isScalar || Unsets(m, string(name)) {
		return nil, false
	}
	value := m.Lookup(string(name))
	return value, value != nil
}

func (m *LazyMap) Get(key ref.Val) ref.Val {
	if value, found := m.Find(key); found {
		return value
	}
	return types.NewErr("no such key: %v", key)
}

func (m *LazyMap) Contains(key ref.Val) ref.Val {
	value, found := m.Find(key)
	if found && types.IsError(value) {
		return value
	}
	return types.Bool(found)
}

func (m *LazyMap) Iterator() traits.Iterator {
	return types.NewStringList(types.DefaultTypeAdapter, slices.Sorted(slices.Values(m.visibleKeys()))).Iterator()
}

func (m *LazyMap) Size() ref.Val {
	if m.Keys == nil {
		return types.IntZero // asked for by the count of the cost
	}
	return types.Int(len(m.visibleKeys()))
}

func (m *LazyMap) ConvertToNative(t reflect.Type) (any, error) { return m.loaded().ConvertToNative(t) }
func (m *LazyMap) ConvertToType(t ref.Type) ref.Val            { return m.loaded().ConvertToType(t) }
func (m *LazyMap) Equal(other ref.Val) ref.Val                 { return m.loaded().Equal(other) }
func (m *LazyMap) Type() ref.Type                              { return types.MapType }
func (m *LazyMap) Value() any                                  { return m }

// KeysOf returns a map's keys as text: a LazyMap's in its own order, and another's sorted.
func KeysOf(m traits.Mapper) (keys []string, lookup func(string) ref.Val) {
	if lazy, isLazy := m.(*LazyMap); isLazy {
		return lazy.keys(), lazy.Lookup
	}
	byText := map[string]ref.Val{}
	for i := m.Iterator(); i.HasNext() == types.True; {
		key := i.Next()
		keys = append(keys, fmt.Sprint(key.Value()))
		if byText[keys[len(keys)-1]] = m.Get(key); !isScalar(key) {
			byText[keys[len(keys)-1]] = types.NewErr("a map's key has the type %s, and must be text", key.Type().TypeName())
		}
	}
	slices.Sort(keys)
	return slices.Compact(keys), func(key string) ref.Val { return byText[key] }
}

func isScalar(value ref.Val) bool {
	return slices.Contains([]ref.Type{types.StringType, types.IntType, types.UintType, types.BoolType}, value.Type())
}

// sortedMap is a map that a macro loops over.
type sortedMap struct{ traits.Mapper }

func sortKeys(value ref.Val) ref.Val {
	if m, isMap := value.(traits.Mapper); isMap {
		return sortedMap{m}
	}
	return value
}

func (m sortedMap) Iterator() traits.Iterator {
	var keys []ref.Val
	for i := m.Mapper.Iterator(); i.HasNext() == types.True; {
		keys = append(keys, i.Next())
	}
	slices.SortFunc(keys, func(a, b ref.Val) int { return strings.Compare(fmt.Sprint(a.Value()), fmt.Sprint(b.Value())) })
	return types.NewRefValList(types.DefaultTypeAdapter, keys).Iterator()
}

// merge puts one map over another, as Helm merges values files: maps by key at any depth, and anything else is replaced.
func merge(base, over ref.Val) ref.Val {
	lower, isMap := base.(traits.Mapper)
	upper, isMapToo := over.(traits.Mapper)
	switch {
	case over == types.NullValue || IsOmitted(over):
		return base
	case !isMap || !isMapToo:
		return types.NewErr("merge takes maps, and was given %s", over.Type().TypeName())
	}
	lowerKeys, inLower := KeysOf(lower)
	upperKeys, inUpper := KeysOf(upper)
	keys := slices.Concat(lowerKeys, slices.DeleteFunc(slices.Clone(upperKeys), func(key string) bool { return slices.Contains(lowerKeys, key) }))
	isUnset := func(key string) bool {
		return Unsets(upper, key) || Unsets(lower, key) && !slices.Contains(upperKeys, key)
	}
	return &LazyMap{Keys: func() []string { return keys }, IsUnset: isUnset, Lookup: func(key string) ref.Val {
		value := inUpper(key)
		if value == nil || IsOmitted(value) && slices.Contains(lowerKeys, key) {
			return inLower(key)
		}
		if _, isMap := value.(traits.Mapper); isMap {
			if under, isMapToo := inLower(key).(traits.Mapper); isMapToo {
				return merge(under, value)
			}
		}
		return value
	}}
}

// Scalar returns a value that is no list or map as JSON has it. A quantity, a duration, a URL and the like are text.
func Scalar(value ref.Val) (any, error) {
	switch v := value.(type) {
	case *types.Err:
		return nil, v.Unwrap()
	case types.Null:
		return nil, nil
	case types.Bool, types.Int, types.String:
		return v.Value(), nil
	case types.Uint:
		return Scalar(v.ConvertToType(types.IntType))
	case types.Double:
		if math.IsInf(float64(v), 0) || math.IsNaN(float64(v)) {
			return nil, errors.New("the result is not a finite number")
		}
		return float64(v), nil
	case types.Bytes:
		if !utf8.Valid(v) {
			return nil, errors.New("the result is bytes that are no text; put it in base64.encode()")
		}
		return string(v), nil
	case types.Timestamp:
		return Scalar(v.ConvertToType(types.StringType))
	case *types.Optional:
		return nil, errors.New("the result is optional; add .orValue(DEFAULT), or .orValue(omit)")
	}
	if printable, ok := value.Value().(fmt.Stringer); ok && value.Type() != types.TypeType {
		return printable.String(), nil
	}
	return nil, fmt.Errorf("the result has the type %s, which YAML has no form for", value.Type().TypeName())
}

// Plain converts a value to JSON's types, and leaves out what is omitted.
func Plain(value ref.Val) (any, error) { return plain(value, new(int)) }

// plain counts what it makes, since a list can hold one large value many times at little cost.
func plain(value ref.Val, cost *int) (_ any, err error) {
	text, _ := value.(types.String)
	if *cost += 1 + len(text)/100; *cost > costLimit {
		return nil, ErrTooCostly
	}
	switch v := value.(type) {
	case traits.Mapper:
		fields := map[string]any{}
		keys, lookup := KeysOf(v)
		for _, key := range keys {
			if field := lookup(key); err == nil && !IsOmitted(field) {
				fields[key], err = plain(field, cost)
			}
		}
		return fields, err
	case traits.Lister:
		items := []any{}
		for i := v.Iterator(); err == nil && i.HasNext() == types.True; {
			if item := i.Next(); !IsOmitted(item) {
				items = append(items, nil)
				items[len(items)-1], err = plain(item, cost)
			}
		}
		return items, err
	default:
		return Scalar(value)
	}
}

func text(value ref.Val) ref.Val {
	converted, err := Plain(value)
	if err != nil {
		return types.WrapErr(err)
	}
	return types.String(TextOf(converted))
}

// TextOf is a value as an expression inside longer text gives it: text as it is, and anything else as JSON.
func TextOf(value any) string {
	if text, isText := value.(string); isText {
		return text
	}
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false) // escaping could change a secret into a form that is not masked
	_ = encoder.Encode(value)    // what has no JSON fails where it is used
	return strings.TrimSuffix(text.String(), "\n")
}
