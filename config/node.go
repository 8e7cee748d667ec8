package config

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kdeploy/kdeploy/internal/text/expand"
)

// position is a place in a config file. It is zero for a Config built in code.
type position struct {
	file         *file
	line, column int
}

type file struct {
	name  string // as the user gave it
	dir   string // absolute
	order int    // among the files of one Load
}

func newFile(name string, order int) (*file, error) {
	dir, err := filepath.Abs(filepath.Dir(name))
	return &file{name: name, dir: dir, order: order}, err
}

func (p position) String() string {
	if p.line == 0 {
		return p.file.name
	}
	return fmt.Sprintf("%s:%d:%d", p.file.name, p.line, p.column)
}

type nodeKind int

const (
	nullNode nodeKind = iota
	scalarNode
	listNode
	mapNode
	layeredNode // two files set this key; see merge.go
	brokenNode  // its problem has been reported
)

// node is a YAML value with its position and its original text.
type node struct {
	kind    nodeKind
	at      position
	text    string  // a scalar as written: 1.10
	value   any     // and as YAML reads it: 1.1
	items   []*node // of a list; of a layered node, the earlier and the later value
	entries []entry // of a map
	// origin is where a variable's value is written, for one that is used at another place.
	origin   position
	rule     mergeRule
	expanded bool // it came from an expression, and is not expanded again
	// omitted marks a null that drops its key or its item, and unsets one that a later file has put over a value.
	omitted, unsets bool
}

type entry struct {
	key   string
	at    position
	value *node
	// hasAnchor says that an anchor is defined in the value, so the key may exist only to hold that.
	hasAnchor bool
}

func (n *node) broken() *node { return &node{kind: brokenNode, at: n.at} }

// get returns the value of a map's key, or null.
func (n *node) get(key string) *node {
	if i := n.index(key); i >= 0 {
		return n.entries[i].value
	}
	return &node{at: n.at}
}

func (n *node) index(key string) int {
	return slices.IndexFunc(n.entries, func(e entry) bool { return e.key == key })
}

// reach follows a dotted name into maps. It returns nil for a value that is missing or null.
func (n *node) reach(name string) *node {
	for name != "" {
		key, rest, found := expand.CutKey(name, func(key string) bool { return n.get(key).kind != nullNode })
		if !found {
			return nil
		}
		n, name = n.get(key), rest
	}
	return n
}

// filterKeys returns a copy of the map with only the keys for which keep is true.
func (n *node) filterKeys(keep func(key string) bool) *node {
	kept := *n
	kept.entries = slices.DeleteFunc(slices.Clone(n.entries), func(e entry) bool { return !keep(e.key) })
	return &kept
}

// plain converts an expanded node to the Go values that JSON has.
func (n *node) plain() any {
	switch n.kind {
	case listNode:
		list := make([]any, len(n.items))
		for i, item := range n.items {
			list[i] = item.plain()
		}
		return list
	case mapNode:
		fields := make(map[string]any, len(n.entries))
		for _, e := range n.entries {
			fields[e.key] = e.value.plain()
		}
		return fields
	default:
		return n.value
	}
}

// describe names the node for "expected …, found …".
func (n *node) describe() string {
	switch n.kind {
	case nullNode:
		return "nothing"
	case listNode:
		return "a list"
	case mapNode:
		return "a map"
	default:
		return fmt.Sprintf("%q", n.text)
	}
}

// A keyPath names a value of the config, as in sources[2].auth.caFile.
type keyPath string

func (p keyPath) key(name string) keyPath {
	if p == "" {
		return keyPath(name)
	}
	return p + "." + keyPath(name)
}

func (p keyPath) index(i int) keyPath { return keyPath(fmt.Sprintf("%s[%d]", p, i)) }

func (p keyPath) parent() keyPath {
	return p[:max(0, strings.LastIndexAny(string(p), ".["))]
}

// outwards yields the path, and then each of its parents up to the root.
func (p keyPath) outwards(yield func(keyPath) bool) {
	for yield(p) && p != "" {
		p = p.parent()
	}
}
