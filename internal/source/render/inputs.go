package render

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/chart/common"
	chart "helm.sh/helm/v4/pkg/chart/v2"
)

var listsAPIVersions = regexp.MustCompile(`(range|toYaml|toJson|join|len) [^}]*\.APIVersions[^.]|\.APIVersions\s*\|\s*(toYaml|toJson|join|len)`)

// chartContent is the digest and the searchable text of a chart and its values.
type chartContent struct {
	digest string
	// text is everything that can run as a template. That includes values, because of tpl.
	text        []byte
	readsStatus bool
}

// chartPart is a chart without its dependencies.
type chartPart struct {
	path     string
	metadata any
	values   map[string]any
	schema   []byte
	files    []*common.File
}

func partsOf(root *chart.Chart) (parts []chartPart) {
	for _, c := range breadthFirst(root) {
		parts = append(parts, chartPart{c.ChartFullPath(), c.Metadata, c.Values, c.Schema, slices.Concat(c.Templates, c.Files)})
	}
	return parts
}

// chartTree is a chart of Helm 3 or Helm 4.
type chartTree[C any] interface {
	Name() string
	Dependencies() []C
}

// breadthFirst lists a chart and all its dependencies, in an order that does not vary.
func breadthFirst[C chartTree[C]](root C) []C {
	all := []C{root}
	for i := 0; i < len(all); i++ {
		byName := func(a, b C) int { return cmp.Compare(a.Name(), b.Name()) }
		all = append(all, slices.SortedFunc(slices.Values(all[i].Dependencies()), byName)...)
	}
	return all
}

func digestChart(parts []chartPart, values map[string]any) (chartContent, error) {
	var c chartContent
	hash := sha256.New()
	add := func(name string, data []byte, isText bool) {
		hash.Write(fmt.Appendf(nil, "%q %d\n", name, len(data)))
		hash.Write(data)
		if isText {
			c.text = append(append(c.text, data...), '\n')
		}
	}
	data, err := json.Marshal(values)
	if err != nil {
		return c, err
	}
	add("values", data, true)
	for _, part := range parts {
		if data, err = json.Marshal([]any{part.metadata, part.values}); err != nil {
			return c, err
		}
		add(part.path, data, true)
		add("schema", part.schema, false)
		slices.SortFunc(part.files, func(a, b *common.File) int { return cmp.Compare(a.Name, b.Name) })
		for _, file := range part.files {
			add(file.Name, file.Data, !strings.HasPrefix(file.Name, "crds/") && !strings.HasSuffix(file.Name, ".md"))
		}
	}
	c.digest = fmt.Sprintf("%x", hash.Sum(nil))
	c.readsStatus = c.mentions(".status") || c.mentions(`"status"`)
	return c, nil
}

func (c chartContent) mentions(word string) bool { return bytes.Contains(c.text, []byte(word)) }

// inputsDigest hashes what determines the rendering. It omits the capabilities that the
// chart never mentions, so that installing an unrelated CRD does not upgrade the chart.
func (c *Chart) inputsDigest(content chartContent, caps *common.Capabilities) string {
	parts := []string{content.digest, c.releaseName(), c.namespace()}
	if content.mentions("KubeVersion") {
		// The patch version is omitted, because managed clusters upgrade it automatically.
		parts = append(parts, caps.KubeVersion.Major, caps.KubeVersion.Minor)
	}
	if content.mentions("APIVersions") {
		parts = append(parts, content.mentionedAPIVersions(caps.APIVersions)...)
	}
	return fmt.Sprintf("sha256:%x", sha256.Sum256(fmt.Appendf(nil, "%q", parts)))
}

// mentionedAPIVersions returns the API versions that the chart may test for. It searches
// for the group and the kind separately, because charts join them with printf.
func (c chartContent) mentionedAPIVersions(apiVersions []string) []string {
	// The pattern is slow, so it sees only the actions that could match. No match goes past a closing brace.
	for action := range bytes.SplitAfterSeq(c.text, []byte("}")) {
		if bytes.Contains(action, []byte(".APIVersions")) && listsAPIVersions.Match(action) {
			return apiVersions
		}
	}
	var relevant []string
	groups := map[string]bool{}
	for _, apiVersion := range apiVersions {
		parts := strings.Split(apiVersion, "/")
		if _, known := groups[parts[0]]; !known {
			groups[parts[0]] = c.mentions(parts[0])
		}
		if groups[parts[0]] && c.mentions(parts[len(parts)-1]) {
			relevant = append(relevant, apiVersion)
		}
	}
	return relevant
}
