package render

import (
	"fmt"
	"testing"

	"github.com/kdeploy/kdeploy/config"
	"github.com/kdeploy/kdeploy/internal/testing/testserver"
)

func TestTheLastOfTwoEqualKeysInAValuesFileWins(t *testing.T) {
	for _, text := range []string{"image:\n  name: a\nimage:\n  tag: b\n", `{"image": {"name": "a"}, "image": {"tag": "b"}}`} {
		values, _, err := loadValues(t.Context(), newEnv(t, tree{"values.yaml": text}), config.Source{ValuesFiles: []string{"values.yaml"}})
		ok(t, err)
		equal(t, fmt.Sprint(values), "map[image:map[tag:b]]")
	}
}

func TestADependencysIndexCanPointToARegistry(t *testing.T) {
	url := testserver.NewRegistry(t, testserver.Login{}).PushChart(t, testserver.WriteFiles(t, t.TempDir(), tree{
		"Chart.yaml": "{apiVersion: v2, name: db, version: 1.2.0}", "templates/a.yaml": configMap("db"),
	}))
	repo := testserver.NewFiles(t, testserver.WriteFiles(t, t.TempDir(), tree{"index.yaml": "entries: {db: [{version: 1.2.0, urls: ['" + url + ":1.2.0']}]}"}), testserver.Login{})
	env := newEnv(t, tree{"Chart.yaml": "{apiVersion: v2, name: web, version: 1.0.0, dependencies: [{name: db, version: 1.x, repository: '" + repo.URL + "'}]}"})
	chart, err := LoadChart(t.Context(), env, config.Source{Name: "web", Chart: ".", Auth: config.Auth{PlainHTTP: true}})
	ok(t, err)
	out, err := chart.Render(t.Context(), env, nil, false)
	ok(t, err)
	equal(t, names(out.Objects), "db")
}
