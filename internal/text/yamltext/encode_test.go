package yamltext_test

import (
	"encoding/json"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/kdeploy/kdeploy/internal/text/yamltext"
)

func TestAMergeKeyIsWrittenInQuotes(t *testing.T) {
	data, err := json.Marshal(map[string]any{"<<": map[string]any{"a": []any{"<<", "<<"}}, "b": `{"<<": 1} "<<`, "c": "x\n<<: *y\n"})
	if err != nil {
		t.Fatal(err)
	}
	const want = "\"<<\":\n  a:\n  - \"<<\"\n  - \"<<\"\nb: '{\"<<\": 1} \"<<'\nc: |\n  x\n  <<: *y\n"
	text, err := yamltext.FromJSON(data)
	if err != nil || string(text) != want {
		t.Errorf("got %v\n%s", err, text)
	}
	if back, err := yaml.YAMLToJSON(text); err != nil || string(back) != string(data) {
		t.Errorf("it reads back as %s, %v", back, err)
	}
}
