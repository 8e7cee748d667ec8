package config

import (
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/kdeploy/kdeploy/internal/sandbox"
	"github.com/kdeploy/kdeploy/internal/secretstore"
	"github.com/kdeploy/kdeploy/internal/text/expand"
	"github.com/kdeploy/kdeploy/internal/text/spell"
)

// decoder fills a Config from the files' nodes. It continues after a problem, so that all
// of them are reported together.
type decoder struct {
	config *Config
	found  *problems
	parser expand.Parser
	// scope has the names of what is being read.
	scope *scope
	// resolvedVars are in the order in which they were expanded.
	resolvedVars []*variable
	// documents are the files that yaml() has read, by path.
	documents map[string]*node
	expansion budget
	freeMaps  map[keyPath]*node // such as values, resolved
	// stores reads the secrets that cannot wait for the run. With allowsStandIns, one that is not read is no problem.
	stores         secretstore.Reader
	allowsStandIns bool
	// identityOnly is set for LoadIdentity.
	identityOnly bool
}

// reject reports a value that cannot be read.
func (d *decoder) reject(n *node, path keyPath, format string, args ...any) {
	d.found.unreadable[path] = true
	if n.kind == brokenNode || d.hasStandIn(n) {
		return
	}
	for _, like := range d.parser.Lookalikes(n.text) {
		if like.Advice != "" {
			format, args = "%s is not an expression; %s", []any{like.Written, like.Advice}
		}
	}
	d.found.addAt(n.at, path, format, args...)
}

// hasStandIn reports whether a part of the value is made up, and so is no mistake of the config's.
func (d *decoder) hasStandIn(n *node) bool {
	return (d.config.sandbox != nil || d.allowsStandIns) && len(sandbox.StandInsIn(n.text)) > 0
}

func (d *decoder) expect(n *node, kind nodeKind, path keyPath, wanted string) bool {
	if n.kind != kind && kind != scalarNode && d.parser.IsDeferred(n.text) {
		d.reject(n, path, "expected %s, but this depends on a secret or an output, which is not known before the run; move the expression to a key or an item inside it", wanted)
	} else if n.kind != kind {
		d.reject(n, path, "expected %s, found %s", wanted, n.describe())
	}
	return n.kind == kind
}

// decode reads a resolved node into the variable that target points at.
func (d *decoder) decode(n *node, path keyPath, target any) {
	switch target.(type) {
	case *bool, *int, *time.Duration, **time.Duration, *Wait, *Handover, *Transform:
		n = d.withSecrets(n, path)
	case *string:
		if !canWait(path) {
			n = d.withSecrets(n, path)
		}
	}
	if n.omitted {
		return
	}
	if d.found.positions[path] = n.at; d.hasStandIn(n) {
		d.found.unreadable[path] = true
	}
	switch target := target.(type) {
	case *string:
		if d.expect(n, scalarNode, path, "text") {
			*target = n.text
		}
		if n.origin.file != nil {
			d.found.positions[path+originSuffix] = n.origin
		}
	case *bool:
		*target = d.decodeBool(n, path, "true or false")
	case *int:
		*target = d.decodeCount(n, path)
	case *time.Duration:
		*target = d.decodeDuration(n, path)
	case **time.Duration:
		*target = d.decodeDurationOrZero(n, path)
	case *map[string]any:
		if d.expect(n, mapNode, path, "a map") {
			d.freeMaps[path] = d.resolveAll(n, path)
			*target = d.freeMaps[path].plain().(map[string]any)
		}
	case *map[string]string:
		*target = d.decodeTextMap(n, path)
	case *[]string:
		// One string is a list of one.
		if n.kind == scalarNode {
			n = &node{kind: listNode, at: n.at, items: []*node{n}}
		}
		d.decodeList(n, path, reflect.ValueOf(target).Elem())
	case *Wait:
		if n.kind == listNode {
			d.decode(n, path, &target.Conditions)
		} else {
			target.Skip = !d.decodeBool(n, path, "true, false or a list of conditions")
		}
	case *Handover:
		*target = d.decodeHandover(n, path)
	case *Transform:
		d.decodeTransform(n, path, target)
	default:
		d.decodeComposite(n, path, reflect.ValueOf(target).Elem())
	}
}

func (d *decoder) decodeComposite(n *node, path keyPath, target reflect.Value) {
	switch target.Kind() {
	case reflect.Pointer:
		target.Set(reflect.New(target.Type().Elem()))
		d.decode(n, path, target.Interface())
	case reflect.Slice:
		d.decodeList(n, path, target)
	case reflect.Map:
		d.decodeMap(n, path, target)
	default:
		d.decodeFields(n, path, target, keysOf(target.Type()))
	}
}

func (d *decoder) decodeList(n *node, path keyPath, target reflect.Value) {
	if !d.expect(n, listNode, path, "a list") {
		return
	}
	items := d.resolveList(n, path)
	target.Set(reflect.MakeSlice(target.Type(), len(items), len(items)))
	for i, item := range items {
		d.decode(item, path.index(i), target.Index(i).Addr().Interface())
	}
}

func (d *decoder) decodeMap(n *node, path keyPath, target reflect.Value) {
	if !d.expect(n, mapNode, path, "a map") {
		return
	}
	target.Set(reflect.MakeMap(target.Type()))
	for _, e := range d.resolveMap(n, path) {
		value := reflect.New(target.Type().Elem())
		d.decode(e.value, path.key(e.key), value.Interface())
		target.SetMapIndex(reflect.ValueOf(e.key), value.Elem())
	}
}

// decodeFields reads a map into a struct. Any key but the allowed ones is a problem.
func (d *decoder) decodeFields(n *node, path keyPath, target reflect.Value, allowed []string) {
	if !d.expect(n, mapNode, path, "a map with keys such as "+allowed[0]) {
		return
	}
	for _, e := range n.entries {
		if !slices.Contains(allowed, e.key) {
			d.unknownField(n, e, path, allowed)
			continue
		}
		at, field := path.key(e.key), fieldByKey(target, e.key)
		switch value := d.resolve(e.value, at); {
		case value.kind == nullNode, e.key == "enabled" && !d.isKnownAtLoad(value, at):
		case e.key == "valuesFiles":
			field.Set(reflect.ValueOf(d.decodeValuesFiles(value, at)))
		default:
			d.decode(value, at, field.Addr().Interface())
		}
	}
}

func (d *decoder) unknownField(n *node, e entry, path keyPath, allowed []string) {
	d.found.addAt(e.at, path, "unknown field %q; %s", e.key, spell.Suggest(e.key, allowed))
	// Do not also report the intended field as missing.
	if meant := spell.Closest(e.key, allowed); meant != "" && n.get(meant).kind == nullNode {
		d.found.unreadable[path.key(meant)] = true
	}
}

// boolean reads true or false, also from an expression, whose result may be text.
func (n *node) boolean() (value, ok bool) {
	if n.expanded && (n.text == "true" || n.text == "false") {
		return n.text == "true", true
	}
	value, ok = n.value.(bool)
	return value, ok
}

func (d *decoder) decodeBool(n *node, path keyPath, wanted string) bool {
	value, ok := n.boolean()
	if !ok {
		d.reject(n, path, "expected %s, found %s", wanted, n.describe())
	}
	return value
}

func (d *decoder) decodeCount(n *node, path keyPath) int {
	count, err := strconv.Atoi(n.text)
	if err != nil || count < 1 {
		d.reject(n, path, "expected a whole number of at least 1, found %s", n.describe())
	}
	return count
}

func (d *decoder) decodeDuration(n *node, path keyPath) time.Duration {
	duration, err := time.ParseDuration(n.text)
	if err != nil || duration <= 0 {
		d.reject(n, path, "expected a positive duration with a unit, such as 90s or 15m, found %s", n.describe())
	}
	return duration
}

func (d *decoder) decodeDurationOrZero(n *node, path keyPath) *time.Duration {
	duration, err := time.ParseDuration(n.text)
	if err != nil || duration < 0 {
		d.reject(n, path, "expected a duration with a unit, such as 30s, or 0s for none, found %s", n.describe())
	}
	return &duration
}

func (d *decoder) decodeTextMap(n *node, path keyPath) map[string]string {
	if !d.expect(n, mapNode, path, "a map") {
		return nil
	}
	texts, reported := map[string]string{}, len(d.found.list)
	entries := d.resolveMap(n, path)
	for _, e := range entries {
		at, value := path.key(e.key), e.value
		if !canWait(at) {
			value = d.withSecrets(value, at)
		}
		d.found.positions[at], texts[e.key] = e.at, value.text
		if _, isBool := value.value.(bool); isBool && !value.expanded {
			d.reject(value, at, "YAML reads %s as a boolean, but text belongs here; write %q in quotes", value.text, value.text)
		} else {
			d.expect(value, scalarNode, at, "text")
		}
	}
	if len(entries) < len(n.entries) && len(d.found.list) > reported {
		d.found.unreadable[path] = true
	}
	return texts
}

// keysOf lists the keys that a struct has in a file.
func keysOf(t reflect.Type) []string {
	var keys []string
	for field := range t.Fields() {
		if key := keyOf(field); key != "" && key != "-" {
			keys = append(keys, key)
		}
	}
	return keys
}

func keyOf(field reflect.StructField) string {
	key, _, _ := strings.Cut(field.Tag.Get("json"), ",")
	return key
}

func fieldByKey(v reflect.Value, key string) reflect.Value {
	for field, value := range v.Fields() {
		if keyOf(field) == key {
			return value
		}
	}
	return reflect.Value{}
}
