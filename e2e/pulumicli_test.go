package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/kdeploy/kdeploy/internal/testing/localcluster"
)

// signatureKey marks a secret in a checkpoint.
const signatureKey = "4dabf18193072939515e22adb298388d"

// pulumiCLI reads a project's stacks as a user would.
type pulumiCLI struct {
	*project
	// run returns the standard output of a command that must succeed.
	run func(args ...string) string
}

// embeddedCLI is kdeploy pulumi.
func (p *project) embeddedCLI() pulumiCLI {
	return pulumiCLI{p, func(args ...string) string {
		p.t.Helper()
		return p.start(append([]string{"pulumi", "--"}, args...)...).exits(0).stdout.String()
	}}
}

// stockCLI is Pulumi's own program, with the project's environment.
func (p *project) stockCLI(backend string) pulumiCLI {
	tool, err := localcluster.Tool("pulumi")
	must(p.t, err)
	home := p.t.TempDir()
	return pulumiCLI{p, func(args ...string) string {
		p.t.Helper()
		cmd := p.command(tool, args...)
		// The CLI looks for the host of Pulumi YAML on PATH. The last PATH in an environment counts.
		var path string
		for _, pair := range cmd.Env {
			if folders, isPath := strings.CutPrefix(pair, "PATH="); isPath {
				path = folders + ":" + filepath.Dir(tool)
			}
		}
		cmd.Env = append(cmd.Env, "PATH="+path, "HOME="+home, "PULUMI_HOME="+home, "USER=test", "PULUMI_BACKEND_URL="+backend,
			"PULUMI_SKIP_UPDATE_CHECK=true", "PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION=true")
		var stderr strings.Builder
		cmd.Stderr = &stderr
		output, err := cmd.Output()
		if err != nil {
			p.t.Fatalf("pulumi %v: %v\n%s", args, err, &stderr)
		}
		return string(output)
	}}
}

func (c pulumiCLI) stack(verb, stack string, flags ...string) string {
	c.t.Helper()
	return c.run(append([]string{"stack", verb, "--stack", "organization/" + c.id + "/" + stack}, flags...)...)
}

func (c pulumiCLI) stackNames() (names []string) {
	c.t.Helper()
	var stacks []struct{ Name string }
	must(c.t, json.Unmarshal([]byte(c.run("stack", "ls", "--all", "--json")), &stacks))
	for _, stack := range stacks {
		names = append(names, strings.TrimPrefix(stack.Name, "organization/"+c.id+"/"))
	}
	slices.Sort(names)
	return names
}

// history describes a stack's updates, newest first, each like "succeeded same=2 update=1".
// The counts include the stack itself and its component.
func (c pulumiCLI) history(stack string) (lines []string) {
	c.t.Helper()
	var updates []struct {
		Result          string
		ResourceChanges map[string]int
	}
	must(c.t, json.Unmarshal([]byte(c.stack("history", stack, "--json", "--page-size", "100")), &updates))
	for _, update := range updates {
		line := update.Result
		for _, step := range slices.Sorted(maps.Keys(update.ResourceChanges)) {
			line += fmt.Sprintf(" %s=%d", step, update.ResourceChanges[step])
		}
		lines = append(lines, line)
	}
	return lines
}

// stackResource is a resource in the output of stack export.
type stackResource struct {
	URN            string         `json:"urn"`
	Type           string         `json:"type"`
	Parent         string         `json:"parent"`
	Inputs         map[string]any `json:"inputs"`
	RetainOnDelete bool           `json:"retainOnDelete"`
}

// name is like ConfigMap/a. A CRD has only its name.
func (r stackResource) name() string {
	if name, isCRD := r.Inputs["name"].(string); isCRD {
		return name
	}
	return kindAndName(r.Inputs)
}

func kindAndName(object map[string]any) string {
	u := unstructured.Unstructured{Object: object}
	return u.GetKind() + "/" + u.GetName()
}

// members exports a stack with its secrets decrypted, and returns the resources that stand for objects.
func (c pulumiCLI) members(stack string) (members []stackResource) {
	c.t.Helper()
	var export struct {
		Deployment struct {
			Resources []stackResource `json:"resources"`
		} `json:"deployment"`
	}
	must(c.t, utiljson.Unmarshal([]byte(c.stack("export", stack, "--show-secrets")), &export))
	for _, r := range export.Deployment.Resources {
		if r.Inputs["kind"] != nil || r.Inputs["digest"] != nil {
			c.unwrapSecrets(r.Inputs)
			members = append(members, r)
		}
	}
	return members
}

func (c pulumiCLI) unwrapSecrets(value any) any {
	switch value := value.(type) {
	case map[string]any:
		if plaintext, ok := value["plaintext"].(string); ok && value[signatureKey] != nil {
			var unwrapped any
			must(c.t, utiljson.Unmarshal([]byte(plaintext), &unwrapped))
			return c.unwrapSecrets(unwrapped)
		}
		for key, field := range value {
			value[key] = c.unwrapSecrets(field)
		}
	case []any:
		for i, item := range value {
			value[i] = c.unwrapSecrets(item)
		}
	}
	return value
}

// listing describes all stacks, like "src-a: ConfigMap/a ConfigMap/b; src-b: Secret/c".
func (c pulumiCLI) listing() string {
	c.t.Helper()
	var stacks []string
	for _, stack := range c.stackNames() {
		words := []string{stack + ":"}
		for _, r := range c.members(stack) {
			words = append(words, strings.ReplaceAll(r.name(), c.id, "ID"))
		}
		slices.Sort(words[1:])
		stacks = append(stacks, strings.Join(words, " "))
	}
	return strings.Join(stacks, "; ")
}

// rendered returns what kdeploy render prints, by kind and name, with the owner label that up adds.
func (p *project) rendered() map[string]map[string]any {
	p.t.Helper()
	objects := map[string]map[string]any{}
	documents := yaml.NewYAMLToJSONDecoder(strings.NewReader(p.start("render", "--show-secrets").exits(0).stdout.String()))
	for {
		var u unstructured.Unstructured
		var document json.RawMessage
		err := documents.Decode(&document)
		if errors.Is(err, io.EOF) {
			return objects
		}
		must(p.t, err)
		must(p.t, utiljson.Unmarshal(document, &u.Object))
		must(p.t, unstructured.SetNestedField(u.Object, p.id, "metadata", "labels", "kdeploy.io/deployment"))
		objects[kindAndName(u.Object)] = u.Object
	}
}

func (p *project) asJSON(value any) string {
	p.t.Helper()
	text, err := json.Marshal(value)
	must(p.t, err)
	return string(text)
}

// upWithoutRebuild runs an up that must succeed and find every checkpoint usable.
func (p *project) upWithoutRebuild() *process {
	p.t.Helper()
	run := p.start("up").exits(0)
	if strings.Contains(run.output(), "was rebuilt") {
		p.t.Fatalf("up could not use a checkpoint:\n%s", run.output())
	}
	return run
}

// crdOf defines a kind in the project's own API group, with any fields.
func crdOf(kind, scope string) string {
	return fmt.Sprintf(`---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: '%[1]ss.${ID}.example.com'}
spec:
  group: ${ID}.example.com
  scope: %[3]s
  names: {kind: %[2]s, plural: %[1]ss}
  versions:
    - {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
`, strings.ToLower(kind), kind, scope)
}

// customResource is an object of a kind from crdOf. fields are entries of a YAML flow map.
func customResource(kind, name, fields string) string {
	return fmt.Sprintf("---\n{apiVersion: '${ID}.example.com/v1', kind: %s, metadata: {name: %s}, %s}\n", kind, name, fields)
}

const chartYAML = "{apiVersion: v2, name: app, version: 1.0.0}"
