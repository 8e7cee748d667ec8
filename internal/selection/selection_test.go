package selection

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kdeploy/kdeploy/config"
)

func TestNames(t *testing.T) {
	app := map[string]string{"tier": "app"}
	cfg := &config.Config{Sources: []config.Source{
		{Name: "db", Labels: map[string]string{"tier": "data"}}, {Name: "t-a", Labels: app}, {Name: "t-b", Labels: app}, {Name: "plain"},
		{Name: "off", Labels: app, Enabled: new(false)},
	}}
	// t-gone is deployed, and has left the config.
	known := append(NamesOf(cfg.Sources), "db", "t-gone")
	prod := []config.Source{{Name: "alerts", Labels: map[string]string{"tier": "ops"}}}
	list := strings.Fields
	for _, c := range []struct {
		Selection
		want string
	}{
		{Selection{}, "all"},
		{Selection{Only: list("t-* db t-a")}, "db t-a t-b t-gone"},
		{Selection{Skip: list("db t-[ab]")}, "plain t-gone"},
		{Selection{Skip: list("t-gone")}, "db t-a t-b plain"},
		{Selection{Selector: "tier=app"}, "t-a t-b"},
		{Selection{Selector: "tier!=app"}, "db plain"},
		{Selection{Selector: "tier in (app, data)", Only: list("t-*"), Skip: list("t-b")}, "t-a"},

		{Selection{Only: list("db x-*")}, "--only x-*: there is no such source; choose from db, t-a, t-b, plain, t-gone"},
		{Selection{Only: list("off")}, "--only off: there is no such source; choose from db, t-a, t-b, plain, t-gone"},
		{Selection{Skip: list("bd")}, "--skip bd: there is no such source; choose from db, t-a, t-b, plain, t-gone"},
		{Selection{Skip: []string{""}}, "--skip is empty; it must name a source"},
		{Selection{Only: list("db,t-a")}, "--only db,t-a: there is no such source; repeat --only for each name"},
		{Selection{Only: list("t-[")}, `"t-[" is neither a source's name nor a glob, such as 'tenant-*'`},
		{Selection{Selector: " "}, "--selector is blank; write it as in tier=app, 'tier!=app,team' or 'tier in (app,db)'"},
		{Selection{Selector: "tier=web"}, "--selector tier=web: no source has such labels; the config has tier=app, tier=data"},
		{Selection{Skip: list("*")}, "--skip * leaves no source; a source must match all of these flags"},
		{Selection{Only: list("db"), Selector: "tier=app"}, "--only db --selector tier=app leaves no source; a source must match all of these flags"},

		{Selection{Together: prod, Only: list("alerts db")}, "db"},
		{Selection{Together: prod, Only: list("alerts")}, ErrOnlyElsewhere.Error()},
		{Selection{Together: prod, Selector: "tier=ops"}, ErrOnlyElsewhere.Error()},
		{Selection{Together: prod, Skip: list("alerts")}, "all"},
		{Selection{Together: prod, Only: list("alerts"), Skip: list("a*")}, "--only alerts --skip a* leaves no source; a source must match all of these flags"},
	} {
		names, err := c.Names(t.Context(), cfg, known)
		got := strings.Join(names, " ")
		if err != nil {
			got += err.Error()
		} else if names == nil {
			got = "all"
		}
		if got != c.want {
			t.Errorf("%s:\n got %s\nwant %s", c.Selection, got, c.want)
		}
	}
}

func TestSkipMayNameASourceOfAnotherEnvironment(t *testing.T) {
	path := filepath.Join(t.TempDir(), "cluster.yaml")
	err := os.WriteFile(path, []byte(`apiVersion: kdeploy/v1
name: shop
environments: {dev: {vars: {alerts: false}}, prod: {vars: {alerts: true}}}
sources: [{name: app, files: a.yaml}, {name: alerts, files: b.yaml, enabled: '${{ vars.alerts }}'}]
`), 0o600)
	if err != nil {
		t.Fatal(err)
	}
	cfg, err := config.LoadIdentity(t.Context(), []string{path}, config.LoadOptions{Environment: "dev"})
	if err != nil {
		t.Fatal(err)
	}
	if names, err := (Selection{Skip: []string{"alerts"}}).Names(t.Context(), cfg, NamesOf(cfg.Sources)); names != nil || err != nil {
		t.Errorf("got %q, %v; want a run without limits", names, err)
	}
}

func TestTheRemedyFitsTheFlags(t *testing.T) {
	for want, s := range map[string]Selection{
		"add --only db":                       {Only: []string{"app"}, Skip: []string{"web"}},
		"do not --skip db":                    {Skip: []string{"d*"}},
		"add --only db, and do not --skip db": {Only: []string{"app"}, Skip: []string{"db"}},
		"use a --selector that includes db":   {Selector: "tier=app"},
	} {
		if got := s.HowToInclude("db"); got != want {
			t.Errorf("%s: got %q, want %q", s, got, want)
		}
	}
}
