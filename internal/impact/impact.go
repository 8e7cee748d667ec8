// Package impact tells what a change of objects does to running pods.
package impact

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/stacks/report"
)

// Change is one object before and after a run: either as the server stores it, or on both sides as it is rendered.
// Only rendered objects carry the transforms' marks, since in stored ones they have had their effect.
type Change struct {
	ID object.ID
	// Name is how a report names the object.
	Name report.Object
	// Before is nil for an object that is created, and After for one that is deleted.
	Before, After *object.Object
	// Replaced says that the object is deleted and created again.
	Replaced bool
}

// NewChange takes nil for one of before and after at most.
func NewChange(name report.Object, before, after *object.Object) Change {
	return Change{ID: cmp.Or(after, before).ID(), Name: name, Before: before, After: after}
}

func (c Change) impact(kind report.ImpactType, pods int, reason string) report.Impact {
	return report.Impact{Type: kind, Object: c.Name, Pods: pods, Reason: reason}
}

// Of returns the restarts, the downtime and the stale config that follow from the changes, in their order. It needs no cluster.
// The changes must include the workloads that stay the same. The reasons are not masked.
func Of(changes []Change) (impacts []report.Impact) {
	configs := configChanges(changes)
	for _, c := range changes {
		if c.Before == nil || c.After == nil || !keepsPods(c.ID, c.After.Unstructured) {
			continue
		}
		before, after := workloadOf(c.Before.Unstructured), workloadOf(c.After.Unstructured)
		running := min(before.replicas, after.replicas)
		restarted, reason := restartOf(c, configs)
		if restarted > 0 {
			impacts = append(impacts, c.impact(report.Restart, before.known(restarted), reason))
			if reason := downtimeOf(c, restarted == running); reason != "" {
				impacts = append(impacts, c.impact(report.Downtime, before.known(restarted), reason))
			}
		}
		if stale := configs.staleIn(c.Before); len(stale) > 0 && running > restarted {
			impacts = append(impacts, c.impact(report.StaleConfig, before.known(running-restarted), "its pods keep the old "+list(stale)))
		}
	}
	return impacts
}

// maxListed keeps a reason to one line.
const maxListed = 4

// list joins words as in a sentence.
func list(words []string) string {
	if len(words) > maxListed {
		return fmt.Sprintf("%s and %d more", strings.Join(words[:maxListed-1], ", "), len(words)-maxListed+1)
	}
	if last := len(words) - 1; last > 0 {
		return strings.Join(words[:last], ", ") + " and " + words[last]
	}
	return strings.Join(words, "")
}
