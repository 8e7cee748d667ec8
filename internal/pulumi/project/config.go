package project

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/common/resource/config"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/kdeploy/kdeploy/internal/redact"
)

// ciphertextKey is the only key of a map that Pulumi's settings take for an encrypted value.
const ciphertextKey = "secure"

// configWriter spells a source's config so that the program gets exactly those values.
type configWriter struct {
	*Stack
	mask    *redact.Mask
	encrypt func(plaintext string) (ciphertext string, _ error)
}

// layOver sets the source's config in a stack's own. A null unsets its key.
func (c configWriter) layOver(settings config.Map, source map[string]any) error {
	// The round trip gives JSON's types to the values of a Config that was built in code.
	var values map[string]any
	data, err := json.Marshal(source)
	if err == nil {
		err = utiljson.Unmarshal(data, &values)
	}
	if err != nil {
		return fmt.Errorf("config: %w", err)
	}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		qualified := name
		if !strings.Contains(name, ":") {
			qualified = c.project + ":" + name
		}
		key, err := config.ParseKey(qualified)
		if err == nil && values[name] == nil {
			delete(settings, key)
		} else if err == nil {
			settings[key], err = c.valueOf(key, values[name])
		}
		if err != nil {
			return fmt.Errorf("config %s: %w", name, err)
		}
	}
	return nil
}

// valueOf relies on this: a program gets every value as text, and a map or a list as its JSON.
func (c configWriter) valueOf(key config.Key, value any) (config.Value, error) {
	text, isSecret := textOf(value), c.mask.MayHold(value)
	switch value.(type) {
	case map[string]any, []any:
		// Only an object passes a type that Pulumi.yaml declares, so it stays one where it can.
		if c.fitsObject(value) {
			return c.objectOf(value)
		}
	default:
		if c.yamlWouldMisread(key, value) {
			quoted, _ := json.Marshal(text) // a string always encodes
			text = string(quoted)
		}
	}
	if !isSecret {
		return config.NewTypedValue(text, config.TypeString), nil
	}
	ciphertext, err := c.encrypt(text)
	return config.NewSecureValue(ciphertext), err
}

func textOf(value any) string {
	if text, isText := value.(string); isText {
		return text
	}
	data, _ := json.Marshal(value) // it was JSON before
	return string(data)
}

// fitsObject is false where Pulumi's objects would change or show a part: they can encrypt only strings, and no keys.
func (c configWriter) fitsObject(value any) bool {
	switch v := value.(type) {
	case map[string]any:
		if _, isText := v[ciphertextKey].(string); isText && len(v) == 1 {
			return false
		}
		for key, field := range v {
			if c.mask.Contains(key) || !c.fitsObject(field) {
				return false
			}
		}
	case []any:
		return !slices.ContainsFunc(v, func(item any) bool { return !c.fitsObject(item) })
	case int64, float64:
		return !c.mask.Contains(textOf(v))
	}
	return true
}

func (c configWriter) objectOf(value any) (config.Value, error) {
	var err error
	newValue := config.NewObjectValue
	var encrypted func(any) any
	encrypted = func(value any) any {
		switch v := value.(type) {
		case map[string]any:
			for key, field := range v {
				v[key] = encrypted(field)
			}
		case []any:
			for i, item := range v {
				v[i] = encrypted(item)
			}
		case string:
			if err == nil && c.mask.MayHold(v) {
				v, err = c.encrypt(v)
				newValue = config.NewSecureObjectValue
				return map[string]any{ciphertextKey: v}
			}
		}
		return value
	}
	text := textOf(encrypted(value))
	return newValue(text), err
}

// yamlWouldMisread reports whether text has to be quoted for Pulumi YAML. That takes whatever parses as a number,
// a boolean or JSON for one, even where the project declares a string.
func (c configWriter) yamlWouldMisread(key config.Key, value any) bool {
	if c.runtime != yamlRuntime || key.Namespace() != c.project {
		return false
	}
	text := textOf(value)
	guess, isGuessed := text, json.Valid([]byte(text))
	if number, err := strconv.ParseFloat(text, 64); err == nil {
		guess, isGuessed = fmt.Sprint(number), true
	} else if truth, err := strconv.ParseBool(text); err == nil {
		guess, isGuessed = fmt.Sprint(truth), true
	}
	declared := c.declared[key.Name()]
	if declared.Type != nil {
		return isGuessed && *declared.Type == "string"
	}
	if declared.Default != nil {
		_, wantsText := declared.Default.(string)
		return isGuessed && wantsText
	}
	// Without a declaration "3" may well be meant as a number, so only text that would change is quoted.
	_, isText := value.(string)
	return isText && guess != text
}
