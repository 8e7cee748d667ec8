package helmimport

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/kdeploy/kdeploy/config"
	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/internal/object/fieldpath"
	"github.com/kdeploy/kdeploy/internal/release/helmstore"
	"github.com/kdeploy/kdeploy/internal/text/yamltext"
)

// source is what the config gets for one release.
type source struct {
	name       string
	release    *helmstore.Release
	secrets    *secretFinder
	chart      chartLocation
	values     map[string]any
	transforms []config.Transform
	// added are the objects that a post-renderer has added. They go into a source of their own, named addedName.
	added     []*object.Object
	addedName string
}

// Variable is one that the config needs in place of a secret. See stacks.ImportedVariable.
type Variable struct {
	Name, Release, Namespace, Command, Object, Path string
}

// sourceText is a source as it is written.
type sourceText struct {
	// entries are items of the config's sources, without indentation.
	entries []string
	// files are by their paths from the config.
	files     map[string][]byte
	variables []Variable
	// secrets holds the variables' values by their names.
	secrets map[string]string
	// variableNames are all that are taken, also by other sources.
	variableNames names

	source *source
	// marker encloses a variable's name until its document is encoded, since YAML may break a long line inside an expression.
	marker string
}

// text returns the source's entries and files. Taken are the names of other sources' variables.
func (s *source) text(taken names) (*sourceText, error) {
	t := &sourceText{source: s, files: map[string][]byte{}, secrets: map[string]string{}, variableNames: maps.Clone(taken), marker: "x" + rand.Text()}
	if err := t.addChartEntry(); err != nil {
		return nil, err
	}
	if len(s.added) == 0 {
		return t, nil
	}
	return t, t.addFilesEntry()
}

func (t *sourceText) addChartEntry() error {
	s := t.source
	entry := "- " + line("name", s.name)
	if s.name != s.release.Name {
		entry += "  " + line("release", s.release.Name)
	}
	entry += "  " + line("namespace", s.release.Namespace) + "  " + line("chart", s.chart.chart)
	if s.chart.isUnknown {
		entry += "  repo: \"\" # Helm does not record this. Fill it in, or make chart an oci:// URL or a path.\n"
	} else if s.chart.repo != "" {
		entry += "  " + line("repo", s.chart.repo)
	}
	if s.chart.version != "" {
		entry += "  " + line("version", s.chart.version)
	}
	if len(s.values) > 0 {
		path := "values/" + s.name + ".yaml"
		substitute, err := t.addFile(path, []map[string]any{s.values}, []object.ID{{}})
		if err != nil {
			return err
		}
		entry += "  valuesFiles: [" + path + "]\n" + substitute
	}
	if len(s.transforms) > 0 {
		entry += "  transforms: # These give what Helm has deployed, where the chart prints something else.\n"
	}
	for _, transform := range s.transforms {
		text, err := t.transformText(transform)
		if err != nil {
			return err
		}
		entry += "    - " + strings.TrimPrefix(indent(text, "      "), "      ")
	}
	t.entries = append(t.entries, entry)
	return nil
}

func (t *sourceText) addFilesEntry() error {
	s := t.source
	var documents []map[string]any
	var ids []object.ID
	for _, o := range s.added {
		documents, ids = append(documents, o.Object), append(ids, o.ID())
	}
	path := "manifests/" + s.addedName + ".yaml"
	substitute, err := t.addFile(path, documents, ids)
	t.entries = append(t.entries, "- "+line("name", s.addedName)+"  "+line("namespace", s.release.Namespace)+
		"  files: "+path+" # Helm has deployed these with "+s.name+", and the chart does not print them.\n"+substitute)
	return err
}

// addFile returns the source's line for substitute, if the file needs it. Ids name the documents; that of the values is the zero ID.
func (t *sourceText) addFile(path string, documents []map[string]any, ids []object.ID) (substitute string, _ error) {
	before := len(t.variables)
	substituted := make([]map[string]any, len(documents))
	for i, document := range documents {
		substituted[i] = t.withVariables(document, ids[i])
	}
	if len(t.variables) > before {
		documents, substitute = substituted, "  substitute: true\n"
	}
	texts := make([]string, len(documents))
	for i, document := range documents {
		var err error
		if texts[i], err = t.encode(document); err != nil {
			return "", err
		}
	}
	t.files[path] = []byte(strings.Join(texts, "---\n"))
	return substitute, nil
}

func (t *sourceText) transformText(transform config.Transform) (string, error) {
	var written map[string]any
	data, err := json.Marshal(transform)
	if err == nil {
		err = utiljson.Unmarshal(data, &written)
	}
	if err != nil {
		return "", err
	}
	delete(written, "name")
	options, _ := mapLeaves(nil, "", written, func(_ fieldpath.Path, _ string, value any) any { return escapedValue(value) }).(map[string]any)
	in := object.ID{Kind: cmp.Or(transform.Match.Kind, "*"), Name: cmp.Or(transform.Match.Name, "*")}
	if transform.Merge != nil {
		options["merge"] = t.withVariables(transform.Merge, in)
	} else if transform.Set != nil {
		// The labels and annotations transforms have the name of the field that they edit.
		fields := t.withVariables(map[string]any{"metadata": map[string]any{transform.Name: written["set"]}}, in)
		options["set"], _, _ = unstructured.NestedFieldNoCopy(fields, "metadata", transform.Name)
	}
	return t.encode(map[string]any{transform.Name: options})
}

// withVariables returns a document for a text that is expanded: with a variable for each secret, and with every ${{ escaped.
// In is the object that the document describes, or the zero ID for the values.
func (t *sourceText) withVariables(document map[string]any, in object.ID) map[string]any {
	r := t.source.release
	template := Variable{Release: r.Name, Namespace: r.Namespace, Command: "helm get values --all"}
	if in.Kind != "" {
		template.Command, template.Object = "helm get manifest", in.Kind+"/"+in.Name
	}
	template.Command += fmt.Sprintf(" --namespace %s --revision %d %s", r.StoredIn, r.Version, r.Name)
	substituted, _ := mapLeaves(nil, "", document, func(at fieldpath.Path, key string, value any) any {
		if !t.source.secrets.isSecretIn(in, at, key, value) {
			return escapedValue(value)
		}
		variable := template
		variable.Name, variable.Path = t.variableNames.take(variableName(t.source.name, in.Name, at.String())), at.String()
		t.variables, t.secrets[variable.Name] = append(t.variables, variable), textOf(value)
		return t.marker + variable.Name + t.marker
	}).(map[string]any)
	return substituted
}

func (t *sourceText) encode(document map[string]any) (string, error) {
	data, err := object.YAMLSafeJSON(document)
	if err == nil {
		data, err = yamltext.FromJSON(data)
	}
	return regexp.MustCompile(t.marker+`(\w+?)`+t.marker).ReplaceAllString(string(data), "$${{ secret.$1 }}"), err
}

// mapLeaves copies a value, and escapes its keys. Convert also gets the key that says what a leaf is:
// that of its list for an item, and the name beside it for the value of a variable such as {name: TOKEN, value: x}.
func mapLeaves(at fieldpath.Path, key string, value any, convert func(at fieldpath.Path, key string, value any) any) any {
	switch value := value.(type) {
	case map[string]any:
		fields := map[string]any{}
		for _, key := range slices.Sorted(maps.Keys(value)) {
			meaning := key
			if name, isNamed := value["name"].(string); isNamed && key == "value" {
				meaning = name
			}
			fields[escaped(key)] = mapLeaves(at.Key(key), meaning, value[key], convert)
		}
		return fields
	case []any:
		items := make([]any, len(value))
		for i, item := range value {
			items[i] = mapLeaves(at.Item(item, i), strings.TrimSuffix(key, "s"), item, convert)
		}
		return items
	default:
		return convert(at, key, value)
	}
}

func variableName(parts ...string) string {
	name := strings.ToUpper(strings.Join(wordsOf(strings.ReplaceAll(strings.Join(parts, " "), "[name=", " ")), "_"))
	if name[0] <= '9' {
		return "_" + name
	}
	return name
}

func escaped(text string) string { return strings.ReplaceAll(text, "${{", "$${{") }

func escapedValue(value any) any {
	if text, isText := value.(string); isText {
		return escaped(text)
	}
	return value
}

// line quotes the value where YAML needs that, and keeps it from being an expression.
func line(key, value string) string {
	data, _ := json.Marshal(escaped(value)) // text always has JSON
	if plain, err := yamltext.FromJSON(data); err == nil && strings.Count(string(plain), "\n") == 1 {
		return key + ": " + string(plain)
	}
	return key + ": " + strconv.Quote(escaped(value)) + "\n"
}

// indent leaves empty lines empty.
func indent(text, prefix string) string {
	var indented strings.Builder
	for line := range strings.Lines(text) {
		if line != "\n" {
			indented.WriteString(prefix)
		}
		indented.WriteString(line)
	}
	return indented.String()
}
