package plan

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kdeploy/kdeploy/internal/consent"
	"github.com/kdeploy/kdeploy/internal/fields"
	"github.com/kdeploy/kdeploy/internal/kube"
	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/internal/object/fieldpath"
)

// errStale says that the object was written to since it was read.
var errStale = errors.New("it keeps changing while it is compared")

// conflict is a field that another manager owns, with another value.
type conflict struct {
	path        fieldpath.Path
	value       any
	manager     string
	subresource bool
}

// isReplicas reports whether the field was set through the scale subresource.
func (c conflict) isReplicas() bool {
	return c.subresource && len(c.path) > 0 && c.path[0].Key == "spec"
}

// dryRun works out what to send and whether to force it, and returns what the
// server would store. Takeover selects further conflicts that need no consent.
func (p *Planner) dryRun(ctx context.Context, step *Step, takeover func(conflict) bool) (*unstructured.Unstructured, error) {
	for {
		options := kube.ApplyOptions{DryRun: true, Force: step.Force}
		if step.Live == nil {
			options.Reply = kube.Metadata
		}
		result, err := p.Client.Apply(ctx, step.Send, options)
		conflicts, nulls := readCauses(step.Send.Object, causesOf(err))
		switch {
		case len(conflicts) > 0 && !step.Force:
			if err := p.resolveConflicts(step, conflicts, takeover); err != nil && !p.sendStoredForms(ctx, step, conflicts) {
				return nil, err
			}
		case len(nulls) > 0:
			for _, path := range nulls {
				step.Send = &unstructured.Unstructured{Object: fields.Without(step.Send.Object, path)}
			}
		case apierrors.IsConflict(err):
			return nil, errStale
		default:
			return result, err
		}
	}
}

func (p *Planner) resolveConflicts(step *Step, conflicts []conflict, takeover func(conflict) bool) error {
	// Forcing an atomic list is harmless where the body already carries the values that others set in it.
	carried := sharedLists(step.Entry.ID)
	for _, mark := range step.Object.Ignored {
		carried = append(carried, mark.Path)
	}
	var refused []conflict
	for _, c := range conflicts {
		holdsCarried := func(pattern fieldpath.Path) bool {
			return len(pattern) >= len(c.path) && pattern[:len(c.path)].Covers(c.path)
		}
		switch {
		case isManual(c.manager), slices.ContainsFunc(carried, holdsCarried):
		case c.isReplicas() && step.autoscaler != nil:
			step.TakesReplicas = true
		case c.isReplicas() && step.restores && !p.Consent.Has(consent.ForceConflicts):
			step.Send, step.LeavesReplicas = &unstructured.Unstructured{Object: fields.Without(step.Send.Object, c.path)}, true
			step.Warning = fmt.Sprintf("%s: the replicas of %s cannot go back, since %q scales it", step.Entry.Source, step.Entry.ID, c.manager)
		case fields.IsEmpty(c.value):
			// A placeholder for a controller to fill, such as an aggregated role's rules.
			step.Send = &unstructured.Unstructured{Object: fields.Without(step.Send.Object, c.path)}
		case !p.Consent.Has(consent.ForceConflicts) && (takeover == nil || !takeover(c)):
			refused = append(refused, c)
		}
	}
	if len(refused) > 0 {
		return conflictError(step.Entry.ID, refused)
	}
	step.Force = true
	return nil
}

// sendStoredForms removes the conflicts that are only a matter of spelling, and reports whether there were any. The server
// looks for conflicts before it turns 2000m into 2 or fills in defaults, so a forced dry run tells. Sending the
// live value then shares the field with its manager, where forcing would take it away.
func (p *Planner) sendStoredForms(ctx context.Context, step *Step, conflicts []conflict) (changed bool) {
	if step.Live == nil || step.Migration != nil {
		return false
	}
	forced, err := p.Client.Apply(ctx, step.Send, kube.ApplyOptions{DryRun: true, Force: true})
	if err != nil {
		return false // the conflicts stand
	}
	body := step.Send.Object
	for _, c := range conflicts {
		var stored any
		fields.Rewrite(body, forced.Object, c.path, func(_ fieldpath.Path, want, got any) any {
			stored = got
			return want
		})
		body = fields.Rewrite(body, step.Live.Object, c.path, func(_ fieldpath.Path, want, live any) any {
			if live == nil || !reflect.DeepEqual(stored, live) || reflect.DeepEqual(want, live) {
				return want
			}
			changed = true
			return live
		})
	}
	step.Send = &unstructured.Unstructured{Object: body}
	return changed
}

func isManual(manager string) bool {
	return strings.HasPrefix(manager, "kubectl") || strings.HasPrefix(manager, kube.LeftByPrefix) ||
		slices.Contains([]string{"k9s", "oc", "before-first-apply", kube.Manager}, manager)
}

func conflictError(id object.ID, conflicts []conflict) error {
	var owned, paths []string
	for _, c := range conflicts {
		owned = append(owned, fmt.Sprintf("%s is managed by %q", c.path, c.manager))
		paths = append(paths, strconv.Quote(c.path.String()))
	}
	message := fmt.Sprintf("%s; {consent} to take it back, or leave it to them with this transform:\n"+
		"  - ignore:\n      match: {kind: %s, name: %q}\n      paths: [%s]",
		strings.Join(owned, ", "), id.Kind, id.Name, strings.Join(slices.Compact(paths), ", "))
	return NeedsConsent(id, consent.ForceConflicts, message)
}

func causesOf(err error) []metav1.StatusCause {
	var status apierrors.APIStatus
	if !errors.As(err, &status) || status.Status().Details == nil {
		return nil
	}
	return status.Status().Details.Causes
}

// readCauses picks out field conflicts, and the nulls that a custom resource's schema does not allow.
func readCauses(sent map[string]any, causes []metav1.StatusCause) (conflicts []conflict, nulls []fieldpath.Path) {
	for _, cause := range causes {
		path, value, whole := fields.Locate(sent, cause.Field)
		switch {
		case cause.Type == metav1.CauseTypeFieldManagerConflict:
			quoted, _ := strconv.QuotedPrefix(strings.TrimPrefix(cause.Message, "conflict with "))
			manager, _ := strconv.Unquote(quoted)
			conflicts = append(conflicts, conflict{path, value, manager, strings.Contains(cause.Message, "with subresource")})
		case whole && value == nil && path[len(path)-1].Kind == fieldpath.Field:
			nulls = append(nulls, path)
		}
	}
	return conflicts, nulls
}
