// Package selection turns --only, --skip and --selector into the names of sources.
package selection

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/kdeploy/kdeploy/config"
	"github.com/kdeploy/kdeploy/internal/text/spell"
)

// ErrOnlyElsewhere says that a run has nothing to do in this environment. It is no failure of the run.
var ErrOnlyElsewhere = errors.New("no source of this environment is selected")

// Selection includes a source that matches one of Only, and the Selector, and none of Skip. An empty field sets no condition.
type Selection struct {
	// Only and Skip hold names or globs.
	Only, Skip []string
	// Selector is a Kubernetes label selector.
	Selector string
	// Together holds the sources of all the environments of one command. A pattern has to match in only one of those.
	Together []config.Source
}

// IsAll reports whether no condition is set.
func (s Selection) IsAll() bool { return len(s.Only)+len(s.Skip) == 0 && s.Selector == "" }

// Check reports a malformed glob or selector.
func (s Selection) Check() error {
	for _, pattern := range slices.Concat(s.Only, s.Skip) {
		if _, err := path.Match(pattern, ""); err != nil {
			return fmt.Errorf("%q is neither a source's name nor a glob, such as 'tenant-*'", pattern)
		}
	}
	const advice = "write it as in tier=app, 'tier!=app,team' or 'tier in (app,db)'"
	if selector, err := labels.Parse(s.Selector); err != nil {
		return fmt.Errorf("--selector %s: %w; %s", s.Selector, err, advice)
	} else if s.Selector != "" && selector.Empty() {
		return errors.New("--selector is blank; " + advice)
	}
	return nil
}

// Names returns the selected ones of the known sources, or nil if the run is not limited. It never returns an empty list.
// The labels are those in cfg. A known source that has left the config has none, and no selector includes it.
func (s Selection) Names(ctx context.Context, cfg *config.Config, known []string) ([]string, error) {
	if err := s.Check(); err != nil || s.IsAll() {
		return nil, err
	}
	known = distinct(known)
	together := NamesOf(s.Together)
	for _, pattern := range s.Only {
		if !matchesAny(pattern, known) && !matchesAny(pattern, together) {
			return nil, noSuchSource("--only", pattern, distinct(slices.Concat(known, together)))
		}
	}
	// A misspelt --skip would change the source that it was meant to protect. One that is absent only here does no harm.
	for _, pattern := range s.Skip {
		isInOther := func(other *config.Config) bool { return matchesAny(pattern, NamesOf(other.Sources)) }
		if !matchesAny(pattern, slices.Concat(known, together, NamesOf(cfg.Sources))) && !slices.ContainsFunc(cfg.OtherEnvironments(ctx), isInOther) {
			return nil, noSuchSource("--skip", pattern, known)
		}
	}
	selected := s.Matching(cfg.Sources, known)
	switch {
	case len(s.Only) == 0 && s.Selector == "" && len(selected) == len(known):
		return nil, nil
	case len(selected) > 0:
		return selected, nil
	case slices.ContainsFunc(s.Together, func(source config.Source) bool {
		return len(s.Matching([]config.Source{source}, NamesOf([]config.Source{source}))) > 0
	}):
		return nil, ErrOnlyElsewhere
	case s.Selector != "" && len(Selection{Selector: s.Selector}.Matching(cfg.Sources, known)) == 0:
		return nil, fmt.Errorf("--selector %s: no source has such labels; %s", s.Selector, describeLabels(cfg.Sources))
	}
	return nil, fmt.Errorf("%s leaves no source; a source must match all of these flags", s)
}

// Matching is Names without the checks, for when more sources may become known. Its list can be empty, and is never nil.
func (s Selection) Matching(configured []config.Source, known []string) []string {
	selector, err := labels.Parse(s.Selector)
	if err != nil {
		selector = labels.Nothing()
	}
	labelsOf := map[string]labels.Set{}
	for _, source := range configured {
		labelsOf[source.Name] = source.Labels
	}
	selected := []string{}
	for _, name := range known {
		own, isConfigured := labelsOf[name]
		if s.isNamed(name) && !s.Skips(name) && (s.Selector == "" || isConfigured && selector.Matches(own)) {
			selected = append(selected, name)
		}
	}
	return selected
}

// Skips reports whether a source matches one of Skip.
func (s Selection) Skips(source string) bool { return isMatchedBy(s.Skip, source) }

func (s Selection) isNamed(source string) bool {
	return len(s.Only) == 0 || isMatchedBy(s.Only, source)
}

// HowToInclude is the remedy for a run that needs a source which is not selected.
func (s Selection) HowToInclude(source string) string {
	var steps []string
	if !s.isNamed(source) {
		steps = append(steps, "add --only "+source)
	}
	if s.Skips(source) {
		steps = append(steps, "do not --skip "+source)
	}
	if s.Selector != "" || len(steps) == 0 {
		steps = append(steps, "use a --selector that includes "+source)
	}
	return strings.Join(steps, ", and ")
}

// String returns the flags.
func (s Selection) String() string {
	var flags []string
	for _, pattern := range s.Only {
		flags = append(flags, "--only "+pattern)
	}
	if s.Selector != "" {
		flags = append(flags, "--selector "+s.Selector)
	}
	for _, pattern := range s.Skip {
		flags = append(flags, "--skip "+pattern)
	}
	return strings.Join(flags, " ")
}

// NamesOf returns the names of the enabled sources.
func NamesOf(sources []config.Source) (names []string) {
	for _, source := range sources {
		if source.Enabled == nil || *source.Enabled {
			names = append(names, source.Name)
		}
	}
	return names
}

func matches(pattern, name string) bool {
	isMatch, _ := path.Match(pattern, name) // Check reports a malformed pattern
	return isMatch
}

func matchesAny(pattern string, names []string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return matches(pattern, name) })
}

func isMatchedBy(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool { return matches(pattern, name) })
}

// distinct keeps the order.
func distinct(texts []string) []string {
	seen := map[string]bool{}
	return slices.DeleteFunc(slices.Clone(texts), func(text string) (repeated bool) {
		repeated, seen[text] = seen[text], true
		return repeated
	})
}

// maxListed is how many choices a message lists.
const maxListed = 25

func noSuchSource(flag, pattern string, known []string) error {
	advice := "choose from " + strings.Join(known, ", ")
	switch {
	case pattern == "":
		return fmt.Errorf("%s is empty; it must name a source", flag)
	case strings.Contains(pattern, ","):
		advice = "repeat " + flag + " for each name"
	case strings.Contains(pattern, "="):
		advice = "to select by label, use --selector"
	case len(known) == 0:
		advice = "the deployment has none"
	case len(known) > maxListed:
		advice = spell.Suggest(pattern, known)
	}
	return fmt.Errorf("%s %s: there is no such source; %s", flag, pattern, advice)
}

func describeLabels(sources []config.Source) string {
	var all []string
	for _, source := range sources {
		for key, value := range source.Labels {
			all = append(all, key+"="+value)
		}
	}
	slices.Sort(all)
	switch all = slices.Compact(all); {
	case len(all) == 0:
		return "set labels on the sources in the config"
	case len(all) > maxListed:
		all = append(all[:maxListed], "and more")
	}
	return "the config has " + strings.Join(all, ", ")
}
