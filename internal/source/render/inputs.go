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

func digestChart(root *chart.Chart, values map[string]any) (chartContent, error) {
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
	for queue := []*chart.Chart{root}; len(queue) > 0; queue = queue[1:] {
		current := queue[0]
		if data, err = json.Marshal([]any{current.Metadata, current.Values}); err != nil {
			return c, err
		}
		add(current.ChartFullPath(), data, true)
		add("schema", current.Schema, false)
		files := slices.Concat(current.Templates, current.Files)
		slices.SortFunc(files, func(a, b *common.File) int { return cmp.Compare(a.Name, b.Name) })
		for _, file := range files {
			add(file.Name, file.Data, !strings.HasPrefix(file.Name, "crds/") && !strings.HasSuffix(file.Name, ".md"))
		}
		byName := func(a, b *chart.Chart) int { return cmp.Compare(a.Name(), b.Name()) }
		queue = append(queue, slices.SortedFunc(slices.Values(current.Dependencies()), byName)...)
	}
	c.digest = fmt.Sprintf("%x", hash.Sum(nil))
	c.readsStatus = c.mentions(".status") || c.mentions(`"status"`)
	return c, nil
}

func (c chartContent) mentions(word string) bool { return bytes.Contains(c.text, []byte(word)) }

// inputsDigest hashes what determines the rendering. It omits the capabilities that the
// chart never mentions, so that installing an unrelated CRD does not regenerate its random
// passwords.
func (c *Chart) inputsDigest(caps *common.Capabilities) string {
	parts := []string{c.content.digest, c.releaseName(), c.namespace()}
	if c.content.mentions("KubeVersion") {
		// The patch version is omitted, because managed clusters upgrade it automatically.
		parts = append(parts, caps.KubeVersion.Major, caps.KubeVersion.Minor)
	}
	if c.content.mentions("APIVersions") {
		parts = append(parts, c.content.mentionedAPIVersions(caps.APIVersions)...)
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
