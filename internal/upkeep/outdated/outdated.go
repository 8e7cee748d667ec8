// Package outdated finds newer versions of a config's remote charts, and moves the config and cluster.lock to them.
package outdated

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/kdeploy/kdeploy/config"
	"github.com/kdeploy/kdeploy/internal/atomicfile"
	"github.com/kdeploy/kdeploy/internal/fault"
	"github.com/kdeploy/kdeploy/internal/limited"
	"github.com/kdeploy/kdeploy/internal/source/fetch"
)

// Chart is one source's.
type Chart struct {
	Source string
	Chart  string
	// Version is as the config has it.
	Version string
	Pinned  string
	Allowed string
	Newest  string
	// Updated is the version that Update has moved it to.
	Updated string
	// AlsoUpdated names the other environments that have moved with it.
	AlsoUpdated []string

	source  config.Source
	isExact bool
}

func (c *Chart) ref(version string) fetch.ChartRef {
	return fetch.ChartRef{Repo: c.source.Repo, Name: c.source.Chart, Version: version}
}

func lockFile(cfg *config.Config) string { return filepath.Join(cfg.Dir, "cluster.lock") }

// List returns the charts whose repositories answer, and an error for each of the others.
func List(ctx context.Context, cfg *config.Config, only []string) (charts []*Chart, _ error) {
	fetcher, err := fetch.New(fetch.Options{LockFile: lockFile(cfg)})
	if err != nil {
		return nil, err
	}
	for _, name := range only {
		if !slices.ContainsFunc(cfg.Sources, func(s config.Source) bool { return s.Name == name }) {
			return nil, fmt.Errorf("--only %s: there is no such source", name)
		}
	}
	for _, s := range cfg.Sources {
		isRemote := s.Repo != "" || fetch.IsOCI(s.Chart)
		if isRemote && !strings.Contains(s.Repo+s.Chart+s.Version, "${{") && (len(only) == 0 || slices.Contains(only, s.Name)) {
			charts = append(charts, &Chart{Source: s.Name, Chart: fetch.Redact(s.Chart), Version: s.Version, source: s})
		}
	}
	var group errgroup.Group
	group.SetLimit(8)
	errs := make([]error, len(charts))
	for i, c := range charts {
		group.Go(func() error {
			v, err := fetcher.Versions(ctx, c.ref(c.Version), c.source.Auth)
			c.Pinned, c.Allowed, c.Newest, c.isExact = v.Pinned, v.Allowed, v.Newest, v.IsExact
			if err != nil {
				charts[i] = nil
			}
			if !errors.Is(err, fetch.ErrNoVersions) {
				errs[i] = fault.WithSource(c.Source, err)
			}
			return nil
		})
	}
	errs = append(errs, group.Wait())
	return slices.DeleteFunc(charts, func(c *Chart) bool { return c == nil }), fault.Join(errs...)
}

// Update moves an exact version to the newest, and the pin of a range to the newest that it allows. Nothing is written
// until every new chart has been fetched. Where there is no cluster.lock, the caller has to make a whole one.
func Update(ctx context.Context, cfg *config.Config, charts []*Chart) (warnings []string, needsLock bool, _ error) {
	_, err := os.Stat(lockFile(cfg))
	needsLock = errors.Is(err, fs.ErrNotExist)
	fetcher, err := fetch.New(fetch.Options{LockFile: lockFile(cfg), Pin: true})
	if err != nil {
		return nil, false, err
	}
	others := otherEnvironments(ctx, cfg)
	files := map[string][]byte{}
	// The last in a line first, so that the columns of the others still hold.
	ordered := slices.SortedStableFunc(slices.Values(charts), func(a, b *Chart) int { return placeOf(cfg, b.Source).column - placeOf(cfg, a.Source).column })
	edited := map[place]bool{}
	for _, c := range ordered {
		version, target := c.Version, c.Allowed
		switch at := placeOf(cfg, c.Source); {
		case !c.isExact && (c.Allowed == "" || c.Allowed == c.Pinned), c.isExact && !fetch.IsNewer(c.Newest, c.Version):
			continue
		case !c.isExact:
		case sharesWithOther(cfg, c, charts):
			warnings = append(warnings, fmt.Sprintf("%s: not updated, since it shares its version with a source that cannot move to %s", c.Source, c.Newest))
			continue
		default:
			if version, target = c.Newest, c.Newest; !edited[at] {
				if err := at.replace(files, c.Version, c.Newest); err != nil {
					warnings = append(warnings, fmt.Sprintf("%s: not updated to %s: %v", c.Source, c.Newest, err))
					continue
				}
			}
			edited[at] = true
		}
		if _, err := fetcher.Chart(ctx, c.ref(version), c.source.Auth); err != nil {
			return warnings, false, fault.WithSource(c.Source, fmt.Errorf("%w; nothing was updated", err))
		}
		c.Updated, c.AlsoUpdated = target, movedWith(cfg, c, others)
	}
	// The lock keeps its other entries, so it suits the config before and after the edits.
	if !needsLock {
		if _, err := fetcher.WriteLock(); err != nil {
			return warnings, false, err
		}
	}
	for name, data := range files {
		if err := atomicfile.Rewrite(name, data); err != nil {
			return warnings, false, err
		}
	}
	return warnings, needsLock, nil
}

type place struct {
	file         string
	line, column int
}

func placeOf(cfg *config.Config, source string) (at place) {
	at.file, at.line, at.column = cfg.VersionPlace(source)
	return at
}

// sharesWithOther is true where a variable or an anchor gives the version to a source with another future.
func sharesWithOther(cfg *config.Config, c *Chart, charts []*Chart) bool {
	return slices.ContainsFunc(cfg.Sources, func(s config.Source) bool {
		return s.Version != "" && placeOf(cfg, s.Name) == placeOf(cfg, c.Source) &&
			!slices.ContainsFunc(charts, func(other *Chart) bool { return other.Source == s.Name && other.Newest == c.Newest })
	})
}

// replace edits the file's bytes in files, so that all else stays as it was saved.
func (at place) replace(files map[string][]byte, old, version string) (err error) {
	data, read := files[at.file]
	if !read {
		if data, err = limited.Settings.ReadFile(at.file); err != nil {
			return err
		}
	}
	lines := bytes.SplitAfter(data, []byte("\n"))
	// After a byte-order mark come the earlier columns, an anchor, a tag and a quote.
	pattern, err := regexp.Compile(fmt.Sprintf(`^(\x{feff}?(?s:.){%d}(?:[&!]\S+ +)*["']?)%s\b`, at.column-1, regexp.QuoteMeta(old)))
	if err != nil || at.line < 1 || at.line > len(lines) || !pattern.Match(lines[at.line-1]) {
		return fmt.Errorf("%s:%d does not hold %s as plain UTF-8 text; set the version where it comes from, and run kdeploy pin", at.file, at.line, old)
	}
	lines[at.line-1] = pattern.ReplaceAll(lines[at.line-1], []byte("${1}"+version))
	files[at.file] = bytes.Join(lines, nil)
	return nil
}
