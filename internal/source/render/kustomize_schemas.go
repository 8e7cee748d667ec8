package render

import (
	"slices"
	"strconv"
	"strings"
	"sync"

	"sigs.k8s.io/kustomize/api/resource"
	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/kdeploy/kdeploy/internal/object"
)

const (
	schemaKey         = "openAPIV3Schema"
	schemaPath        = ".spec.versions[].schema." + schemaKey
	placeholderPrefix = "kdeploy-hidden-schema-"
)

// hiddenSchemas keeps CRDs' schemas out of a kustomize build. Kustomize copies each map once for every level
// above it, so these deep trees take most of its time, although it changes them only where a patch or a
// replacement names a path into one. Where one might, or where anything else is unusual, restore reports
// false, and the build has to be repeated with the schemas in place.
type hiddenSchemas struct {
	// schemas are parsed beside the build. One that cannot stand alone gives nil.
	schemas []func() *kyaml.Node
	// mentioned is set if a file has the schema's key anywhere but at the head of a block.
	mentioned bool
}

// hide replaces each block under the schema's key with a placeholder.
func (h *hiddenSchemas) hide(data []byte) []byte {
	text := string(data)
	var out strings.Builder
	for {
		at := strings.Index(text, schemaKey)
		if at < 0 {
			return []byte(out.String() + text)
		}
		start := strings.LastIndexByte(text[:at], '\n') + 1
		indentation, head := text[start:at], at+len(schemaKey+":\n")
		if strings.Trim(indentation, " ") != "" || !strings.HasPrefix(text[at:], schemaKey+":\n") {
			h.mentioned = true
			return data
		}
		end := head
		for line := range strings.Lines(text[head:]) {
			if !strings.HasPrefix(line, indentation+" ") && strings.TrimSpace(line) != "" {
				break
			}
			end += len(line)
		}
		block := text[start:end]
		parse := sync.OnceValue(func() *kyaml.Node { return parseSchema(block) })
		go parse()
		out.WriteString(text[:head-1] + " " + strconv.Quote(placeholderPrefix+strconv.Itoa(len(h.schemas))) + "\n")
		h.schemas, text = append(h.schemas, parse), text[end:]
	}
}

func parseSchema(block string) *kyaml.Node {
	parsed, err := kyaml.Parse(block)
	if err != nil || len(parsed.Content()) != 2 || usesAnchors(parsed.YNode()) {
		return nil
	}
	return parsed.Content()[1]
}

// usesAnchors is also true for merge keys. Kustomize resolves both in its own way.
func usesAnchors(node *kyaml.Node) bool {
	return node.Anchor != "" || node.Tag == kyaml.MergeTag || slices.ContainsFunc(node.Content, usesAnchors)
}

// restore puts the schemas back. It reports whether each came out exactly once, as the schema of a CRD's version.
func (h *hiddenSchemas) restore(resources []*resource.Resource) bool {
	if len(h.schemas) == 0 {
		return true
	}
	restored := map[int]bool{}
	var walk func(node *kyaml.Node, path string) bool
	walk = func(node *kyaml.Node, path string) bool {
		if strings.Contains(node.Value, placeholderPrefix) {
			i, err := strconv.Atoi(strings.TrimPrefix(node.Value, placeholderPrefix))
			if err != nil || i < 0 || i >= len(h.schemas) || restored[i] || path != object.CRDKind().Kind+schemaPath || h.schemas[i]() == nil {
				return false
			}
			*node, restored[i] = *h.schemas[i](), true
			return true
		}
		for i, child := range node.Content {
			step := "[]"
			if node.Kind == kyaml.MappingNode {
				step = "." + node.Content[i-i%2].Value
			}
			if !walk(child, path+step) {
				return false
			}
		}
		return true
	}
	misplaced := slices.ContainsFunc(resources, func(res *resource.Resource) bool { return !walk(res.YNode(), res.GetKind()) })
	return !h.mentioned && !misplaced && len(restored) == len(h.schemas)
}
