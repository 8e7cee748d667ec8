// Package outdated finds newer versions of a config's remote charts, and moves the config and cluster.lock to them.
package outdated

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/kdeploy/kdeploy/config"
	"github.com/kdeploy/kdeploy/internal/atomicfile"
	"github.com/kdeploy/kdeploy/internal/fault"
	"github.com/kdeploy/kdeploy/internal/limited"
	"github.com/kdeploy/kdeploy/internal/redact"
	"github.com/kdeploy/kdeploy/internal/source/fetch"
)

// Chart is one source's, in one environment.
type Chart struct {
	Config *config.Config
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
	// explain adds to an error the secrets of the login that could not be read.
	explain func(error) error
}

func (c *Chart) ref(version string) fetch.ChartRef {
	return fetch.ChartRef{Repo: c.source.Repo, Name: c.source.Chart, Version: version}
}

// List returns the charts whose repositories answer, and an error for each of the others. Selected has the names of
// the sources to list, for each config. A source's environments follow each other.
func List(ctx context.Context, configs []*config.Config, selected [][]string) (charts []*Chart, _ error) {
	fetcher, err := fetch.New(fetch.LockOf(configs[0].Dir, nil))
	if err != nil {
		return nil, err
	}
	for i, cfg := range configs {
		for _, s := range cfg.Sources {
			isRemote := s.Repo != "" || fetch.IsOCI(s.Chart)
			if !slices.Contains(selected[i], s.Name) || !isRemote && !strings.HasPrefix(s.Chart, "${{") {
				continue
			}
			resolved, err := cfg.ResolveAddress(ctx, s.Name, &redact.Mask{})
			if err != nil {
				return nil, err
			}
			if s = resolved.Source; resolved.IsLocated() && (s.Repo != "" || fetch.IsOCI(s.Chart)) {
				charts = append(charts, &Chart{Config: cfg, Source: s.Name, Chart: fetch.Redact(s.Chart), Version: s.Version, source: s, explain: resolved.WithUnreadSecrets})
			}
		}
	}
	order := slices.Concat(selected...)
	slices.SortStableFunc(charts, func(a, b *Chart) int { return slices.Index(order, a.Source) - slices.Index(order, b.Source) })

	type question struct {
		ref  fetch.ChartRef
		auth config.Auth
	}
	answers := map[question]func() (fetch.Versions, error){}
	var group errgroup.Group
	group.SetLimit(8)
	for _, c := range charts {
		if q := (question{c.ref(c.Version), c.source.Auth}); answers[q] == nil {
			answer := sync.OnceValues(func() (fetch.Versions, error) { return fetcher.Versions(ctx, q.ref, q.auth) })
			answers[q] = answer
			group.Go(func() error {
				_, _ = answer() // each chart gets the result below
				return nil
			})
		}
	}
	errs := []error{group.Wait()}
	charts = slices.DeleteFunc(charts, func(c *Chart) bool {
		v, err := answers[question{c.ref(c.Version), c.source.Auth}]()
		c.Pinned, c.Allowed, c.Newest, c.isExact = v.Pinned, v.Allowed, v.Newest, v.IsExact
		if !errors.Is(err, fetch.ErrNoVersions) {
			errs = append(errs, fault.WithSource(c.Source, c.explain(err)))
		}
		return err != nil
	})
	return charts, fault.Distinct(fault.Join(errs...))
}

// Update moves an exact version to the newest, and the pin of a range to the newest that it allows. Nothing is written
// until every new chart has been fetched. Where there is no cluster.lock, the caller has to make a whole one.
func Update(ctx context.Context, configs []*config.Config, charts []*Chart, lock fetch.Options) (warnings []string, needsLock bool, _ error) {
	lock.Pin = true
	_, err := os.Stat(lock.LockFile)
	needsLock = errors.Is(err, fs.ErrNotExist)
	fetcher, err := fetch.New(lock)
	if err != nil {
		return nil, false, err
	}
	others := otherEnvironments(ctx, configs)
	files := map[string][]byte{}
	// The last in a line first, so that the columns of the others still hold.
	ordered := slices.SortedStableFunc(slices.Values(charts), func(a, b *Chart) int { return b.place().column - a.place().column })
	edited := map[place]bool{}
	for _, c := range ordered {
		version, target := c.Version, c.Allowed
		switch at := c.place(); {
		case !c.isExact && (c.Allowed == "" || c.Allowed == c.Pinned), c.isExact && !fetch.IsNewer(c.Newest, c.Version):
			continue
		case !c.isExact:
		case sharesWithOther(configs, c, charts):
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
		c.Updated, c.AlsoUpdated = target, movedWith(c, others)
	}
	// The lock keeps its other entries, so it suits the config before and after the edits.
	if !needsLock {
		if _, err := fetcher.WriteLock(false); err != nil {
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

func (c *Chart) place() place { return placeOf(c.Config, c.Source) }

func placeOf(cfg *config.Config, source string) (at place) {
	at.file, at.line, at.column = cfg.VersionPlace(source)
	return at
}

// sharesWithOther is true where a variable or an anchor gives the version to a source with another future.
func sharesWithOther(configs []*config.Config, c *Chart, charts []*Chart) bool {
	for _, cfg := range configs {
		for _, s := range cfg.Sources {
			follows := func(other *Chart) bool {
				return other.Config == cfg && other.Source == s.Name && other.Newest == c.Newest
			}
			if s.Version != "" && placeOf(cfg, s.Name) == c.place() && !slices.ContainsFunc(charts, follows) {
				return true
			}
		}
	}
	return false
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
