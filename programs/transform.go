package programs

import (
	"bytes"
	"context"
	"encoding/json"
	"slices"
	"unicode"

	"github.com/pulumi/pulumi/sdk/v3/go/common/resource/plugin"
	"github.com/pulumi/pulumi/sdk/v3/go/common/resource/sig"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kdeploy/kdeploy/internal/object"
)

// edit is what the resource transform does to one object.
type edit struct {
	// body replaces the inputs, where the component was given only the object's identity.
	body         map[string]any
	secret, keep bool
}

type edits map[object.ID]edit

func (all edits) transform(_ context.Context, args *pulumi.ResourceTransformArgs) *pulumi.ResourceTransformResult {
	text := func(fields pulumi.Map, key string) string {
		value, _ := fields[key].(pulumi.String)
		return string(value)
	}
	metadata, _ := args.Props["metadata"].(pulumi.Map)
	kind := schema.FromAPIVersionAndKind(text(args.Props, "apiVersion"), text(args.Props, "kind"))
	e, found := all[object.ID{Group: kind.Group, Kind: kind.Kind, Namespace: text(metadata, "namespace"), Name: text(metadata, "name")}]
	if !found {
		return nil
	}
	// The identity stays as the component registered it, and so in the clear.
	add := func(inputs pulumi.Map, fields map[string]any) {
		for key, value := range fields {
			if _, isIdentity := inputs[key]; !isIdentity && value != nil {
				inputs[key] = e.input(value)
			}
		}
	}
	bodyMetadata, _ := e.body["metadata"].(map[string]any)
	add(metadata, bodyMetadata)
	add(args.Props, e.body)
	args.Opts.RetainOnDelete = e.keep
	return &pulumi.ResourceTransformResult{Props: args.Props, Opts: args.Opts}
}

func (e edit) input(value any) pulumi.Input {
	if text, _ := json.Marshal(value); hasPulumiMarker(text) || hasLargeInteger(value) { // the whole object has been marshalled before
		value = string(text)
	}
	if e.secret {
		return pulumi.ToSecret(value)
	}
	return pulumi.Any(value)
}

// misreadByComponents reports whether a component would drop an object, change it or fail on it.
func misreadByComponents(u *unstructured.Unstructured, document []byte) bool {
	// They unpack anything with items as a list, and act on annotations such as depends-on and local-config.
	_, hasItems := u.Object["items"]
	annotated := bytes.Contains(document, []byte("config.kubernetes.io/")) || bytes.Contains(document, []byte("config.k8s.io/"))
	// Kustomize reads the JSON as YAML, which has merge keys and allows fewer characters.
	notYAML := bytes.Contains(document, []byte(`"\u003c\u003c":`)) || bytes.ContainsFunc(document, func(r rune) bool { return !unicode.IsPrint(r) })
	return hasItems || annotated || notYAML || hasPulumiMarker(document) || hasLargeInteger(u.Object)
}

// hasLargeInteger reports whether a value has an integer that the engine would round, since its numbers are floats.
func hasLargeInteger(value any) bool {
	const maxExact = 1 << 53
	switch value := value.(type) {
	case int64:
		return value > maxExact || value < -maxExact
	case []any:
		return slices.ContainsFunc(value, hasLargeInteger)
	case map[string]any:
		for _, field := range value {
			if hasLargeInteger(field) {
				return true
			}
		}
	}
	return false
}

// hasPulumiMarker reports whether JSON has the key that marks Pulumi's secrets and assets, or a string that
// stands for an unknown value. The engine cannot hold such data, except as text.
func hasPulumiMarker(document []byte) bool {
	return slices.ContainsFunc([]string{
		sig.Key, plugin.UnknownBoolValue, plugin.UnknownNumberValue, plugin.UnknownStringValue, plugin.UnknownArrayValue,
		plugin.UnknownAssetValue, plugin.UnknownArchiveValue, plugin.UnknownObjectValue,
	}, func(marker string) bool { return bytes.Contains(document, []byte(`"`+marker+`"`)) })
}
