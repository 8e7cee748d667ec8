package helmimport

import (
	"context"
	"encoding/base64"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	release "helm.sh/helm/v4/pkg/release/v1"

	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/internal/object/fieldpath"
	"github.com/kdeploy/kdeploy/internal/redact"
	"github.com/kdeploy/kdeploy/internal/release/helmstore"
	"github.com/kdeploy/kdeploy/internal/source/manifest"
	"github.com/kdeploy/kdeploy/internal/text/yamltext"
)

// Variable is one that the config needs, in place of a value.
type Variable struct {
	Name      string `json:"name"`
	Release   string `json:"release"`
	Namespace string `json:"namespace"`
	// Path is the value's in helm get values.
	Path string `json:"path"`
}

// minPartLength is that from which a value counts inside a longer one. Shorter ones turn up by chance.
const minPartLength = 6

var (
	// secretKey finds a value that the chart may have hashed.
	secretKey  = regexp.MustCompile(`(?i)(password|passphrase|token|apikey|secretkey|privatekey)$`)
	notInName  = regexp.MustCompile(`[^A-Z0-9]+`)
	action     = regexp.MustCompile(`(?s)\{\{.*?\}\}`)
	wordBorder = regexp.MustCompile(`([a-z0-9])([A-Z])`)
)

func escaped(text string) string { return strings.ReplaceAll(text, "${{", "$${{") }

func (im *importer) addValues(ctx context.Context, source string, r *release.Release) error {
	if len(r.Config) == 0 {
		return nil
	}
	isSecret, err := secretsOf(ctx, r)
	if err != nil {
		return err
	}
	values, before := any(r.Config), len(im.Variables)
	substituted := mapLeaves(nil, r.Config, func(at fieldpath.Path, value any) any {
		if !isSecret(at, value) {
			if text, isText := value.(string); isText {
				return escaped(text)
			}
			return value
		}
		name := notInName.ReplaceAllString(strings.ToUpper(wordBorder.ReplaceAllString(source+" "+strings.ReplaceAll(at.String(), "[name=", " "), "$1 $2")), "_")
		if name = strings.Trim(name, "_"); name[0] <= '9' {
			name = "_" + name
		}
		name = im.unique(name)
		im.Variables = append(im.Variables, Variable{name, r.Name, r.Namespace, at.String()})
		return "${{ secret." + name + " }}"
	})
	path := "values/" + source + ".yaml"
	fmt.Fprintf(&im.text, "%svaluesFiles: [%s]\n", inSource, path)
	if len(im.Variables) > before {
		values = substituted
		im.text.WriteString(inSource + "substitute: true\n")
	}
	data, err := object.YAMLSafeJSON(values.(map[string]any))
	if err == nil {
		im.Values[path], err = yamltext.FromJSON(data)
	}
	return err
}

func mapLeaves(at fieldpath.Path, value any, convert func(fieldpath.Path, any) any) any {
	switch value := value.(type) {
	case map[string]any:
		fields := map[string]any{}
		for _, key := range slices.Sorted(maps.Keys(value)) {
			fields[escaped(key)] = mapLeaves(at.Key(key), value[key], convert)
		}
		return fields
	case []any:
		items := make([]any, len(value))
		for i, item := range value {
			items[i] = mapLeaves(at.With(fieldpath.Step{Kind: fieldpath.Index, Index: i}), item, convert)
		}
		return items
	default:
		return convert(at, value)
	}
}

// secretsOf returns a test for the values that end up in the release's Secrets.
func secretsOf(ctx context.Context, r *release.Release) (func(fieldpath.Path, any) bool, error) {
	objects, err := helmstore.Objects(ctx, r)
	if err != nil {
		return nil, err
	}
	for _, hook := range r.Hooks {
		hooks, _ := manifest.DecodeTemplate(ctx, hook.Path, hook.Manifest, nil) // one without a name is no Secret that matters
		objects = append(objects, hooks...)
	}
	var names strings.Builder
	var whole []string
	for _, o := range objects {
		names.WriteString(o.GetName() + "\n" + o.GetNamespace() + "\n")
		whole = append(whole, object.SecretData(o.Unstructured)...)
	}
	all := &redact.Mask{}
	all.Add(whole...)
	return func(at fieldpath.Path, value any) bool {
		text, isText := value.(string)
		if number, isNumber := value.(float64); isNumber {
			text = strconv.FormatFloat(number, 'f', -1, 64)
		}
		switch key := at[len(at)-1].Key; {
		case strings.TrimSpace(text) == "":
			return false
		case secretKey.MatchString(key):
			return true
		case !isText || strings.Contains(names.String(), text):
			return !isText && len(text) >= minPartLength && slices.Contains(whole, text)
		case strings.Contains(text, "Secret") && all.Contains(text), isTemplateOf(text, whole):
			return true // a whole manifest, or a template
		}
		// The mask also finds a value that is quoted, indented or in base64. A value in base64 goes into the data as it is.
		one := &redact.Mask{}
		one.Add(text)
		return slices.ContainsFunc(whole, func(data string) bool {
			return one.Contains(data) || base64.StdEncoding.EncodeToString([]byte(data)) == text
		})
	}, nil
}

// isTemplateOf reports whether one of the data has all the words that stand between a template's actions.
func isTemplateOf(text string, data []string) bool {
	words := strings.Fields(action.ReplaceAllString(text, " "))
	return action.MatchString(text) && len(strings.Join(words, "")) >= minPartLength && slices.ContainsFunc(data, func(datum string) bool {
		return !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(datum, word) })
	})
}
