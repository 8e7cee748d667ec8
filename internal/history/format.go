package history

import (
	"maps"
	"slices"
	"time"

	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/internal/object/fieldpath"
	"github.com/kdeploy/kdeploy/internal/source/render"
)

// A content is a source, an object, what a template printed, or a report. One names another by its digest.

type storedSource struct {
	Name            string `json:"name"`
	Namespace       string `json:"namespace"`
	CreateNamespace bool   `json:"createNamespace,omitempty"`
	Kustomize       bool   `json:"kustomize,omitempty"`
	// SkipsWait is what the config says. A source that another needs is waited for all the same.
	SkipsWait  bool              `json:"skipsWait,omitempty"`
	Wait       bool              `json:"wait,omitempty"`
	Conditions []storedCondition `json:"conditions,omitempty"`
	Timeout    time.Duration     `json:"timeout,omitempty"`
	Settle     *time.Duration    `json:"settle,omitempty"`
	After      []string          `json:"after,omitempty"`
	AfterApply []string          `json:"afterApply,omitempty"`
	Depth      int               `json:"depth,omitempty"`
	Objects    []string          `json:"objects,omitempty"`
	Release    *storedRelease    `json:"release,omitempty"`
	// Secrets are the values to mask. They follow from the rest, and are no part of the digest.
	Secrets []string `json:"secrets,omitempty"`
}

type storedCondition struct {
	Kind      string `json:"kind"`
	Name      string `json:"name,omitempty"`
	Condition string `json:"condition"`
	Ready     string `json:"ready,omitempty"`
	Failed    string `json:"failed,omitempty"`
}

type storedRelease struct {
	Name   string `json:"name"`
	Digest string `json:"digest"`
	// Rendering has digests in place of its templates' text.
	Rendering *render.Rendering `json:"rendering,omitempty"`
	Hooks     []storedHook      `json:"hooks,omitempty"`
}

type storedHook struct {
	Object         string   `json:"object"`
	Events         []string `json:"events"`
	Weight         int      `json:"weight,omitempty"`
	DeletePolicies []string `json:"deletePolicies,omitempty"`
}

type storedObject struct {
	Manifest         map[string]any `json:"manifest"`
	Ignored          []storedMark   `json:"ignored,omitempty"`
	Hidden           []storedMark   `json:"hidden,omitempty"`
	Adjusted         []storedMark   `json:"adjusted,omitempty"`
	HasUnknownFields bool           `json:"hasUnknownFields,omitempty"`
}

type storedMark struct {
	Path      string `json:"path"`
	Transform string `json:"transform"`
}

// parts names the contents that the source is made of.
func (s *storedSource) parts() []string {
	digests := append([]string{}, s.Objects...)
	if s.Release == nil {
		return digests
	}
	for _, hook := range s.Release.Hooks {
		digests = append(digests, hook.Object)
	}
	if s.Release.Rendering != nil {
		digests = slices.AppendSeq(digests, maps.Values(s.Release.Rendering.Templates))
		for _, chart := range s.Release.Rendering.Charts {
			digests = slices.AppendSeq(digests, maps.Values(chart.Templates))
		}
	}
	return digests
}

func storeMarks(marks []object.Mark) (stored []storedMark) {
	for _, mark := range marks {
		stored = append(stored, storedMark{mark.Path.String(), mark.Transform})
	}
	return stored
}

func restoreMarks(stored []storedMark) (marks []object.Mark, _ error) {
	for _, mark := range stored {
		path, err := fieldpath.Parse(mark.Path)
		if err != nil {
			return nil, err
		}
		marks = append(marks, object.Mark{Path: path, Transform: mark.Transform})
	}
	return marks, nil
}
