package validate

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"reflect"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/version"

	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/internal/object/fieldpath"
)

// knownAPI is the Kubernetes version of the k8s.io/api that is linked.
const knownAPI = "1.37"

const unknownField = "unknown field: a typo, or newer than the Kubernetes " + knownAPI + " API that kdeploy knows, " +
	"which only preview and up on a newer cluster can tell; correct or remove it"

// IsNewerAPI reports whether a server of that version can have fields that validation does not know.
func IsNewerAPI(serverVersion string) bool {
	parsed, err := version.ParseMajorMinor(serverVersion)
	return err == nil && parsed.GreaterThan(version.MustParseMajorMinor(knownAPI))
}

// typeChecker compares objects with Go types. Kubernetes' decoders stop at the
// first wrong type, and some quote the value; this reports all, and quotes none.
type typeChecker struct {
	fields         map[reflect.Type]map[string]reflect.Type
	qualifiedNames map[string]bool

	at         fieldpath.Path
	violations []violation
}

func newTypeChecker() *typeChecker {
	return &typeChecker{fields: map[reflect.Type]map[string]reflect.Type{}, qualifiedNames: map[string]bool{}}
}

func (c *typeChecker) check(value any, t reflect.Type, at fieldpath.Path) []violation {
	c.at, c.violations = append(c.at[:0], at...), nil
	c.value(value, t)
	return c.violations
}

func (c *typeChecker) value(value any, t reflect.Type) {
	if value == nil {
		return
	}
	switch t.Kind() {
	case reflect.Pointer:
		c.value(value, t.Elem())
	case reflect.Struct:
		if reflect.PointerTo(t).Implements(reflect.TypeFor[json.Unmarshaler]()) {
			c.unmarshaler(value, t)
		} else if fields, ok := expect[map[string]any](c, value); ok {
			c.structure(fields, t)
		}
	case reflect.Map:
		entries, _ := expect[map[string]any](c, value)
		for key, entry := range entries {
			c.descend(fieldpath.Step{Key: key}, entry, t.Elem())
		}
	case reflect.Slice:
		c.slice(value, t.Elem())
	case reflect.String:
		expect[string](c, value)
	case reflect.Bool:
		expect[bool](c, value)
	case reflect.Int32, reflect.Int64:
		c.integer(value, t)
	}
}

func (c *typeChecker) descend(step fieldpath.Step, value any, t reflect.Type) {
	c.at = append(c.at, step)
	c.value(value, t)
	c.at = c.at[:len(c.at)-1]
}

func (c *typeChecker) structure(fields map[string]any, t reflect.Type) {
	known := c.fieldsOf(t)
	for key, value := range fields {
		switch fieldType, ok := known[key]; {
		case value == nil, key == "status" && len(c.at) == 0:
		case ok:
			c.descend(fieldpath.Step{Key: key}, value, fieldType)
		default:
			c.failAt(c.at.Key(key), unknownField)
		}
	}
	if t == reflect.TypeFor[metav1.ObjectMeta]() {
		c.metadataSyntax(fields)
	}
}

func (c *typeChecker) fieldsOf(t reflect.Type) map[string]reflect.Type {
	if known, ok := c.fields[t]; ok {
		return known
	}
	known := map[string]reflect.Type{}
	for field := range t.Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if name == "" && field.Anonymous {
			maps.Copy(known, c.fieldsOf(field.Type))
		} else if name == "" {
			known[field.Name] = field.Type
		} else {
			known[name] = field.Type
		}
	}
	c.fields[t] = known
	return known
}

func (c *typeChecker) slice(value any, itemType reflect.Type) {
	if itemType.Kind() == reflect.Uint8 {
		text, _ := expect[string](c, value)
		if _, err := base64.StdEncoding.DecodeString(text); err != nil {
			c.failAt(c.at, "must be base64")
		}
		return
	}
	items, _ := expect[[]any](c, value)
	for i, item := range items {
		c.descend(fieldpath.Path{}.Item(item, i)[0], item, itemType)
	}
}

func (c *typeChecker) integer(value any, t reflect.Type) {
	var fits bool
	switch number := value.(type) {
	case int64:
		fits = !t.OverflowInt(number)
	case float64:
		fits = number == math.Trunc(number) && math.Abs(number) < 1<<63 && !t.OverflowInt(int64(number))
	default:
		c.failAt(c.at, "must be a whole number, not "+object.TypeName(value))
		return
	}
	if !fits {
		c.failAt(c.at, fmt.Sprintf("must be a whole number that fits in %d bits", t.Bits()))
	}
}

// unmarshaler checks a type that implements json.Unmarshaler, such as a Quantity.
func (c *typeChecker) unmarshaler(value any, t reflect.Type) {
	encoded, err := json.Marshal(value)
	if err == nil && json.Unmarshal(encoded, reflect.New(t).Interface()) == nil {
		return
	}
	switch t {
	case reflect.TypeFor[resource.Quantity]():
		c.failAt(c.at, "must be a quantity such as 500m, 0.5 or 2Gi")
	case reflect.TypeFor[intstr.IntOrString]():
		c.failAt(c.at, "must be a whole number or a string")
	case reflect.TypeFor[metav1.Time]():
		c.failAt(c.at, "must be a time such as 2030-01-31T12:00:00Z")
	default:
		c.failAt(c.at, "must be a valid "+t.Name())
	}
}

func (c *typeChecker) failAt(at fieldpath.Path, message string) {
	c.violations = append(c.violations, violation{at.String(), message})
}

func expect[T any](c *typeChecker, value any) (T, bool) {
	typed, ok := value.(T)
	if ok {
		return typed, true
	}
	message := fmt.Sprintf("must be %s, not %s", object.TypeName(typed), object.TypeName(value))
	switch value.(type) {
	case bool, int64, float64:
		if _, wantsString := any(typed).(string); wantsString {
			message += "; put it in quotes"
		}
	}
	c.failAt(c.at, message)
	return typed, false
}
