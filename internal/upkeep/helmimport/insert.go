package helmimport

import (
	"bytes"
	"errors"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"github.com/kdeploy/kdeploy/internal/object"
)

var (
	emptyList = regexp.MustCompile(`:[ \t]+(\[[ \t]*\]|null|~)`)
	listItem  = regexp.MustCompile(`^ *-\s`)
)

// addSources returns a config's text with the entries after its last source. It only inserts, so comments and layout stay.
// YAML's parser does not tell where a list ends. So it tries the likely places, and takes the first with which the file reads as it should.
func addSources(data []byte, entries []string) ([]byte, error) {
	if !utf8.Valid(data) || bytes.IndexByte(data, 0) >= 0 {
		return nil, errors.New("sources can be added only to UTF-8 text; save it as UTF-8")
	}
	var root yaml.Node
	var wanted map[string]any
	var added []any
	if err := errors.Join(yaml.Unmarshal(data, &root), root.Decode(&wanted), yaml.Unmarshal([]byte(strings.Join(entries, "")), &added)); err != nil {
		return nil, err
	}
	if wanted == nil {
		wanted = map[string]any{}
	}
	present, _ := wanted["sources"].([]any)
	wanted["sources"] = slices.Concat(present, added)

	for _, candidate := range newLayout(string(data), &root).candidates(entries, added) {
		var got map[string]any
		if yaml.Unmarshal([]byte(candidate), &got) == nil && reflect.DeepEqual(got, wanted) {
			return []byte(candidate), nil
		}
	}
	return nil, errors.New("sources can be added only to a list that is written out under `sources:`; write it so")
}

// layout is where a config has its sources.
type layout struct {
	lines   []string
	newline string
	// margin is the indentation of the top-level keys.
	margin string
	// key and list are nil for a file without sources.
	key, list *yaml.Node
	// end is the index of the first line that belongs to the next key or document.
	end int
}

func newLayout(text string, root *yaml.Node) layout {
	l := layout{lines: slices.Collect(strings.Lines(text)), newline: "\n"}
	if strings.Contains(text, "\r\n") {
		l.newline = "\r\n"
	}
	var top []*yaml.Node
	if len(root.Content) > 0 {
		top = root.Content[0].Content
	}
	l.end = len(l.lines)
	for i := 0; i < len(top); i += 2 {
		if top[i].Value == "sources" {
			l.key, l.list = top[i], top[i+1]
		} else if l.key != nil {
			l.end = min(l.end, top[i].Line-1)
		}
	}
	if len(top) > 0 {
		l.margin = strings.Repeat(" ", top[0].Column-1)
		for i := top[0].Line; i < l.end; i++ {
			if strings.HasPrefix(l.lines[i], "---") || strings.HasPrefix(l.lines[i], "...") {
				l.end = i
			}
		}
	}
	return l
}

// candidates returns texts that may be the config with the entries. Added is what the entries decode to.
func (l layout) candidates(entries []string, added []any) []string {
	if l.key == nil {
		return l.withBlock(l.newline+l.margin+"sources:"+l.newline, l.margin+"  ", entries, l.end)
	}
	start := min(l.key.Line-1, l.end)
	if l.list.Kind == yaml.SequenceNode && l.list.Style&yaml.FlowStyle == 0 {
		var margin string
		if i := slices.IndexFunc(l.lines[start:], listItem.MatchString); i >= 0 {
			margin, _, _ = strings.Cut(l.lines[start+i], "-")
		}
		return l.withBlock(l.newline, margin, entries, l.afterLastSource(), l.end)
	}
	var texts []string
	if len(l.list.Content) == 0 && start < l.end {
		block := l
		block.lines = slices.Clone(l.lines)
		block.lines[start] = emptyList.ReplaceAllString(l.lines[start], ":")
		texts = block.withBlock("", l.margin+"  ", entries, l.afterLastSource())
	}
	return append(texts, l.withFlowItems(added)...)
}

// afterLastSource returns the index of the line before the blank lines and the comments that lead up to the next key.
func (l layout) afterLastSource() int {
	at := l.end
	for at > l.key.Line && (strings.TrimSpace(l.lines[at-1]) == "" || strings.HasPrefix(l.lines[at-1], l.margin+"#")) {
		at--
	}
	return at
}

// withBlock returns a text for each of the places, with the heading and the entries before the line of that index.
func (l layout) withBlock(heading, margin string, entries []string, places ...int) (texts []string) {
	block := heading + strings.ReplaceAll(indent(strings.Join(entries, "\n"), margin), "\n", l.newline)
	for _, at := range places {
		before := strings.Join(l.lines[:at], "")
		if before != "" && !strings.HasSuffix(before, "\n") {
			before += l.newline
		}
		texts = append(texts, before+block+strings.Join(l.lines[at:], ""))
	}
	return texts
}

// withFlowItems returns texts with the sources as JSON before each of the last closing brackets. Comments may have brackets too.
func (l layout) withFlowItems(added []any) (texts []string) {
	const maxBrackets = 20
	var items []string
	for _, source := range added {
		fields, _ := source.(map[string]any)
		data, _ := object.YAMLSafeJSON(fields) // it was made from JSON
		items = append(items, string(data))
	}
	text, joined := strings.Join(l.lines, ""), strings.Join(items, ", ")
	at := len(strings.Join(l.lines[:min(l.end+1, len(l.lines))], "")) // the next key may be on the same line
	for range maxBrackets {
		if at = strings.LastIndex(text[:at], "]"); at < 0 {
			break
		}
		texts = append(texts, text[:at]+joined+text[at:], text[:at]+", "+joined+text[at:])
	}
	return texts
}
