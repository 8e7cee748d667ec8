package chartkeys

import (
	"maps"
	"slices"
	"strconv"
	"strings"
)

// anyKey stands for a top-level key that a template computes, or for any index of a list.
const anyKey = "\x00"

// call returns what a template function may return. One that is not listed here uses all of its arguments.
func (r *templateReader) call(function string, args []operand) operand {
	if len(args) == 0 {
		return computed()
	}
	first, last := args[0], args[len(args)-1]
	switch function {
	case "and", "or", "default", "coalesce", "required", "deepCopy", "mustDeepCopy",
		"merge", "mustMerge", "mergeOverwrite", "mustMergeOverwrite", "toYaml", "fromYaml", "toJson", "fromJson":
		return anyOf(args...)
	case "ternary":
		return anyOf(args[:min(2, len(args))]...)
	case "not", "empty", "len", "eq", "ne", "kindIs", "kindOf", "typeIs", "typeOf":
		return computed()
	case "omit", "unset":
		return first
	case "set":
		r.useWhole(last)
		return first
	case "hasKey":
		r.index(first, last)
		return computed()
	case "index", "get":
		return r.index(first, args[1:]...)
	case "dig":
		fallback := max(0, len(args)-2)
		return anyOf(r.index(last, args[:fallback]...), args[fallback])
	case "pluck":
		return unordered(r.index(anyOf(args[1:]...), first))
	case "concat", "reverse", "compact", "uniq":
		return unordered(r.items(anyOf(args...)))
	case "first", "last":
		return r.items(first)
	case "list", "tuple":
		return list(args...)
	case "dict":
		return r.dict(args)
	case "include":
		if first.isLiteral() {
			for _, name := range first {
				r.include(name.text, last)
			}
			return computed()
		}
	case "splitList":
		// Charts look a value up by a path such as "auth.password", one key at a time.
		for _, t := range last {
			if t.kind == literalTerm && first.id() == literal(".").id() {
				r.field(valueAt(r.values), strings.Split(t.text, ".")...)
			}
		}
	}
	r.useWhole(args...)
	return computed()
}

func list(items ...operand) operand {
	fields := map[string]operand{}
	for i, item := range items {
		fields[strconv.Itoa(i)] = item
	}
	return dict(fields)
}

// unordered is a list whose items may be at any index.
func unordered(items operand) operand { return dict(map[string]operand{anyKey: items}) }

func (r *templateReader) dict(args []operand) operand {
	fields := map[string]operand{}
	for pair := range slices.Chunk(args, 2) {
		key, value := pair[0], pair[len(pair)-1]
		if !key.isLiteral() {
			r.useWhole(value)
			continue
		}
		for _, t := range key {
			fields[t.text] = value
		}
	}
	return dict(fields)
}

// field notes that a template names these keys, one below the other.
func (r *templateReader) field(of operand, keys ...string) operand {
	for _, key := range keys {
		var found []operand
		for _, t := range of {
			switch {
			case key == "AsMap":
				found = append(found, operand{t})
			case t.kind == dictTerm:
				found = append(found, t.fields[key], t.fields[anyKey])
			case key == "Values": // of a context that could not be followed
				found = append(found, valueAt(r.values))
			case t.kind == valueTerm:
				for _, path := range r.expand(t.path.with(key)) {
					r.keys.add(path)
				}
				found = append(found, valueAt(t.path.with(key)))
			default:
				found = append(found, computed())
			}
		}
		if of = anyOf(found...); len(of) == 0 {
			of = computed()
		}
	}
	return of
}

func (r *templateReader) index(of operand, keys ...operand) operand {
	for _, key := range keys {
		var found []operand
		for _, t := range key {
			if t.kind == literalTerm {
				found = append(found, r.field(of, t.text))
			} else {
				found = append(found, r.items(of))
			}
		}
		of = anyOf(found...)
	}
	return of
}

// items returns what a map or a list holds under any key.
func (r *templateReader) items(of operand) operand {
	var found []operand
	for _, t := range of {
		switch {
		case t.kind == dictTerm:
			for _, key := range slices.Sorted(maps.Keys(t.fields)) {
				found = append(found, t.fields[key])
			}
		case t.kind == valueTerm && r.keys.isChartAt(t.path):
			found = append(found, valueAt(t.path.with(anyKey)))
		default:
			r.useWhole(operand{t})
			found = append(found, computed())
		}
	}
	return anyOf(found...)
}

// useWhole notes that every key in the operands may be used.
func (r *templateReader) useWhole(operands ...operand) {
	for _, t := range slices.Concat(operands...) {
		for _, field := range t.fields {
			r.useWhole(field)
		}
		// Any top-level key is as good as all of the values.
		if t.kind == valueTerm && len(t.path) > 0 && t.path[len(t.path)-1] != anyKey {
			for _, path := range r.expand(t.path) {
				r.keys.addFreeForm(path)
			}
		}
	}
}

// expand replaces anyKey with each known map of that chart.
func (r *templateReader) expand(path Path) (paths []Path) {
	i := slices.Index(path, anyKey)
	if i < 0 {
		return []Path{path}
	}
	for key, child := range r.keys.find(path[:i]).children {
		if len(child.children) > 0 {
			paths = append(paths, path[:i].with(key).with(path[i+1:]...))
		}
	}
	return paths
}
