package config_test

import (
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/kdeploy/kdeploy/config"
)

func TestRealChartsValuesReadInlineAsHelmReadsThem(t *testing.T) {
	corpus := os.Getenv("KDEPLOY_CORPUS")
	if corpus == "" {
		t.Skip("KDEPLOY_CORPUS is not set")
	}
	checked := 0
	err := filepath.WalkDir(corpus, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.Name() != "values.yaml" {
			return err
		}
		checked++
		t.Run(strings.TrimPrefix(path, corpus), func(t *testing.T) {
			text := strings.Replace(readFile(t, path), "\n---\n", "\n", 1)
			var got, want map[string]any
			if err := yaml.Unmarshal([]byte(text), &want); err != nil {
				t.Fatal(err)
			}
			inline := header + "sources:\n- name: app\n  chart: ./app\n  values:" + strings.ReplaceAll("\n"+text, "\n", "\n    ")
			data, err := json.Marshal(mustLoad(t, config.LoadOptions{}, inline).Sources[0].Values)
			if err != nil {
				t.Fatal(err)
			}
			if err := json.Unmarshal(data, &got); err != nil {
				t.Fatal(err)
			}
			wantEqual(t, got, want)
		})
		return nil
	})
	if err != nil || checked == 0 {
		t.Fatalf("read %d values files: %v", checked, err)
	}
}
