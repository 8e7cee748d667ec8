package manifest

import (
	"strconv"
	"strings"
	"unicode/utf8"
)

func (p *blockParser) scalar(parent int) any {
	switch rest := p.rest(); {
	case startsPlain(rest):
		return p.plain(parent)
	case rest[0] == '|' || rest[0] == '>':
		return p.blockScalar(parent)
	case rest[0] == '"' || rest[0] == '\'':
		return p.quoted()
	case strings.HasPrefix(rest, "{}"):
		p.column += 2
		p.finishLine()
		return map[string]any{}
	case strings.HasPrefix(rest, "[]"):
		p.column += 2
		p.finishLine()
		return []any{}
	case rest[0] == '[' || rest[0] == '{':
		return p.flow()
	}
	return p.giveUp()
}

func startsPlain(s string) bool {
	switch s[0] {
	case '-':
		return len(s) > 1 && s[1] != ' ' && s[1] != '\t'
	case '?', ':', ',', '[', ']', '{', '}', '#', '&', '*', '!', '|', '>', '\'', '"', '%', '@', '`', '<', '\t':
		return false
	}
	return true
}

// plain reads a scalar without quotes, which may be folded over several lines.
func (p *blockParser) plain(parent int) any {
	first, commented := p.plainLine()
	p.buffer = p.buffer[:0]
	for !commented {
		breaks := p.skipEmpty()
		if p.done || p.column <= parent || p.atLineEnd() {
			break
		}
		if len(p.buffer) == 0 {
			p.buffer = append(p.buffer, first...)
		}
		p.fold(breaks)
		var next string
		next, commented = p.plainLine()
		p.buffer = append(p.buffer, next...)
	}
	if len(p.buffer) > 0 {
		return p.shareBuffer()
	}
	if p.failed {
		return nil
	}
	return p.resolve(first)
}

func (p *blockParser) plainLine() (text string, commented bool) {
	text = p.rest()
	if strings.Contains(text, "#") {
		text, _, commented = strings.Cut(text, " #")
	}
	text = strings.TrimRight(text, " ")
	if strings.Contains(text, ": ") || strings.HasSuffix(text, ":") || strings.Contains(text, "\t") {
		p.giveUp()
	}
	p.nextLine()
	return text, commented
}

func (p *blockParser) skipEmpty() (lines int) {
	for ; !p.done && p.column == len(p.line); lines++ {
		p.nextLine()
	}
	return lines
}

// fold joins two lines by a space, or by the empty lines between them.
func (p *blockParser) fold(emptyLines int) {
	if emptyLines == 0 {
		p.buffer = append(p.buffer, ' ')
	}
	p.breakLines(emptyLines)
}

func (p *blockParser) breakLines(count int) {
	for range count {
		p.buffer = append(p.buffer, '\n')
	}
}

// mayBeTyped is false for plain scalars that are certainly strings.
func mayBeTyped(word string) bool {
	switch word[0] {
	case 'y', 'Y', 'n', 'N', 't', 'T', 'f', 'F', 'o', 'O', '~':
		return len(word) <= len("false")
	}
	return startsLikeNumber(word) && !strings.Contains(word, " ")
}

func startsLikeNumber(word string) bool {
	c := word[0]
	return c >= '0' && c <= '9' || c == '-' || c == '+' || c == '.'
}

// resolve gives a plain scalar its YAML 1.1 type.
func (p *blockParser) resolve(word string) any {
	switch word {
	case "y", "Y", "yes", "Yes", "YES", "true", "True", "TRUE", "on", "On", "ON":
		return true
	case "n", "N", "no", "No", "NO", "false", "False", "FALSE", "off", "Off", "OFF":
		return false
	case "~", "null", "Null", "NULL":
		return nil
	}
	if !startsLikeNumber(word) || !mayBeTyped(word) {
		return p.share(word)
	}
	value, resolved := p.numbers[word]
	if !resolved {
		value = p.number(word)
		p.numbers[word] = value
	}
	return value
}

// share returns the document's one copy of a string.
func (p *blockParser) share(text string) any {
	value, seen := p.copies[text]
	if !seen {
		text = strings.Clone(text)
		value = text
		p.copies[text] = value
	}
	return value
}

func (p *blockParser) shareBuffer() any {
	value, seen := p.copies[string(p.buffer)]
	if !seen {
		text := string(p.buffer)
		value = text
		p.copies[text] = value
	}
	return value
}

// number leaves all but decimal integers (octal, floats, 100m, dates) to the library.
func (p *blockParser) number(word string) any {
	if n, err := strconv.ParseInt(word, 10, 64); err == nil && strconv.FormatInt(n, 10) == word {
		return n
	}
	value, err := libraryValue("- " + word)
	if list, _ := value.([]any); err == nil && len(list) == 1 {
		return list[0]
	}
	return p.giveUp()
}

func (p *blockParser) quoted() any {
	quote := p.line[p.column]
	p.column++
	p.buffer = p.buffer[:0]
	for !p.done {
		closed, joined := p.quotedLine(quote)
		if closed {
			p.finishLine()
			return p.shareBuffer()
		}
		p.nextLine()
		if emptyLines := p.skipEmpty(); joined {
			p.breakLines(emptyLines)
		} else {
			p.fold(emptyLines)
		}
	}
	return p.giveUp()
}

// quotedLine reads up to the closing quote or the line's end, which a backslash may escape.
func (p *blockParser) quotedLine(quote byte) (closed, joined bool) {
	kept := len(p.buffer) // spaces at the end of a line do not count
	for p.column < len(p.line) {
		c := p.line[p.column]
		p.column++
		switch {
		case c == '\t':
			p.giveUp()
		case c == '\'' && quote == c && strings.HasPrefix(p.rest(), "'"):
			p.column++
			p.buffer = append(p.buffer, c)
		case c == quote:
			return true, false
		case c == '\\' && quote == '"':
			if p.column == len(p.line) {
				return false, true
			}
			p.escape()
		default:
			p.buffer = append(p.buffer, c)
		}
		if c != ' ' {
			kept = len(p.buffer)
		}
	}
	p.buffer = p.buffer[:kept]
	return false, false
}

func (p *blockParser) escape() {
	rest := p.rest()
	if i := strings.IndexByte(`ntr"\ `, rest[0]); i >= 0 {
		p.buffer = append(p.buffer, "\n\t\r\"\\ "[i])
		p.column++
		return
	}
	digits := 0
	if i := strings.IndexByte("xuU", rest[0]); i >= 0 {
		digits = 2 << i
	}
	code, err := strconv.ParseUint(rest[1:min(1+digits, len(rest))], 16, 31)
	if err != nil || len(rest) <= digits || !utf8.ValidRune(rune(code)) {
		p.giveUp()
		return
	}
	p.buffer = utf8.AppendRune(p.buffer, rune(code))
	p.column += 1 + digits
}

// blockScalar reads a literal (|) or folded (>) scalar.
func (p *blockParser) blockScalar(parent int) any {
	folded, indent, chomp := p.line[p.column] == '>', 0, byte(0)
	p.column++
	if rest := p.rest(); rest != "" && rest[0] >= '1' && rest[0] <= '9' {
		indent = parent + int(rest[0]-'0')
		p.column++
	}
	if rest := p.rest(); rest != "" && (rest[0] == '-' || rest[0] == '+') {
		chomp = rest[0]
		p.column++
	}
	p.finishLine()

	p.buffer = p.buffer[:0]
	emptyLines, widestEmpty, foldable := 0, 0, false
	for ; !p.done; p.nextLine() {
		if p.column == len(p.line) && (indent == 0 || p.column <= indent) {
			emptyLines, widestEmpty = emptyLines+1, max(widestEmpty, p.column)
			continue
		}
		if indent == 0 {
			if indent = max(p.column, parent+1, widestEmpty); p.line[p.column] == '\t' {
				return p.giveUp()
			}
		}
		if p.column < indent {
			break
		}
		content := p.line[indent:]
		flush := folded && content[0] != ' ' && content[0] != '\t'
		switch {
		case foldable && flush:
			p.fold(emptyLines)
		case len(p.buffer) > 0:
			p.breakLines(emptyLines + 1)
		default:
			p.breakLines(emptyLines)
		}
		p.buffer = append(p.buffer, content...)
		emptyLines, foldable = 0, flush
	}
	if chomp != '-' && len(p.buffer) > 0 {
		p.breakLines(1)
	}
	if chomp == '+' {
		p.breakLines(emptyLines)
	}
	return p.shareBuffer()
}
