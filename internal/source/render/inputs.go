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

	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chartutil"
)

var listsAPIVersions = regexp.MustCompile(`(range|toYaml|toJson|join|len) [^}]*\.APIVersions[^.]|\.APIVersions\s*\|\s*(toYaml|toJson|join|len)`)

// content is what a chart and its values consist of.
type content struct {
	digest string
	// text is all that can act as a template, values included because of tpl.
	text        []byte
	readsStatus bool
}

func contentOf(root *chart.Chart, values map[string]any) (content, error) {
	var c content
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
		slices.SortFunc(files, func(a, b *chart.File) int { return cmp.Compare(a.Name, b.Name) })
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

func (c content) mentions(word string) bool { return bytes.Contains(c.text, []byte(word)) }

// inputs leaves out the capabilities that the chart cannot be asking about, so
// that an unrelated CRD does not give it new passwords.
func (c *Chart) inputs(caps *chartutil.Capabilities) string {
	parts := []string{c.content.digest, c.releaseName(), c.namespace()}
	if c.content.mentions("KubeVersion") {
		// Managed clusters take patches by themselves.
		parts = append(parts, caps.KubeVersion.Major, caps.KubeVersion.Minor)
	}
	if c.content.mentions("APIVersions") {
		parts = append(parts, c.content.relevant(caps.APIVersions)...)
	}
	return fmt.Sprintf("sha256:%x", sha256.Sum256(fmt.Appendf(nil, "%q", parts)))
}

// relevant looks for group and kind apart, because charts join them with printf.
func (c content) relevant(apiVersions []string) []string {
	if listsAPIVersions.Match(c.text) {
		return apiVersions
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
