package manifest

import (
	"strings"
	"unicode/utf8"
)

// Each line in flow style is a call to the library. With more of them than this, one call for the whole text is faster.
const (
	minFlowLines     = 4
	bytesPerFlowLine = 1024
)

// parseBlock reads the block-style YAML that generators write, many times
// faster than the library. It never reports an error: on anything else (anchors,
// tags, much flow style, duplicate keys, mistakes) it gives up, and the library decides.
//
// Equal strings share one copy, and none refers to the text. A CRD's text is mostly indentation and repeated descriptions.
func parseBlock(text string) (any, bool) {
	if !strings.HasSuffix(text, "\n") || !hasOnlyPrintable(text) {
		return nil, false
	}
	p := blockParser{text: text, numbers: map[string]any{}, copies: map[string]any{}, flowLinesLeft: minFlowLines + len(text)/bytesPerFlowLine}
	p.nextLine()
	if p.skipBlank(); p.done {
		return nil, !p.failed
	}
	value := p.node(-1)
	p.skipBlank()
	return value, p.done && !p.failed
}

// hasOnlyPrintable is false if the text has a character that YAML forbids, or a line break
// other than \n.
func hasOnlyPrintable(text string) bool {
	for i := 0; i < len(text); i++ {
		if c := text[i]; c-' ' < 0x7f-' ' || c == '\n' || c == '\t' {
			continue
		}
		r, size := utf8.DecodeRuneInString(text[i:])
		if r < 0xa0 || size == 1 || r == 0x2028 || r == 0x2029 || r == 0xfeff || r == 0xfffe || r == 0xffff {
			return false
		}
		i += size - 1
	}
	return true
}

// blockParser reads line by line. Each method that reads a value leaves the parser on the
// first line after that value.
type blockParser struct {
	text   string // what follows the current line
	line   string
	column int // where the unread part of the line starts
	depth  int
	done   bool
	failed bool
	buffer []byte

	// numbers holds the plain scalars that start like a number, resolved.
	numbers map[string]any
	// copies holds each string that has been read.
	copies map[string]any

	flowLinesLeft int
}

func (p *blockParser) giveUp() any {
	p.failed, p.done, p.text, p.line, p.column = true, true, "", "", 0
	return nil
}

func (p *blockParser) nextLine() {
	end := strings.IndexByte(p.text, '\n')
	if end < 0 {
		p.done, p.line, p.column = true, "", 0
		return
	}
	p.line, p.text, p.column = p.text[:end], p.text[end+1:], 0
	p.skipSpaces()
	if strings.HasPrefix(p.line, "---") || strings.HasPrefix(p.line, "...") {
		p.giveUp()
	}
}

func (p *blockParser) skipSpaces() {
	column := p.column
	for column < len(p.line) && p.line[column] == ' ' {
		column++
	}
	p.column = column
}

func (p *blockParser) rest() string { return p.line[p.column:] }

// atLineEnd reports whether at most a comment is left. Call it only after a space or at a
// line's start, since # starts a comment only there.
func (p *blockParser) atLineEnd() bool { return p.column == len(p.line) || p.line[p.column] == '#' }

func (p *blockParser) skipBlank() {
	for !p.done && p.atLineEnd() {
		p.nextLine()
	}
}

// finishLine moves on, if nothing but a comment follows a value.
func (p *blockParser) finishLine() {
	before := p.column
	if p.skipSpaces(); p.column < len(p.line) && (p.column == before || !p.atLineEnd()) {
		p.giveUp()
	}
	p.nextLine()
}

func (p *blockParser) atDash() bool { return p.rest() == "-" || strings.HasPrefix(p.rest(), "- ") }

// node reads the value at the current position. Parent is the column of the enclosing collection.
func (p *blockParser) node(parent int) any {
	if p.depth++; p.depth > maxDepth/2 {
		return p.giveUp()
	}
	defer func() { p.depth-- }()
	if p.atDash() {
		return p.sequence()
	}
	column := p.column
	if key, ok := p.key(); ok {
		return p.mapping(column, key)
	}
	if parent < 0 {
		return p.giveUp()
	}
	return p.scalar(parent)
}

func (p *blockParser) sequence() any {
	column := p.column
	var items []any
	for !p.done && p.column == column && p.atDash() {
		p.column++
		p.skipSpaces()
		var item any
		if p.skipBlank(); !p.done && p.column > column {
			item = p.node(column)
		}
		items = append(items, item)
		p.skipBlank()
	}
	if p.column > column {
		return p.giveUp()
	}
	return items
}

func (p *blockParser) mapping(column int, key string) any {
	fields := map[string]any{}
	for {
		count := len(fields)
		key, _ = p.share(key).(string)
		if fields[key] = p.value(column); len(fields) == count {
			return p.giveUp()
		}
		if p.skipBlank(); p.done || p.column < column {
			return fields
		}
		aligned, ok := p.column == column, false
		if key, ok = p.key(); !ok || !aligned {
			return p.giveUp()
		}
	}
}

// value reads what follows a key at the given column.
func (p *blockParser) value(column int) any {
	if p.skipSpaces(); !p.atLineEnd() {
		return p.scalar(column)
	}
	if p.skipBlank(); !p.done && (p.column > column || p.column == column && p.atDash()) {
		return p.node(column)
	}
	return nil
}

// flow has the library read a collection that ends on its line, so that one `required: [name]` does not slow down a whole CRD.
func (p *blockParser) flow() any {
	rest := p.rest()
	p.flowLinesLeft--
	// The limits on aliases and nesting are for a whole document.
	if p.flowLinesLeft < 0 || strings.Contains(rest, "&") || strings.Count(rest, "[")+strings.Count(rest, "{") > maxDepth/2-p.depth {
		return p.giveUp()
	}
	value, problem := parseYAML(document{text: "value: " + rest + "\n", line: 1}, false)
	fields, _ := value.(map[string]any)
	if problem != nil {
		return p.giveUp()
	}
	p.nextLine()
	return fields["value"]
}

// key reads a simple key and its colon, or reads nothing.
func (p *blockParser) key() (string, bool) {
	const longest = 512 // YAML stops looking for the colon after 1024 characters
	rest := p.rest()
	if quote := rest[0]; quote == '"' || quote == '\'' {
		end := strings.IndexByte(rest[1:], quote) + 1
		if end == 0 || end > longest || strings.Contains(rest[:end], `\`) || !colonAt(rest, end+1) {
			return "", false
		}
		p.column += end + 2
		return rest[1:end], true
	}
	end := strings.IndexByte(rest, ':')
	if end <= 0 || end > longest || !colonAt(rest, end) || !startsPlain(rest) {
		return "", false
	}
	key := rest[:end]
	for i := range len(key) {
		if key[i] == ' ' || key[i] == '\t' {
			return "", false
		}
	}
	if mayBeTyped(key) {
		if _, isText := p.resolve(key).(string); !isText {
			return "", false
		}
	}
	p.column += end + 1
	return key, true
}

func colonAt(s string, i int) bool {
	return i < len(s) && s[i] == ':' && (i+1 == len(s) || s[i+1] == ' ')
}
