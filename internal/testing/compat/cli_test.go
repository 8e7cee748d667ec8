package compat

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// These tests read generated docs. Tests in e2e and config keep those current.

// flagRow matches a row such as "| `-c, --config FILE` | ...".
var flagRow = regexp.MustCompile("^\\| `(?:(-\\w), )?(--[\\w-]+)( [^`]+)?` \\|")

func TestTheReleasedCommandsAndFlagsStillExist(t *testing.T) {
	checkListing(t, "commands.txt", func(t *testing.T, root string) (lines []string) {
		var commands, globalFlags []string
		for line := range strings.Lines(readFile(t, filepath.Join(root, "docs", "commands.md"))) {
			if strings.HasPrefix(line, "## kdeploy ") {
				commands = append(commands, strings.TrimSpace(strings.TrimPrefix(line, "## ")))
			}
			for _, flag := range flagsIn(line) {
				if len(commands) == 0 {
					globalFlags = append(globalFlags, flag)
				} else {
					lines = append(lines, commands[len(commands)-1]+" "+flag)
				}
			}
		}
		for _, flag := range globalFlags {
			lines = append(lines, "kdeploy "+flag)
		}
		return append(lines, commands...)
	})
}

// flagsIn returns the spellings of the flag in a table row. The name of its value is free to change.
func flagsIn(line string) []string {
	match := flagRow.FindStringSubmatch(line)
	if match == nil {
		return nil
	}
	short, long := match[1], match[2]
	if match[3] != "" {
		long += " VALUE"
	}
	if short == "" {
		return []string{long}
	}
	return []string{long, long + " or " + short}
}

// schema is the part of JSON Schema that says which keys exist, and what they take.
type schema struct {
	Ref               string `json:"$ref"`
	Type              string
	Const             string
	Enum              []string
	AnyOf             []schema
	Items             *schema
	Properties        map[string]schema
	PatternProperties map[string]schema
	Defs              map[string]schema `json:"$defs"`
}

func TestTheReleasedConfigKeysStillExist(t *testing.T) {
	checkListing(t, "config.txt", func(t *testing.T, root string) []string {
		var top schema
		must(t, json.Unmarshal([]byte(readFile(t, filepath.Join(root, "docs", "cluster.schema.json"))), &top))
		return top.keys("", top.Defs)
	})
}

// keys lists every path with each type or fixed value that it takes.
func (s schema) keys(path string, defs map[string]schema) (lines []string) {
	switch {
	case s.Ref == "#/$defs/expression" || s.Type == "null":
		return nil // nearly every key takes these
	case s.Ref != "":
		return defs[strings.TrimPrefix(s.Ref, "#/$defs/")].keys(path, defs)
	case s.Const != "":
		s.Enum = []string{s.Const}
	case s.Type != "" && s.Enum == nil && path != "":
		lines = append(lines, path+": "+s.Type)
	}
	for _, value := range s.Enum {
		lines = append(lines, fmt.Sprintf("%s: %q", path, value))
	}
	for _, choice := range s.AnyOf {
		lines = append(lines, choice.keys(path, defs)...)
	}
	if s.Items != nil {
		lines = append(lines, s.Items.keys(path+"[]", defs)...)
	}
	for key, value := range s.Properties {
		lines = append(lines, value.keys(path+"."+key, defs)...)
	}
	for pattern := range s.PatternProperties {
		lines = append(lines, path+"./"+pattern+"/")
	}
	return lines
}
