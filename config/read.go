package config

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/kdeploy/kdeploy/internal/text/yamltext"
)

// readText returns a file as UTF-8 with LF line ends. Its errors leave the
// file's name to the caller.
func (c *Config) readText(name string) (string, error) {
	if err := c.sandbox.Check(name); err != nil {
		return "", err
	}
	data, err := readHead(name, maxFileSize+1)
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return "", pathErr.Err
	} else if err != nil {
		return "", err
	}
	if len(data) > maxFileSize {
		return "", fmt.Errorf("the file is larger than the limit of %d MiB", maxFileSize>>20)
	}
	text, err := yamltext.Decode(data)
	if err != nil {
		return "", errors.New("the file is not UTF-8 text; save it as UTF-8")
	}
	return text, nil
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
func (d *decoder) readFile(f *file) *node {
	text, err := d.config.readText(f.name)
	if errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf("%w; create a config with \"kdeploy init\", or name yours with -c", err)
	}
	if err != nil {
		d.found.addAt(position{file: f}, "", "%w", err)
		return nil
	}
	return parse(f, text, d.found)
}

func parse(f *file, text string, found *problems) *node {
	text = withoutJSONEscapes(text)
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
		case builder.aborted:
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
