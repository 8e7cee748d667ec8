package fetch

import (
	"strings"
	"testing"

	"github.com/kdeploy/kdeploy/internal/testing/testserver"
)

func TestBuildsAreOrderedAndAnExactOneIsNeverReplaced(t *testing.T) {
	repo, registry := testserver.NewChartRepo(t, open), testserver.NewRegistry(t, open)
	for _, version := range []string{"1.0.0+up2", "1.0.0+up3", "1.0.0+up1", "2.0.0+up10.0", "2.0.0+up9.1", "2.0.0"} {
		repo.PushChart(t, webChart(t, version, "first"))
		registry.PushChart(t, webChart(t, version, "first"))
	}
	for _, location := range []string{repo.URL, "oci://" + registry.Host + "/charts"} {
		p := newProject(t)
		f := p.run(Options{})
		for wanted, version := range map[string]string{
			"^1": "1.0.0+up3", "": "2.0.0+up10.0", "2.0.0": "2.0.0", "1.0.0+up2": "1.0.0+up2", "=1.0.0+up1": "1.0.0+up1", ">=1.0.0+up1 <2": "1.0.0+up3",
		} {
			p.ok(p.chartIs(f, ChartRef{location, "web", wanted}, plainHTTP, version))
		}
		for _, missing := range []string{"1.0.0+up4", "=1.0.0+up4", "1.0+up4", "2.0.0+up1"} {
			p.fails(p.chartIs(f, ChartRef{location, "web", missing}, plainHTTP, ""), missing)
		}
		got, err := f.Versions(t.Context(), ChartRef{location, "web", "2.0.0+up9.1"}, plainHTTP)
		p.ok(err)
		if want := (Versions{Pinned: "2.0.0+up9.1", Allowed: "2.0.0+up9.1", Newest: "2.0.0+up10.0", IsExact: true}); got != want {
			t.Errorf("got %+v, want %+v", got, want)
		}
	}
}

func TestALaterBuildIsNewer(t *testing.T) {
	ordered := []string{"1.0.0-rc.1+up99", "1.0.0", "1.0.0+2", "1.0.0+up9", "1.0.0+up9.1", "1.0.0+up010", "1.0.0+up100000000000000000000", "1.0.1+up1"}
	for i, a := range ordered {
		for j, b := range ordered {
			if got := IsNewer(a, b); got != (i > j) {
				t.Errorf("IsNewer(%s, %s) = %t", a, b, got)
			}
		}
	}
}

func TestTheFetchedVersionMustFitTheReference(t *testing.T) {
	const chart = "oci://registry.example:5000/web"
	digest := "@sha256:" + strings.Repeat("a", 64)
	for ref, fits := range map[ChartRef]bool{
		{Name: chart + digest}:                       true,
		{Name: chart + digest, Version: "v1.0.0"}:    true,
		{Name: chart + digest, Version: "^1"}:        true,
		{Name: chart + ":1.0.0_up1" + digest}:        true,
		{Name: chart + ":stable" + digest}:           true,
		{Name: chart + digest, Version: "2.0.0"}:     false,
		{Name: chart + digest, Version: "^2"}:        false,
		{Name: chart + digest, Version: "1.0.0+up2"}: false,
		{Name: chart + ":2.0.0" + digest}:            false,

		{Repo: "oci://registry.example", Name: "web" + digest, Version: "2.0.0"}: false,
		{Repo: "https://charts.example", Name: "web", Version: "1.0.0+up1"}:      true,
		{Repo: "https://charts.example", Name: "web", Version: "1.0.0+up2"}:      false,
	} {
		if err := ref.CheckVersion("1.0.0+up1"); (err == nil) != fits {
			t.Errorf("%s: got %v", ref, err)
		}
	}
}
