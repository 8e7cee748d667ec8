package config_test

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/kdeploy/kdeploy/config"
)

var fenced = regexp.MustCompile("(?ms)^ *```ya?ml[^\n]*\n(.*?)^ *```")

func anyEnv() config.LoadOptions {
	return config.LoadOptions{LookupEnv: func(string) (string, bool) { return "dummy", true }}
}

func readFile(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func TestExampleConfigsLoad(t *testing.T) {
	check := schemaCheck(t)
	err := filepath.WalkDir("../examples", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.Name() != "cluster.yaml" {
			return err
		}
		environments, err := config.Environments(t.Context(), []string{path})
		if err != nil {
			return err
		}
		opts := anyEnv()
		for i := range max(1, len(environments)) {
			if environments != nil {
				opts.Environment = environments[i]
			}
			if _, err := config.Load(t.Context(), []string{path}, opts); err != nil {
				t.Error(err)
			}
		}
		if err := check(readFile(t, path)); err != nil {
			t.Errorf("%s: %v", path, err)
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}

// A fragment is not a whole config, so only the schema can check it.
func TestFragmentsInTheDocsFitTheSchema(t *testing.T) {
	check := schemaCheck(t)
	pages, _ := filepath.Glob("../docs/*.md")
	checked := 0
	for _, page := range pages {
		for _, block := range fenced.FindAllStringSubmatch(readFile(t, page), -1) {
			text := block[1]
			switch first, _, _ := strings.Cut(text, ":"); {
			case strings.Contains(text, "apiVersion:") || strings.HasPrefix(text, "# yaml-language-server") || strings.HasPrefix(text, "# kustomization.yaml"):
				continue
			case first == "- name":
				text = "sources:\n" + text
			case strings.HasPrefix(first, "- "):
				text = "transforms:\n" + text
			case first == "wait" || first == "auth":
				text = "sources:\n- name: app\n  " + strings.ReplaceAll(text, "\n", "\n  ")
			}
			if checked++; check(text) != nil {
				t.Errorf("%s: %v in:\n%s", page, check(text), text)
			}
		}
	}
	if checked == 0 {
		t.Error("found no fragment in the docs")
	}
}

func TestConfigsInTheDocsLoad(t *testing.T) {
	check := schemaCheck(t)
	fileExpression := regexp.MustCompile(`\$\{\{ *file\.(\S+) *\}\}`)
	pages, _ := filepath.Glob("../docs/*.md")
	topPages, _ := filepath.Glob("../*.md")
	checked := 0
	for _, page := range append(pages, topPages...) {
		for i, block := range fenced.FindAllStringSubmatch(readFile(t, page), -1) {
			text := block[1]
			if !strings.Contains(text, "apiVersion: "+config.APIVersion) {
				continue
			}
			checked++
			t.Run(fmt.Sprintf("%s block %d", filepath.Base(page), i+1), func(t *testing.T) {
				files := map[string]string{"cluster.yaml": text}
				for _, expression := range fileExpression.FindAllStringSubmatch(text, -1) {
					if filepath.IsLocal(expression[1]) {
						files[expression[1]] = "dummy"
					}
				}
				inFolder(t, files)
				if _, err := config.Load(t.Context(), nil, anyEnv()); err != nil {
					t.Error(err)
				}
				if err := check(text); err != nil {
					t.Error(err)
				}
			})
		}
	}
	if checked == 0 {
		t.Error("found no config in the docs")
	}
}
