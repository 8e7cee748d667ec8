package plan

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kdeploy/kdeploy/internal/fields"
	"github.com/kdeploy/kdeploy/internal/kube"
	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/internal/state/inventory"
)

// ReadOwned returns, for each of the entries that exists and is ours, the live fields that kdeploy has applied.
// It leaves out what cannot be read for a cause that the run may be about to repair.
func (p *Planner) ReadOwned(ctx context.Context, entries []inventory.Entry) (map[object.ID]*unstructured.Unstructured, error) {
	lives, _, err := p.ReadLive(ctx, entries)
	owned := map[object.ID]*unstructured.Unstructured{}
	for id, live := range lives {
		if !p.hasOwnerLabel(live) {
			continue
		}
		if owned[id], err = fields.Owned(live, kube.Manager); err != nil {
			return nil, fmt.Errorf("%s: %w", id, err)
		}
	}
	return owned, err
}

// ReadLive reads the entries' objects whole, each in its entry's version if that is served. Unread has the cause for each that cannot be read so far.
func (p *Planner) ReadLive(ctx context.Context, entries []inventory.Entry) (lives map[object.ID]*unstructured.Unstructured, unread map[object.ID]error, _ error) {
	var reads []*read
	for _, entry := range entries {
		if kind := entry.GroupKind().WithVersion(entry.Version); p.Client.Catalog().Serves(kind) {
			reads = append(reads, &read{id: entry.ID, version: entry.Version})
		} else if !p.Client.Catalog().IsNotServed(kind.GroupKind()) {
			reads = append(reads, &read{id: entry.ID})
		}
	}
	p.readAll(ctx, reads)
	lives, unread = map[object.ID]*unstructured.Unstructured{}, map[object.ID]error{}
	for _, r := range reads {
		if r.err != nil && !kube.IsWebhookDown(r.err) && !kube.IsUnknownKind(r.err) && !kube.IsRBACForbidden(r.err) {
			return nil, nil, fmt.Errorf("read %s: %w", r.id, r.err)
		}
		lives[r.id], unread[r.id] = p.afterRecovery(r.id, r.live), r.err
	}
	return lives, unread, nil
}
