package config

import (
	"net/url"
	"reflect"
	"strings"

	"github.com/kdeploy/kdeploy/internal/object/fieldpath"
)

// ValuesFile is an entry of a source's ValuesFiles that is more than a path. Its String goes into that list.
type ValuesFile struct {
	Path string
	// At is where in the file the values are, such as spec.values.
	At string
	// Optional skips a local file that does not exist, or has nothing at that place.
	Optional bool
}

// writtenValuesFile is such an entry in a file. Load drops one whose condition is false.
type writtenValuesFile struct {
	Path     string `json:"path" doc:"A file or an http(s) URL."`
	At       string `json:"at,omitempty" doc:"Where in the file the values are, such as spec.values. Default: the whole file."`
	Optional bool   `json:"optional,omitempty" doc:"Skip a local file that does not exist, or has nothing at that place. Default: false."`
	If       bool   `json:"if,omitempty" doc:"false leaves the file out. Default: true."`
}

// optionsMark is in no path, and in no URL that a server ever sees.
const optionsMark = "#kdeploy:"

func (f ValuesFile) String() string {
	options := url.Values{}
	if f.At != "" {
		options.Set("at", f.At)
	}
	if f.Optional {
		options.Set("optional", "true")
	}
	if len(options) == 0 {
		return f.Path
	}
	return f.Path + optionsMark + options.Encode()
}

// ParseValuesFile reads any entry of ValuesFiles.
func ParseValuesFile(entry string) ValuesFile {
	path, query, _ := strings.Cut(entry, optionsMark)
	options, _ := url.ParseQuery(query) // String has written it
	return ValuesFile{Path: path, At: options.Get("at"), Optional: options.Has("optional")}
}

// ValuesPaths returns the paths and URLs of the source's values files.
func (s Source) ValuesPaths() (paths []string) {
	for _, entry := range s.ValuesFiles {
		paths = append(paths, ParseValuesFile(entry).Path)
	}
	return paths
}

func (d *decoder) decodeValuesFiles(n *node, path keyPath) (entries []string) {
	d.found.positions[path] = n.at
	for _, item := range d.resolveList(&node{items: asList(n)}, path) {
		at := path.index(len(entries))
		var file writtenValuesFile
		if item.kind != mapNode {
			d.decode(item, at, &file.Path)
			entries = append(entries, file.Path)
			continue
		}
		// The other keys of an entry that is left out are not read.
		if condition := d.resolve(item.get("if"), at.key("if")); condition.kind != nullNode && !d.hasStandIn(condition) &&
			(!d.isKnownAtLoad(condition, at.key("if")) || !d.decodeBool(condition, at.key("if"), "true or false")) {
			continue
		}
		d.decodeFields(item.filterKeys(func(key string) bool { return key != "if" }), at, reflect.ValueOf(&file).Elem(), keysOf(reflect.TypeOf(file)))
		d.found.positions[at] = item.get("path").at
		d.found.unreadable[at] = d.found.unreadable[at.key("path")]
		entries = append(entries, ValuesFile{file.Path, file.At, file.Optional}.String())
	}
	return entries
}

func (f ValuesFile) check(found *problems, path keyPath) {
	checkLocation(found, path, f.Path)
	if f.Optional && schemeOf(f.Path) != "" {
		found.add(path.key("optional"), "only a local file can be optional, since a server that is down would change the values; remove it")
	}
	if f.At == "" {
		checkNotBlank(found, path.key("at"), f.At)
	} else if steps, err := fieldpath.Parse(f.At); err != nil {
		found.add(path.key("at"), "%w", err)
	} else if hasWildcard(steps) {
		found.add(path.key("at"), "the values are at one place; write [0] or [name=NAME] in place of [*]")
	}
}
