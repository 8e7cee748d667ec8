package render

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	chart "helm.sh/helm/v4/pkg/chart/v2"
	releasecommon "helm.sh/helm/v4/pkg/release/common"
	release "helm.sh/helm/v4/pkg/release/v1"

	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/internal/object/fieldpath"
)

var (
	documentStart = regexp.MustCompile(`(?m)^---[ \t]*\r?\n`)
	sourceComment = regexp.MustCompile(`\A# Source: (.+)`)
)

// AsHelmHasIt returns what Helm has deployed in place of a rendering, so that generated values stay. It returns
// nil unless the chart and the values are the same, and the cluster still has those generated values.
func (c *Chart) AsHelmHasIt(ctx context.Context, env Env, fresh *Rendering, deployed *release.Release) (*Output, error) {
	if deployed.Info.Status != releasecommon.StatusDeployed || !c.isSameAs(deployed) {
		return nil, nil
	}
	stored := new(*fresh)
	stored.Revision, stored.Complete, stored.Templates = deployed.Version, true, map[string]string{}
	stored.Generated, stored.ListsGenerated, stored.Restored = nil, false, nil
	for _, document := range documentStart.Split(deployed.Manifest, -1) {
		name := path.Join(c.chart.Name(), "templates") // a post-renderer may have dropped the comment
		if match := sourceComment.FindStringSubmatch(document); match != nil {
			name = match[1]
		}
		stored.addDocument(name, document)
	}
	for _, hook := range deployed.Hooks {
		stored.addDocument(hook.Path, hook.Manifest+"\n")
	}
	objects, err := stored.objects(ctx, c.src.Name, c.releaseName())
	if err != nil {
		return nil, fmt.Errorf("the manifest that Helm has stored: %w", err)
	}
	r := &renderer{Chart: c, env: env, cluster: c.newLookups(env), upgrade: true}
	if rotated, err := r.hasRotatedValue(ctx, objects, fresh.Generated); rotated || err != nil {
		return nil, err
	}
	return (&renderer{Chart: c}).output(&draft{Rendering: stored, objects: objects})
}

// hasRotatedValue reports whether somebody has changed a generated field since Helm wrote it.
func (r *renderer) hasRotatedValue(ctx context.Context, inHelm []*object.Object, generated []Generated) (bool, error) {
	var keys []string
	for _, value := range generated {
		keys = append(keys, value.Fields...)
	}
	for _, o := range inHelm {
		if !slices.ContainsFunc(keys, func(key string) bool { return strings.HasSuffix(key, " of "+o.ID().String()) }) {
			continue
		}
		live, err := r.deployedObject(ctx, o, nil)
		if err != nil {
			return false, err
		}
		for _, change := range fieldpath.Diff(asStored(o), live) {
			if change.New != nil && slices.Contains(keys, fieldKey(change.Path, o.ID().String())) {
				return true, nil
			}
		}
	}
	return false, nil
}

// isSameAs compares all that Helm stores of a chart. Of its dependencies that is their names, versions and values.
func (c *Chart) isSameAs(deployed *release.Release) bool {
	// Flux adds a digest to the version.
	version := func(c *chart.Chart) string { plain, _, _ := strings.Cut(c.Metadata.Version, "+"); return plain }
	theirs := deployed.Chart
	return c.chart.Name() == theirs.Name() && version(c.chart) == version(theirs) && c.chart.AppVersion() == theirs.AppVersion() &&
		sameValues(c.values, deployed.Config) && sameValues(withoutNulls(c.chart.Values), withoutNulls(theirs.Values)) &&
		maps.EqualFunc(filesOf(c.chart), filesOf(theirs), bytes.Equal) &&
		slices.EqualFunc(c.chart.Metadata.Dependencies, theirs.Metadata.Dependencies, func(a, b *chart.Dependency) bool {
			return a != nil && b != nil && cmp.Or(a.Alias, a.Name) == cmp.Or(b.Alias, b.Name) && a.Version == b.Version
		})
}

func withoutNulls(values map[string]any) map[string]any {
	fields, _ := object.WithoutNulls(values).(map[string]any)
	return fields
}

func filesOf(c *chart.Chart) map[string][]byte {
	files := map[string][]byte{}
	for _, file := range slices.Concat(c.Templates, c.Files) {
		files[file.Name] = file.Data
	}
	return files
}

// sameValues takes a number for its text, which is what a secret expression gives.
func sameValues(ours, theirs map[string]any) bool {
	return !slices.ContainsFunc(fieldpath.Diff(theirs, ours), func(change fieldpath.Change) bool {
		number, isNumber := change.Old.(float64)
		return !isNumber || change.New != strconv.FormatFloat(number, 'f', -1, 64)
	})
}
