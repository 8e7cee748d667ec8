package config

import (
	"fmt"
	"maps"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"time"

	"go.yaml.in/yaml/v4"

	"github.com/kdeploy/kdeploy/internal/redact"
	"github.com/kdeploy/kdeploy/internal/text/expand"
)

// YAML returns the config as a file would say it, with its paths relative to Dir. An expression for a
// secret or an output is written as it is, and a secret that Load has read is masked, as are a kubeconfig and a URL's login.
func (c *Config) YAML() ([]byte, error) {
	p := printer{dir: c.Dir, mask: &redact.Mask{}}
	p.mask.Add(c.Secrets()...)
	if expand.Whole(c.Parser().SplitDeferred(c.Cluster.Kubeconfig)) == nil {
		p.mask.Add(c.Cluster.Kubeconfig)
	}
	return yaml.Dump(p.node("", reflect.ValueOf(c)), yaml.WithIndent(2), yaml.WithLineWidth(-1))
}

// login matches what precedes the host of an http(s) or OCI URL. A token may stand there without a user.
var login = regexp.MustCompile(`((?:https?|oci)://)[^/@\s]+@`)

type printer struct {
	dir  string
	mask *redact.Mask
}

func (p printer) node(path keyPath, v reflect.Value) *yaml.Node {
	switch value := v.Interface().(type) {
	case nil:
		return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!null", Value: "null"}
	case string:
		return p.text(path, value)
	case time.Duration:
		return p.text(path, value.String())
	case Handover:
		return &yaml.Node{Kind: yaml.ScalarNode, Value: string(value)}
	case SecretSource:
		if value.Address != "" {
			return p.text(path, value.Address)
		}
	case Wait:
		if len(value.Conditions) == 0 {
			return p.node(path, reflect.ValueOf(!value.Skip))
		}
		return p.node(path, reflect.ValueOf(value.Conditions))
	case Transform:
		name, options := p.text(path, value.Name), value
		if options.Name = ""; reflect.ValueOf(options).IsZero() {
			return name
		}
		return &yaml.Node{Kind: yaml.MappingNode, Content: []*yaml.Node{name, p.fields(path, reflect.ValueOf(options))}}
	}
	switch v.Kind() {
	case reflect.Pointer, reflect.Interface:
		return p.node(path, v.Elem())
	case reflect.Struct:
		return p.fields(path, v)
	case reflect.Slice:
		list := &yaml.Node{Kind: yaml.SequenceNode}
		for i := range v.Len() {
			list.Content = append(list.Content, p.node(path.index(i), v.Index(i)))
		}
		return list
	case reflect.Map:
		values := map[string]reflect.Value{}
		for key, value := range v.Seq2() {
			values[key.String()] = value
		}
		all := &yaml.Node{Kind: yaml.MappingNode}
		for _, key := range slices.Sorted(maps.Keys(values)) {
			all.Content = append(all.Content, p.text("", key), p.node(path.key(key), values[key]))
		}
		return all
	default:
		return &yaml.Node{Kind: yaml.ScalarNode, Value: fmt.Sprint(v.Interface())}
	}
}

// fields leaves out those that have their default.
func (p printer) fields(path keyPath, v reflect.Value) *yaml.Node {
	all := &yaml.Node{Kind: yaml.MappingNode}
	for field, value := range v.Fields() {
		isEmpty := value.IsZero() || (value.Kind() == reflect.Map || value.Kind() == reflect.Slice) && value.Len() == 0
		if key := keyOf(field); key != "" && key != "-" && !isEmpty {
			all.Content = append(all.Content, p.text("", key), p.node(path.key(key), value))
		}
	}
	return all
}

func (p printer) text(path keyPath, text string) *yaml.Node {
	if key := sourceKeyOf(path); isAddress(path) || key == "pulumi" {
		if file := ParseValuesFile(text); file.Path != text {
			return p.fields(path, reflect.ValueOf(writtenValuesFile{Path: file.Path, At: file.At, Optional: file.Optional}))
		}
		text = login.ReplaceAllString(text, "${1}"+redact.Placeholder+"@")
		if rel, err := filepath.Rel(p.dir, text); err == nil && filepath.IsAbs(text) && filepath.IsLocal(rel) {
			text = "./" + rel
		}
	}
	n := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: p.mask.Text(text)}
	if _, isBool := scalarValue(n).(bool); isBool {
		n.Style = yaml.DoubleQuotedStyle // such as "on"
	}
	return n
}
