package manifest

import (
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"unicode"

	"github.com/kdeploy/kdeploy/internal/text/yamltext"
)

// Text returns a file as UTF-8 without a byte-order mark, with every line ended by \n.
func Text(origin string, data []byte) (string, error) {
	if len(data) > MaxSize {
		return "", fmt.Errorf("%s: larger than the limit of %d MiB; split it into several files", origin, MaxSize>>20)
	}
	text, err := yamltext.Decode(data)
	if invalid, ok := errors.AsType[*yamltext.EncodingError](err); ok {
		return "", &parseError{origin, invalid.Line, "this is not UTF-8 text; save the file as UTF-8"}
	} else if err != nil {
		return "", fmt.Errorf("%s: %w; save the file as UTF-8", origin, err)
	}
	text = strings.ReplaceAll(text, "\r", "\n")
	if !strings.HasSuffix(text, "\n") {
		text += "\n"
	}
	return text, nil
}

// document is one part of a stream.
type document struct {
	text  string
	line  int // where text starts in the stream; 0 if there is no text
	value any
	// streamGrowth, if set, sums what aliases add to the documents of the stream.
	streamGrowth *atomic.Int64
}

// start returns the line of the first thing in the document that is not a comment.
func (d document) start() int {
	line := d.line
	for content := range strings.Lines(d.text) {
		if !isBlank(content) {
			break
		}
		line++
	}
	return line
}

func isBlank(line string) bool {
	line = strings.TrimSpace(line)
	return line == "" || line[0] == '#'
}

// split cuts a stream into documents at --- and ..., which YAML allows at the start of a
// line only as document markers.
func split(text string) []document {
	var docs []document
	start, startLine, offset, line, empty := 0, 1, 0, 1, true
	for content := range strings.Lines(text) {
		// Files that were joined with cat keep their byte-order marks.
		bare := strings.TrimPrefix(content, "\uFEFF")
		switch {
		case isMarker(bare):
			if !empty {
				docs = append(docs, document{text: text[start:offset], line: startLine})
			}
			if empty = isBlank(bare[3:]); empty {
				start, startLine = offset+len(content), line+1
			} else {
				start, startLine = offset, line
			}
		case empty:
			empty = isBlank(bare) || strings.HasPrefix(bare, "%YAML ")
		}
		offset += len(content)
		line++
	}
	if !empty {
		docs = append(docs, document{text: text[start:], line: startLine})
	}
	return docs
}

func isMarker(line string) bool {
	return len(line) > 3 && (line[:3] == "---" || line[:3] == "...") && strings.Contains(" \t\n", line[3:4])
}

// splitLikeHelm cuts at any line that starts with three dashes, and drops the space at the start of each part.
func splitLikeHelm(text string) []document {
	var docs []document
	line := 0
	for part := range strings.SplitSeq("\n"+strings.TrimSuffix(text, "\n"), "\n---") {
		if body := strings.TrimLeftFunc(part, unicode.IsSpace); body != "" {
			lead := strings.Count(part[:len(part)-len(body)], "\n")
			docs = append(docs, document{text: strings.TrimPrefix(body, "---") + "\n", line: line + lead})
		}
		line += strings.Count(part, "\n") + 1
	}
	return docs
}
