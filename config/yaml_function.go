package config

import (
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"go.yaml.in/yaml/v4"
)

// readYAML returns what yaml(name) gives: the file's document, or a list if it has several. Nothing in it is an expression.
func (d *decoder) readYAML(name string, at position) (*node, error) {
	path := absolute(at.file.dir, name)
	if n, read := d.documents[path]; read {
		return n, nil
	}
	f := &file{name: path, dir: filepath.Dir(path), order: at.file.order}
	if !filepath.IsAbs(name) {
		f.name = filepath.Join(filepath.Dir(at.file.name), name)
	}
	text, err := d.config.readText(path)
	if err != nil {
		return nil, fmt.Errorf("yaml(): cannot read %s: %w", f.name, err)
	}
	n, err := d.parseDocuments(f, text)
	if err != nil {
		return nil, fmt.Errorf("yaml(): %w", err)
	}
	d.documents[path] = n
	return n, nil
}

func (d *decoder) parseDocuments(f *file, text string) (*node, error) {
	text = withoutJSONEscapes(text)
	all := &node{kind: listNode, at: position{f, 1, 1}}
	builder := treeBuilder{file: f, found: newProblems(), escape: d.parser.Escape}
	for documents := yaml.NewDecoder(strings.NewReader(text)); ; {
		var document yaml.Node
		if err := documents.Decode(&document); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			at, cause := explainSyntax(f, text, err)
			return nil, fmt.Errorf("%s: %s", at, cause)
		}
		switch n := builder.build(document.Content[0], 0); {
		case len(builder.found.list) > 0:
			return nil, builder.found.format(builder.found.list, nil)[0]
		case n.get("sops").get("mac").kind == scalarNode:
			return nil, fmt.Errorf("%s is encrypted with SOPS; list it under valuesFiles, which decrypts it", f.name)
		case n.kind != nullNode:
			all.items = append(all.items, n)
		}
	}
	switch len(all.items) {
	case 0:
		return nil, fmt.Errorf("%s is empty; write {} or [] in it if that is meant", f.name)
	case 1:
		return all.items[0], nil
	default:
		return all, nil
	}
}
