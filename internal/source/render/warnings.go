package render

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"go.yaml.in/yaml/v3"

	"github.com/kdeploy/kdeploy/config"
	"github.com/kdeploy/kdeploy/internal/source/fetch"
	"github.com/kdeploy/kdeploy/internal/text/expand"
	"github.com/kdeploy/kdeploy/internal/text/spell"
)

// InputWarnings collects the likely mistakes in the files of one source. It is safe for
// concurrent use, and a nil one collects nothing.
type InputWarnings struct {
	config *config.Config
	source config.Source
	parser expand.Parser

	mu   sync.Mutex
	list []string
}

// NewInputWarnings returns an empty collection for one of the config's sources.
func NewInputWarnings(cfg *config.Config, source config.Source) *InputWarnings {
	return &InputWarnings{config: cfg, source: source, parser: cfg.Parser()}
}

// List is sorted, because files are read in parallel.
func (w *InputWarnings) List() []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Compact(slices.Sorted(slices.Values(w.list)))
}

func (w *InputWarnings) add(format string, args ...any) {
	if w == nil {
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.list = append(w.list, fmt.Sprintf(format, args...))
}

func (w *InputWarnings) checkOverridden(name, location string, values map[string]any) {
	if w == nil {
		return
	}
	for _, warning := range w.config.OverriddenValues(w.source.Name, location, values) {
		w.add("%s: %s", name, warning)
	}
}

// checkExpressions warns of what looks like an expression in a file, but will be deployed as text.
// Text is as it was before substitution, and secrets are the values that SOPS had encrypted in it.
func (w *InputWarnings) checkExpressions(name, text string, secrets []string) {
	if w == nil || !strings.Contains(text, "${{") {
		return
	}
	if fetch.IsHTTP(name) && w.source.Kind() != config.ChartSource && !w.source.Substitute {
		return // somebody else's manifest
	}
	seen := map[string]bool{}
	eachScalar(text, func(value string, line int, multiline bool) {
		if slices.Contains(secrets, value) {
			return
		}
		for _, found := range expand.OutputLookalikes(value) {
			w.checkOutput(name, line, found)
		}
		for _, found := range w.parser.Lookalikes(value) {
			at := line
			if multiline {
				at += found.Line
			}
			switch {
			case seen[found.Written]:
			case found.Advice != "" && w.source.Substitute:
				w.add("%s:%d: %s", name, at, found.Warning())
			case found.Advice != "":
				w.add("%s:%d: %s That also needs `substitute: true` on the source", name, at, found.Warning())
			case !w.source.Substitute:
				w.add("%s:%d: %s is not expanded, and stays as it is; did you mean to set `substitute: true` on the source?", name, at, found.Written)
			}
			seen[found.Written] = true
		}
	})
}

func (w *InputWarnings) checkOutput(name string, line int, found expand.OutputLookalike) {
	var withOutputs []string
	for _, source := range w.config.Sources {
		if source.IsStack() || len(source.Outputs) > 0 {
			withOutputs = append(withOutputs, source.Name)
		}
	}
	switch meant := spell.Closest(found.Source, withOutputs); {
	case meant == "":
	case meant != found.Source || found.Scope != string(expand.Outputs):
		w.add("%s:%d: %s.%s is unknown, and stays as it is; did you mean outputs.%s?", name, line, found.Scope, found.Source, meant)
	case !w.source.Substitute:
		w.add("%s:%d: outputs.%s is not expanded, and stays as it is; did you mean to set `substitute: true` on the source?", name, line, meant)
	}
}

var braced = regexp.MustCompile(`\$\{\{[^{}\n]*\}\}`)

// eachScalar visits the keys and values of a YAML stream, up to its first syntax error.
// Multiline is set for a | block, whose lines follow the one that is passed.
func eachScalar(text string, visit func(value string, line int, multiline bool)) {
	for _, document := range asWritten(text) {
		eachNode(document, func(node *yaml.Node) {
			if node.Kind == yaml.ScalarNode {
				visit(node.Value, node.Line, node.Style&yaml.LiteralStyle != 0)
			}
		})
	}
}

// asWritten parses a YAML stream that may have expressions, up to its first syntax error.
func asWritten(text string) (documents []*yaml.Node) {
	// Private-use characters stand in for an expression's braces, which would end a value inside [ ] or { }.
	hide, restore := strings.NewReplacer("{", "\ue000", "}", "\ue001"), strings.NewReplacer("\ue000", "{", "\ue001", "}")
	decoder := yaml.NewDecoder(strings.NewReader(braced.ReplaceAllStringFunc(text, hide.Replace)))
	for {
		document := &yaml.Node{}
		if decoder.Decode(document) != nil {
			return documents
		}
		eachNode(document, func(node *yaml.Node) { node.Value = restore.Replace(node.Value) })
		documents = append(documents, document)
	}
}

// eachNode does not follow aliases.
func eachNode(node *yaml.Node, visit func(*yaml.Node)) {
	visit(node)
	for _, child := range node.Content {
		eachNode(child, visit)
	}
}
