package config

import (
	"errors"
	"reflect"
	"slices"
	"strings"

	"github.com/kdeploy/kdeploy/internal/text/expand"
)

// ResolveOutputs returns a copy of the config that has only the named source, with the expressions for outputs
// replaced. Output is asked for each, by a name such as infra.roles.app, and also by the copy's Expand.
// The operations call this; a program that only runs them need not.
func (c *Config) ResolveOutputs(source string, output func(name string) (any, error)) (*Config, error) {
	r := c.newResolver(output)
	resolved := *c
	resolved.resolver, resolved.Sources, resolved.Transforms = r, nil, nil
	found := c.problemsAt()
	for path, given := range c.enabledSources {
		if given.Name != source {
			continue
		}
		found.sourceNames[path] = source
		s := resolveIn(r, found, path, given)
		if !s.IsStack() {
			resolved.Transforms = resolveIn(r, found, "transforms", c.Transforms)
		}
		if len(found.list) == 0 {
			s.check(found, path)
			checkTransforms(found, "transforms", resolved.Transforms)
		}
		resolved.Sources = []Source{s}
	}
	return &resolved, found.err(c.expandedSecrets().list())
}

// ResolveOutputsAt does the same for the value of a top-level key: cluster.kubeconfig, or outputs.NAME.
func (c *Config) ResolveOutputsAt(key string, output func(name string) (any, error)) (any, error) {
	value := any(c.Cluster.Kubeconfig)
	if name, isOutput := strings.CutPrefix(key, "outputs."); isOutput {
		value = c.Outputs[name]
	}
	found := c.problemsAt()
	value = resolveIn(c.newResolver(output), found, keyPath(key), value)
	return value, found.err(c.expandedSecrets().list())
}

// problemsAt returns no problems yet, with the positions that Load has noted.
func (c *Config) problemsAt() *problems {
	found := newProblems()
	found.positions = c.positions
	return found
}

// resolver replaces the expressions for outputs.
type resolver struct {
	sources []string
	output  func(name string) (any, error)
	secrets *secretSet
}

func (c *Config) newResolver(output func(name string) (any, error)) *resolver {
	return &resolver{c.sourceNames(), output, c.expandedSecrets()}
}

func resolveIn[T any](r *resolver, found *problems, path keyPath, value T) T {
	resolved, _ := rewrite(path, reflect.ValueOf(&value).Elem(), func(path keyPath, text string, anyType bool) any {
		value, err := r.resolve(text, anyType)
		if err != nil {
			found.add(path, "%w", err)
			return text
		}
		return value
	}).Interface().(T)
	return resolved
}

// value resolves a variable's value. Its user adds the place.
func (r *resolver) value(value any) (any, error) {
	found := newProblems()
	value = resolveIn(r, found, "", value)
	return value, found.err(nil)
}

// resolve keeps the type of an output that is the whole text, where any type will do.
func (r *resolver) resolve(text string, anyType bool) (any, error) {
	if ref, whole := expand.Whole(text, r.sources...); whole && anyType && ref.Scope == expand.Outputs {
		return r.output(ref.Name)
	}
	resolved, failures := expand.OutputText(text, r.text, r.sources)
	if r.secrets.has(text) {
		r.secrets.add(resolved)
	}
	var errs []error
	for _, failure := range failures {
		errs = append(errs, failure.Err)
	}
	return resolved, errors.Join(errs...)
}

func (r *resolver) text(ref expand.Ref) (string, error) {
	value, err := r.output(ref.Name)
	if err != nil {
		return "", err
	}
	return valueText(value)
}

// rewrite copies a value of the config, and passes each text that may hold an expression through edit.
// Edit must return a string unless anyType is set.
func rewrite(path keyPath, v reflect.Value, edit func(path keyPath, text string, anyType bool) any) reflect.Value {
	copied := reflect.New(v.Type()).Elem()
	copied.Set(v)
	switch kind := v.Kind(); {
	case kind == reflect.String && strings.Contains(v.String(), "${{"):
		copied.SetString(edit(path, v.String(), false).(string))
	case kind == reflect.Struct:
		if transform, ok := v.Interface().(Transform); ok {
			path = path.key(transform.Name)
		}
		for field, value := range copied.Fields() {
			if key := keyOf(field); key != "" && key != "-" {
				value.Set(rewrite(path.key(key), value, edit))
			}
		}
	case !slices.Contains([]reflect.Kind{reflect.Interface, reflect.Pointer, reflect.Slice, reflect.Map}, kind) || v.IsNil():
	case kind == reflect.Interface:
		text, isText := v.Interface().(string)
		if !isText || !strings.Contains(text, "${{") {
			copied.Set(rewrite(path, v.Elem(), edit))
		} else {
			edited := edit(path, text, true)
			copied.Set(reflect.ValueOf(&edited).Elem())
		}
	case kind == reflect.Pointer:
		copied.Set(rewrite(path, v.Elem(), edit).Addr())
	case kind == reflect.Slice:
		copied.Set(reflect.MakeSlice(v.Type(), v.Len(), v.Len()))
		for i := range v.Len() {
			copied.Index(i).Set(rewrite(path.index(i), v.Index(i), edit))
		}
	case kind == reflect.Map:
		copied.Set(reflect.MakeMap(v.Type()))
		for key, value := range v.Seq2() {
			copied.SetMapIndex(rewrite(path, key, edit), rewrite(path.key(key.String()), value, edit))
		}
	}
	return copied
}
