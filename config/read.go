package config

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v4"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// readText returns a file as UTF-8 with LF line ends. Its errors leave the
// file's name to the caller.
func readText(name string) (string, error) {
	data, err := readHead(name, maxFileSize+1)
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return "", pathErr.Err
	} else if err != nil {
		return "", err
	}
	if len(data) > maxFileSize {
		return "", fmt.Errorf("the file is larger than the limit of %d MiB", maxFileSize>>20)
	}
	data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil || !utf8.Valid(data) || bytes.IndexByte(data, 0) >= 0 {
		return "", errors.New("the file is not UTF-8 text; save it as UTF-8")
	}
	return strings.ReplaceAll(string(data), "\r\n", "\n"), nil
}

func readHead(name string, limit int64) ([]byte, error) {
	f, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer func() { _ = f.Close() }()
	return io.ReadAll(io.LimitReader(f, limit))
}

// readFile parses one config file. It returns nil if the file is unusable.
func readFile(f *file, found *problems) *node {
	text, err := readText(f.name)
	if errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf("%w; create a config with \"kdeploy init\", or name yours with -c", err)
	}
	if err != nil {
		found.addAt(position{file: f}, "", "%w", err)
		return nil
	}
	return parse(f, text, found)
}

func parse(f *file, text string, found *problems) *node {
	root := &node{kind: mapNode, at: position{f, 1, 1}}
	builder := treeBuilder{file: f, found: found}
	documents := yaml.NewDecoder(strings.NewReader(text))
	for seen := false; ; {
		var document yaml.Node
		if err := documents.Decode(&document); errors.Is(err, io.EOF) {
			return root
		} else if err != nil {
			at, cause := explainSyntax(f, text, err)
			found.addAt(at, "", "%s", cause)
			return nil
		}
		switch n := builder.build(document.Content[0], 0); {
		case builder.refused:
			return nil
		case n.kind == nullNode:
		case seen:
			found.addAt(n.at, "", "a second YAML document starts here; a config is one document, so move this one to a file of its own and repeat -c")
			return nil
		case n.kind != mapNode:
			found.addAt(n.at, "", "this is not a kdeploy config; expected keys such as apiVersion, name and sources")
			return nil
		default:
			root, seen = n, true
		}
	}
}

// The parser tells places only in its message: first that of the construct
// which it was reading, if any, then that of the fault.
var syntaxMessage = regexp.MustCompile(`^yaml: (?:(while .*?) at line (\d+)(?:, column (\d+))?: )?(?:line (\d+)(?:, column (\d+))?: )?(.*)`)

func explainSyntax(f *file, text string, err error) (position, string) {
	parts := syntaxMessage.FindStringSubmatch(err.Error())
	if parts == nil {
		return position{file: f}, err.Error()
	}
	doing, cause := parts[1], parts[6]
	start, at := mark(f, parts[2], parts[3]), mark(f, parts[4], parts[5])
	if at.line == 0 || strings.Contains(doing, "simple key") {
		at = start
	}
	var line string
	if lines := strings.Split(text, "\n"); at.line > 0 && at.line <= len(lines) {
		line = lines[at.line-1]
	}
	indentation := line[:len(line)-len(strings.TrimLeft(line, " \t-"))]
	switch {
	case strings.Contains(indentation, "\t"):
		return at, "a tab indents this line; YAML allows only spaces there"
	case strings.Contains(doing, "flow") && strings.Contains(line, "${{"):
		return at, `invalid YAML: inside [ ] or { } an expression needs quotes, as in ["${{ vars.NAME }}"]`
	case start.line != 0 && start.line != at.line:
		return at, fmt.Sprintf("invalid YAML: %s, %s that starts on line %d", cause, doing, start.line)
	default:
		return at, "invalid YAML: " + cause
	}
}

func mark(f *file, line, column string) position {
	at := position{file: f}
	// What the message leaves out is zero.
	at.line, _ = strconv.Atoi(line)
	at.column, _ = strconv.Atoi(column)
	at.column = max(at.column, 1)
	return at
}
