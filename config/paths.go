package config

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

const fileScheme = "file://"

var (
	urlScheme = regexp.MustCompile(`^([a-zA-Z][a-zA-Z0-9+.-]*)://`)
	// The addresses without a URL scheme that kustomize treats as git repositories.
	gitAddress = regexp.MustCompile(`^(git::|(?i:github\.com)[/:]|[a-zA-Z][a-zA-Z0-9-]*@[^/]+:)`)
)

// schemeOf returns a URL's scheme in lower case, and "" for a path.
func schemeOf(address string) string {
	if match := urlScheme.FindStringSubmatch(address); match != nil {
		return strings.ToLower(match[1])
	}
	return ""
}

func absolute(dir, path string) string {
	if path == "" || filepath.IsAbs(path) || schemeOf(path) != "" {
		return path
	}
	return filepath.Join(dir, path)
}

// makePathsAbsolute resolves each local path against the folder of the config file that
// sets it. Glob characters in that folder need no escaping, because the glob code matches
// existing folders literally.
func (c *Config) makePathsAbsolute(positions map[keyPath]position) {
	from := func(path keyPath, target *string) {
		// An output or a secret may turn out to be a URL.
		if *target != "" && !c.startsDeferred(*target) {
			*target = absolute(positions[path].file.dir, *target)
		}
	}
	fromBackend := func(path keyPath, url *string) {
		// Pulumi does not percent-decode this path, and expands ~ itself.
		if rest, local := strings.CutPrefix(*url, fileScheme); local && !strings.HasPrefix(rest, "~") {
			folder, _, _ := strings.Cut(rest, "?")
			query := rest[len(folder):]
			from(path, &folder)
			*url = fileScheme + folder + query
		}
	}
	for i := range c.Sources {
		source, path := &c.Sources[i], keyPath("sources").index(i)
		for j := range source.Files {
			from(path.key("files").index(j), &source.Files[j])
		}
		for j := range source.ValuesFiles {
			file := ParseValuesFile(source.ValuesFiles[j])
			from(path.key("valuesFiles").index(j), &file.Path)
			source.ValuesFiles[j] = file.String()
		}
		if !gitAddress.MatchString(source.Kustomize) {
			from(path.key("kustomize"), &source.Kustomize)
		}
		if source.Repo == "" && !gitAddress.MatchString(source.Chart) {
			from(path.key("chart"), &source.Chart)
		}
		from(path.key("auth.caFile"), &source.Auth.CAFile)
		from(path.key("pulumi"), &source.Pulumi)
		fromBackend(path.key("backend"), &source.Backend)
	}
	fromBackend("state.backend", &c.State.Backend)
}

// checkChartFolder catches "chart: bitnami/redis" without a repo. It must run before paths
// are made absolute, after which that looks like any local path.
func (d *decoder) checkChartFolder(s Source, path keyPath) {
	bare := s.Chart != "" && !strings.HasPrefix(s.Chart, ".") && !filepath.IsAbs(s.Chart) && schemeOf(s.Chart) == "" && !gitAddress.MatchString(s.Chart)
	if !bare || s.Repo != "" || d.parser.IsDeferred(s.Chart) || d.found.unreadable[path.key("repo")] {
		return
	}
	dir := d.found.positions[path.key("chart")].file.dir
	if _, err := os.Stat(filepath.Join(dir, s.Chart)); errors.Is(err, fs.ErrNotExist) {
		d.found.add(path.key("chart"), "there is no folder or file %q in %s; for a chart from a repository, give its name and set repo to the repository's URL", s.Chart, dir)
	}
}

// originSuffix gives the position of a text that comes from a variable.
const originSuffix = "@origin"

// VersionPlace says where a source's version is written, through any variables and anchors. File is empty
// if it has none, or the Config was built in code.
func (c *Config) VersionPlace(source string) (file string, line, column int) {
	for path, s := range c.enabledSources {
		at := cmp.Or(c.positions[path.key("version")+originSuffix], c.positions[path.key("version")])
		if s.Name == source && at.file != nil {
			return at.file.name, at.line, at.column
		}
	}
	return "", 0, 0
}
