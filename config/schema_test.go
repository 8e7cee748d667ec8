package config_test

import (
	"bytes"
	"os"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"sigs.k8s.io/yaml"

	"github.com/kdeploy/kdeploy/config"
)

func generatedSchema(t *testing.T) []byte {
	t.Helper()
	data, err := config.Schema()
	if err != nil {
		t.Fatal(err)
	}
	return data
}

// schemaCheck returns a function that validates a file against the schema, as an editor does.
func schemaCheck(t *testing.T) func(text string) error {
	t.Helper()
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(generatedSchema(t)))
	if err != nil {
		t.Fatal(err)
	}
	compiler := jsonschema.NewCompiler()
	if err := compiler.AddResource("cluster.schema.json", document); err != nil {
		t.Fatal(err)
	}
	schema := compiler.MustCompile("cluster.schema.json")
	return func(text string) error {
		var value any
		if err := yaml.Unmarshal([]byte(text), &value); err != nil {
			t.Fatal(err)
		}
		return schema.Validate(value)
	}
}

func TestPublishedSchemaIsCurrent(t *testing.T) {
	const path = "../docs/cluster.schema.json"
	if os.Getenv("UPDATE_SCHEMA") != "" {
		if err := os.WriteFile(path, generatedSchema(t), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if published, err := os.ReadFile(path); err != nil || !bytes.Equal(published, generatedSchema(t)) {
		t.Errorf("%s is stale (%v); run: UPDATE_SCHEMA=1 go test ./config", path, err)
	}
}

func TestSchemaAcceptsEveryForm(t *testing.T) {
	check := schemaCheck(t)
	for _, text := range []string{everyKey, `
x-defaults: {a: b}
name: app-${{ vars.stage }}
crds: {shards: "${{ env.SHARDS }}"}
wait: ${{ vars.wait }}
timeout: null
transforms: ["${{ vars.transform }}"]
sources:
  - {name: overlay, enabled: "${{ vars.on }}", values: "${{ vars.values }}", files: null, timeout: "${{ env.T }}m"}
`} {
		if err := check(text); err != nil {
			t.Errorf("%s\n%v", text, err)
		}
	}
}

func TestSchemaRejectsMistakesOfShape(t *testing.T) {
	check := schemaCheck(t)
	for _, m := range invalidConfigs() {
		if err := check(m.text()); m.inSchema != (err != nil) {
			t.Errorf("%s: got %v, want rejection: %v", m.line, err, m.inSchema)
		}
	}
}
