package plan

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kdeploy/kdeploy/internal/fault"
	"github.com/kdeploy/kdeploy/internal/kube"
	"github.com/kdeploy/kdeploy/internal/object"
)

// listThreshold is the number of objects of one kind and namespace from which one list is faster than single reads.
const listThreshold = 12

// read is one object to fetch, and the outcome.
type read struct {
	id      object.ID
	version string
	detail  kube.Detail
	live    *unstructured.Unstructured
	err     error
}

func detailFor(id object.ID) kube.Detail {
	if id.IsCRD() {
		return kube.Metadata
	}
	return kube.FullObject
}

// readSteps fills in Live. Namespaces go first, because nothing needs to be read in one that is missing.
func (p *Planner) readSteps(ctx context.Context, steps []*Step) error {
	catalog := p.Client.Catalog()
	missing := map[string]bool{}
	for _, namespaces := range []bool{true, false} {
		var reads []*read
		var readFor []*Step
		for _, step := range steps {
			id, version := step.Entry.ID, step.Entry.Version
			step.Recreation = p.Inventory.RecreationOf(id)
			if _, served := catalog.Kind(id.GroupKind()); id.IsNamespace() != namespaces || !served || missing[id.Namespace] {
				continue
			}
			if !catalog.Serves(step.Object.GroupVersionKind()) {
				version = ""
			}
			reads, readFor = append(reads, &read{id: id, version: version, detail: detailFor(id)}), append(readFor, step)
		}
		p.readAll(ctx, reads)
		for i, r := range reads {
			if r.err != nil && !apierrors.IsForbidden(r.err) && !kube.IsWebhookDown(r.err) {
				return fmt.Errorf("read %s: %w", r.id, r.err)
			}
			readFor[i].Live, readFor[i].readErr = p.afterRecovery(r.id, r.live), r.err
		}
		missing = missingNamespaces(steps)
	}
	return nil
}

// missingNamespaces includes those that are being deleted, because their contents go too.
func missingNamespaces(steps []*Step) map[string]bool {
	missing := map[string]bool{}
	for _, step := range steps {
		if step.Entry.IsNamespace() && step.readErr == nil && (step.Live == nil || step.Live.GetDeletionTimestamp() != nil) {
			missing[step.Entry.Name] = true
		}
	}
	return missing
}

func (p *Planner) readAll(ctx context.Context, reads []*read) {
	groups := map[kube.Query][]*read{}
	for _, r := range reads {
		query := kube.Query{Kind: r.id.GroupKind().WithVersion(r.version), Namespace: r.id.Namespace, Detail: r.detail}
		groups[query] = append(groups[query], r)
	}
	queries := slices.Collect(maps.Keys(groups))
	left := make([][]*read, len(queries))
	p.forEach(len(queries), func(i int) { left[i] = p.readByList(ctx, queries[i], groups[queries[i]]) })

	singles := slices.Concat(left...)
	p.forEach(len(singles), func(i int) {
		r := singles[i]
		r.live, r.err = p.Client.Get(ctx, r.id, r.version, r.detail)
	})
}

// readByList answers reads with lists, and returns those that still need a single read. It lists
// full objects only by our owner label, and just the metadata of other people's.
func (p *Planner) readByList(ctx context.Context, query kube.Query, reads []*read) []*read {
	if len(reads) < listThreshold {
		return reads
	}
	if query.Detail == kube.FullObject {
		ours := query
		ours.Labels = kube.OwnerLabel + "=" + p.Deployment
		found, err := p.listByName(ctx, ours)
		if err != nil {
			return reads
		}
		reads = slices.DeleteFunc(reads, func(r *read) bool {
			r.live = found[r.id.Name]
			return r.live != nil
		})
		if len(reads) < listThreshold {
			return reads
		}
		query.Detail = kube.Metadata
	}
	found, err := p.listByName(ctx, query)
	if err != nil {
		return reads
	}
	return slices.DeleteFunc(reads, func(r *read) bool {
		r.live = found[r.id.Name]
		return r.live == nil || r.detail == kube.Metadata
	})
}

func (p *Planner) listByName(ctx context.Context, query kube.Query) (map[string]*unstructured.Unstructured, error) {
	list, err := p.Client.List(ctx, query)
	byName := make(map[string]*unstructured.Unstructured, len(list))
	for _, live := range list {
		byName[live.GetName()] = live
	}
	return byName, err
}

// scan lists the metadata of objects of every kind, by label. An empty
// namespace is the whole cluster. Kinds that may not be listed are left out.
func (p *Planner) scan(ctx context.Context, namespace, labels string) ([]*unstructured.Unstructured, error) {
	found, _, err := p.scanAllowed(ctx, namespace, labels)
	return found, err
}

// scanAllowed is scan, and also returns the refusal for one of the kinds that it has left out.
func (p *Planner) scanAllowed(ctx context.Context, namespace, labels string) (_ []*unstructured.Unstructured, forbidden, _ error) {
	var queries []kube.Query
	for groupKind, kind := range p.Client.Catalog().Kinds() {
		if kind.Listable && (kind.Namespaced || namespace == "") {
			queries = append(queries, kube.Query{Kind: groupKind.WithVersion(""), Namespace: namespace, Labels: labels, Detail: kube.Metadata})
		}
	}
	found := make([][]*unstructured.Unstructured, len(queries))
	errs, refusals := make([]error, len(queries)), make([]error, len(queries))
	p.forEach(len(queries), func(i int) {
		var err error
		switch found[i], err = p.Client.List(ctx, queries[i]); {
		case apierrors.IsForbidden(err):
			refusals[i] = err
		case err != nil && !apierrors.IsNotFound(err) && !kube.IsUnknownKind(err):
			errs[i] = fmt.Errorf("list %s: %w", queries[i].Kind.GroupKind(), err)
		}
	})
	return slices.Concat(found...), cmp.Or(refusals...), fault.Join(errs...)
}
