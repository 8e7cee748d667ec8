package diff

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kdeploy/kdeploy/config"
	"github.com/kdeploy/kdeploy/internal/fault"
	"github.com/kdeploy/kdeploy/internal/limited"
	"github.com/kdeploy/kdeploy/internal/sandbox"
	"github.com/kdeploy/kdeploy/internal/source/desired"
	"github.com/kdeploy/kdeploy/stacks/report"
)

func (b *reportBuilder) addSource(name string) {
	before, after := b.before.Source(name), b.after.Source(name)
	source := report.Source{Name: name, Status: report.Planned}
	if after != nil {
		source.Objects, source.Chart = len(after.Objects), b.chartOf(cmp.Or(b.before.SourceOfRelease(after), before), after)
	}
	if b.isHandedOver(name) {
		source.Status, source.Chart = report.HandedOver, report.Chart{}
	} else if reason := b.whyUnknown(name); reason != "" {
		source.Status, source.Message = report.Skipped, b.text(reason)
		if b.mayHaveChanged(before, after) {
			source.Status = report.Deferred
		}
		if b.before.err == nil {
			b.warn(name + ": " + reason)
		}
	} else if after != nil {
		if variables := slices.DeleteFunc(slices.Clone(after.StandIns), func(standIn string) bool { return !sandbox.IsEnv(standIn) }); len(variables) > 0 {
			b.warn(fmt.Sprintf("%s: diff reads no environment variable, and has put in %s; pass --var, or --trust", name, strings.Join(variables, ", ")))
		}
	}
	if after != nil && after.Config.Handover != "" && !b.isHandedOver(name) {
		if source.Handover.Status = report.Planned; after.Config.Handover == config.HandOverToHelm {
			source.Handover.To = string(config.HandOverToHelm)
		}
	}
	b.Sources = append(b.Sources, source)
}

// isHandedOver reports whether the base has handed the source over, and the working tree does not take it back. No up applies its changes then.
func (b *reportBuilder) isHandedOver(name string) bool {
	before, after := b.before.Source(name), b.after.Source(name)
	return before != nil && before.Config.Handover != "" && (after == nil || after.Config.Handover != "")
}

func (b *reportBuilder) chartOf(before, after *desired.Source) report.Chart {
	name, version := after.Chart()
	chart := report.Chart{Name: b.mask.Text(name), Version: b.mask.Text(version)}
	if before != nil && name != "" {
		if _, previous := before.Chart(); previous != version {
			chart.Previous = b.mask.Text(previous)
		}
	}
	return chart
}

// whyUnknown is empty for a source that each side either has rendered, or lacks.
func (b *reportBuilder) whyUnknown(name string) string {
	if reason := whyNotRendered(b.after.Source(name)); reason != "" {
		return "not rendered: " + reason
	}
	if b.before.err != nil {
		return "not rendered at " + b.Base.Ref
	}
	if reason := whyNotRendered(b.before.Source(name)); reason != "" {
		return fmt.Sprintf("not rendered at %s: %s", b.Base.Ref, reason)
	}
	return ""
}

func whyNotRendered(source *desired.Source) string {
	switch {
	case source == nil:
		return ""
	case source.Config.IsStack():
		return "it is a Pulumi stack, which diff does not run or read"
	case !source.Waiting:
		return ""
	case source.Blocker == nil:
		return "it needs the outputs of " + strings.Join(source.Uses.Pending, ", ")
	case len(source.StandIns) > 0 && !errors.Is(source.Blocker.Err, sandbox.ErrDenied):
		return "with stand-ins for its secrets and environment variables: " + firstMessage(source.Blocker.Err)
	default:
		return firstMessage(source.Blocker.Err)
	}
}

func firstMessage(err error) string { return fault.List(err)[0].Message }

// mayHaveChanged is for a source that cannot be compared. It looks at its settings, and at the files that those name.
func (b *reportBuilder) mayHaveChanged(before, after *desired.Source) bool {
	if before == nil || after == nil || before.Waiting != after.Waiting {
		return true
	}
	oldSettings, oldPaths := inputsOf(b.before, before)
	newSettings, newPaths := inputsOf(b.after, after)
	if oldSettings != newSettings || len(oldPaths) != len(newPaths) {
		return true
	}
	old, present := b.comparison.old, b.comparison.new
	for i := range oldPaths {
		// A Pulumi project's folder also has what its language has installed there.
		if old.hasFilesOtherThan(oldPaths[i], newPaths[i]) || !after.Config.IsStack() && present.hasFilesOtherThan(newPaths[i], oldPaths[i]) {
			return true
		}
	}
	return false
}

// inputsOf returns a source's settings as JSON, and apart from them its local paths, which differ between the sides.
func inputsOf(s side, source *desired.Source) (settings string, paths []string) {
	for _, given := range s.config.Sources {
		if given.Name != source.Name {
			continue
		}
		paths = append(slices.Concat(given.Files, given.ValuesPaths()), given.Kustomize, given.Chart, given.Pulumi)
		inputs := []any{given.Each}
		for _, entry := range given.ValuesFiles {
			inputs = append(inputs, config.ParseValuesFile(entry))
		}
		given.Backend, given.Auth.CAFile, given.ValuesFiles = "", "", nil
		inputs = append(inputs, given)
		if !given.IsStack() {
			inputs = append(inputs, s.config.Transforms)
		}
		if given.Substitute {
			inputs = append(inputs, s.config.Vars)
		}
		data, _ := json.Marshal(inputs) // a loaded config has only JSON's types
		settings = string(data)
	}
	paths = slices.DeleteFunc(paths, func(path string) bool { return !filepath.IsAbs(path) })
	for _, path := range paths {
		quoted, _ := json.Marshal(path)
		rel, _ := filepath.Rel(s.config.Dir, path) // both are absolute
		settings = strings.ReplaceAll(settings, string(quoted), rel)
	}
	return settings, paths
}

// hasFilesOtherThan reports whether a file, a folder or a glob's folder in the tree has a file that the other path lacks, or has with other content.
func (t tree) hasFilesOtherThan(path, other string) bool {
	for strings.ContainsAny(filepath.Base(path), "*?[") || strings.Contains(path, "*") {
		path, other = filepath.Dir(path), filepath.Dir(other)
	}
	if sandbox.New(t.root).Check(path) != nil {
		return false
	}
	differs := false
	_ = filepath.WalkDir(path, func(file string, entry fs.DirEntry, err error) error { // what cannot be read is left out
		if rel, _ := filepath.Rel(path, file); err == nil && entry.Type().IsRegular() && !sandbox.IsInGitDir(rel) {
			ours, _ := limited.Input.ReadFile(file)
			theirs, err := limited.Input.ReadFile(filepath.Join(other, rel))
			differs = differs || err != nil || !bytes.Equal(ours, theirs)
		}
		return nil
	})
	return differs
}
