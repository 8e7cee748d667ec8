package render

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/kdeploy/kdeploy/internal/object/fieldpath"
	"github.com/kdeploy/kdeploy/internal/redact"
)

// A chart can hash a secret, change its case, or put a short one inside longer text. The mask recognises none
// of these, so the chart is rendered again with stand-ins, and the texts that change are secret too.

// Values returns the values from the source's files and its config, which the caller must not edit.
func (c *Chart) Values() map[string]any { return c.values }

// withDerived returns the draft with its Derived. That is d itself if it has them for the present secrets.
func (r *renderer) withDerived(ctx context.Context, d *draft) (*draft, error) {
	secrets := secretsIn(r.values, slices.Concat(r.env.Secrets, r.secrets))
	var digest string
	if len(secrets) > 0 {
		digest = fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q", secrets)))
	}
	if digest == "" || digest == d.DerivedFrom {
		return d, nil
	}
	// The draft is no base for a comparison: it may be from another time, or have documents that were added to it.
	probe := r.offering(d.Generated)
	base, err := probe.execute(ctx, d.Revision, probe.upgrade, r.cluster.get)
	if isJobError(err) { // a stored install may not render as an upgrade
		probe.upgrade = !probe.upgrade
		base, err = probe.execute(ctx, d.Revision, probe.upgrade, r.cluster.get)
	}
	if isJobError(err) {
		return d, nil
	} else if err != nil {
		return nil, err
	}
	derived, err := probe.offering(base.Generated).derivedFrom(ctx, base, secrets)
	found := new(*d)
	found.Rendering = new(*d.Rendering)
	found.Derived, found.DerivedFrom = slices.Compact(slices.Sorted(slices.Values(derived))), digest
	return found, err
}

// derivedFrom returns the texts of base that depend on the secrets. Where the chart refuses a stand-in, it narrows down which.
func (r *renderer) derivedFrom(ctx context.Context, base *draft, secrets []string) ([]string, error) {
	derived, err := r.changedBy(ctx, base, secrets, redact.StandIn)
	switch {
	case !isJobError(err):
		return derived, err
	case len(secrets) == 1:
		if derived, err = r.changedBy(ctx, base, secrets, redact.NearStandIn); isJobError(err) {
			return nil, nil // it is one of a few values that the chart allows
		}
		return derived, err
	}
	for half := range slices.Chunk(secrets, (len(secrets)+1)/2) {
		more, err := r.derivedFrom(ctx, base, half)
		if err != nil {
			return nil, err
		}
		derived = append(derived, more...)
	}
	return derived, nil
}

// changedBy renders with stand-ins, and returns the texts of base that come out differently.
func (r *renderer) changedBy(ctx context.Context, base *draft, secrets []string, standIn func(string) string) ([]string, error) {
	known := &redact.Mask{}
	for _, secret := range secrets {
		known.Add(secret, standIn(secret))
	}
	twin := new(*r)
	twin.Chart = new(*r.Chart)
	twin.values, _ = mapTexts(r.values, func(text string) string {
		for _, secret := range secrets {
			if holds(text, secret) {
				text = strings.ReplaceAll(text, secret, standIn(secret))
			}
		}
		return text
	}).(map[string]any)
	other, err := twin.execute(ctx, base.Revision, r.upgrade, r.cluster.get)
	if err != nil {
		return nil, err
	}
	derived, twins := redact.Derived(base.Notes, other.Notes, known), byPlace(other.objects)
	for at, o := range byPlace(base.objects) {
		// An object or a field that only goes missing was printed under a condition.
		if twins[at] == nil {
			continue
		}
		changes := fieldpath.Diff(o.Object, twins[at].Object)
		if slices.ContainsFunc(changes, func(c fieldpath.Change) bool { return c.Old == nil }) { // a key or an item has another name
			derived = append(derived, redact.Derived(o.Object, twins[at].Object, known)...)
		}
		for _, change := range changes {
			if change.New != nil {
				derived = append(derived, redact.Derived(change.Old, change.New, known)...)
			}
		}
	}
	return derived, nil
}

// secretsIn returns those of the secrets that the values hold, the longest first.
func secretsIn(values map[string]any, secrets []string) (found []string) {
	mapTexts(values, func(text string) string {
		for _, secret := range secrets {
			if secret = strings.TrimSpace(secret); holds(text, secret) {
				found = append(found, secret)
			}
		}
		return text
	})
	slices.Sort(found)
	slices.SortStableFunc(found, func(a, b string) int { return len(b) - len(a) })
	return slices.Compact(found)
}

func holds(text, secret string) bool {
	return secret != "" && (strings.TrimSpace(text) == secret || !redact.IsShort(secret) && strings.Contains(text, secret))
}

// mapTexts copies a JSON value, with each string and each number's digits edited.
func mapTexts(value any, edit func(string) string) any {
	switch v := value.(type) {
	case map[string]any:
		fields := make(map[string]any, len(v))
		for key, field := range v {
			fields[key] = mapTexts(field, edit)
		}
		return fields
	case []any:
		items := make([]any, len(v))
		for i, item := range v {
			items[i] = mapTexts(item, edit)
		}
		return items
	case string:
		return edit(v)
	case int64:
		if number, err := strconv.ParseInt(edit(strconv.FormatInt(v, 10)), 10, 64); err == nil {
			return number
		}
	case float64:
		if number, err := strconv.ParseFloat(edit(strconv.FormatFloat(v, 'f', -1, 64)), 64); err == nil {
			return number
		}
	}
	return value
}
