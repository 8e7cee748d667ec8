package rollout

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kdeploy/kdeploy/config"
	"github.com/kdeploy/kdeploy/internal/kube/ready"
	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/internal/plan"
	"github.com/kdeploy/kdeploy/internal/pulumi/project"
	"github.com/kdeploy/kdeploy/internal/source/desired"
	"github.com/kdeploy/kdeploy/internal/state/inventory"
	"github.com/kdeploy/kdeploy/stacks/report"
)

// undoing turns the journal of a failed run into the sources of its undo.
type undoing struct {
	failed *execution
	// earlier are the inventory's entries from before the run.
	earlier map[object.ID]inventory.Entry
	// recorded are the sources of the last good revision.
	recorded []*desired.Source

	// sources have the objects to restore.
	sources []*desired.Source
	added   desired.Undo
	record  undoRecord
	// written are the objects whose entries stay as the run left them, at least until they are reversed.
	written map[object.ID]bool
	// warnings name what does not go back.
	warnings []string
}

func newUndoing(ctx context.Context, failed *execution) (*undoing, error) {
	d := failed.d
	u := &undoing{
		failed: failed, earlier: maps.Clone(failed.accepted.objects.Owned), written: map[object.ID]bool{},
		added:  desired.Undo{Created: map[object.ID]bool{}, Installed: map[string]bool{}},
		record: undoRecord{revision: failed.revision.Number, retryTo: failed.revision.RollbackTo, releases: failed.earlierReleases},
	}
	maps.DeleteFunc(u.earlier, func(id object.ID, _ inventory.Entry) bool { return failed.letGo[id] })
	u.record.sources = (&inventory.Inventory{Objects: u.earlier, Releases: failed.earlierReleases}).Sources()
	if good := d.log.LastGood(failed.revision.Number); good != nil {
		var err error
		if u.recorded, err = d.log.Sources(ctx, good); err != nil {
			return nil, err
		}
		u.record.retryTo = cmp.Or(u.record.retryTo, good.Number)
	}
	if _, err := failed.client().Refresh(ctx); err != nil {
		return nil, err
	}
	u.keepWhatJobsDid()
	if err := u.reverseObjects(ctx); err != nil {
		return nil, err
	}
	return u, u.reverseReleases(ctx)
}

func (u *undoing) isEmpty() bool {
	return len(u.sources)+len(u.added.Created)+len(u.added.Installed)+len(u.record.adoptions) == 0
}

// keepWhatJobsDid keeps what the run has only seen of a Job, such as that it has succeeded by now.
func (u *undoing) keepWhatJobsDid() {
	for _, step := range u.failed.plan.objects.Steps {
		if earlier, listed := u.earlier[step.Entry.ID]; listed && earlier.IsJob() && !u.failed.writer.Writes(earlier.ID) {
			earlier.UID, earlier.ManifestDigest, earlier.Unfinished = step.Entry.UID, step.Entry.ManifestDigest, step.Entry.Unfinished
			u.earlier[earlier.ID] = earlier
		}
	}
}

func (u *undoing) reverseObjects(ctx context.Context) error {
	var crds []string
	var writes []write
	var entries []inventory.Entry
	for _, w := range u.failed.journal() {
		if w.entry.IsCRD() {
			crds, u.written[w.entry.ID] = append(crds, w.entry.Name), true
			if w.adopts {
				u.record.adoptions = append(u.record.adoptions, w)
			}
			continue
		}
		// The earlier content is in the version in which it was read.
		if w.before != nil {
			w.entry.Version = w.before.GroupVersionKind().Version
		}
		writes, entries = append(writes, w), append(entries, w.entry)
	}
	u.warnings = leftAsTheyAre("the rollback", crds, changedProjects(u.failed.plan))
	for _, source := range u.failed.plan.sources {
		if source.hasParted && source.handsOver() {
			u.warnings = append(u.warnings, leftToNewOwner("the rollback", source.name))
		}
	}
	lives, unread, err := u.failed.plan.planner.ReadLive(ctx, entries)
	if err != nil {
		return err
	}
	for _, w := range writes {
		if cause := unread[w.entry.ID]; cause != nil {
			u.leave(w, "it cannot be read: "+cause.Error())
		} else {
			u.reverse(w, lives[w.entry.ID])
		}
	}
	return nil
}

func changedProjects(p *Plan) (names []string) {
	for _, u := range p.projects {
		if u.plan != nil && slices.ContainsFunc(u.plan.Changes, func(c *project.Change) bool { return c.Action != report.Same && c.Status != "" }) {
			names = append(names, u.name)
		}
	}
	return names
}

func (u *undoing) leave(w write, reason string) {
	u.written[w.entry.ID] = true
	u.warnings = append(u.warnings, fmt.Sprintf("%s: %s cannot go back: %s", w.entry.Source, w.entry.ID, reason))
}

func (u *undoing) reverse(w write, now *unstructured.Unstructured) {
	id := w.entry.ID
	earlier, wasListed := u.earlier[id]
	if w.ofHook {
		if now == nil {
			u.leave(w, "only its hook can make it again")
		}
		return
	}
	if len(w.grown) > 0 {
		u.warnings = append(u.warnings, plan.CannotShrink(w.entry.Source, w.grown))
	}
	if w.recreates && now != nil {
		w.before = w.before.DeepCopy()
		w.before.SetUID(now.GetUID())
	}
	switch w.reversal(now, u.failed.d.Config.Name) {
	case reverseNothing:
		return
	case irreversible:
		u.leave(w, "it is being deleted")
		return
	case reverseByDeleting:
		u.delete(w)
	case reverseWithoutRunning:
		u.warnings = append(u.warnings, fmt.Sprintf("%s: the earlier %s is not made again, since that would run it again", w.entry.Source, id))
		if earlier.Ran = object.HasSucceeded(w.before); wasListed {
			earlier.Unfinished = earlier.Unfinished && !earlier.Ran
			u.earlier[id] = earlier
		}
		if now == nil {
			return
		}
		u.delete(w)
	case reverseByRestoring:
		manifest, err := plan.Reversal(w.before, now, w.removesExtras)
		if err != nil {
			u.leave(w, err.Error())
			return
		}
		source := u.source(w.entry.Source)
		restored := &object.Object{Unstructured: manifest, Source: source.Name}
		if w.declared != nil {
			restored.Ignored, restored.Hidden, restored.RestartsOnConfig = w.declared.Ignored, w.declared.Hidden, w.declared.RestartsOnConfig
		}
		source.Objects = append(source.Objects, restored)
		source.Secrets = append(source.Secrets, plan.SecretsAt(w.before, union(earlier.SecretPaths, w.entry.SecretPaths))...)
		// An object that only an adopted Helm release had was never the deployment's either.
		if u.written[id] = true; w.adopts || w.removesExtras && wasListed || w.declared == nil && !wasListed {
			u.record.adoptions = append(u.record.adoptions, w)
		}
	}
	if wasListed {
		u.record.entries = with(u.record.entries, id, earlier)
	}
}

func (u *undoing) delete(w write) {
	u.added.Created[w.entry.ID], u.written[w.entry.ID] = true, true
	if slices.Contains(u.record.sources, w.entry.Source) {
		u.source(w.entry.Source) // so that its stack stops listing the object
	}
}

// source returns the undo's source of that name, with the settings that it had in the run, or else before it.
func (u *undoing) source(name string) *desired.Source {
	name = cmp.Or(name, "recovered") // an entry that was rebuilt from its label has no source
	named := func(s *desired.Source) bool { return s.Name == name }
	if i := slices.IndexFunc(u.sources, named); i >= 0 {
		return u.sources[i]
	}
	known := slices.Concat(u.failed.plan.set.Sources, u.recorded, []*desired.Source{desired.NewSource(u.failed.plan.config, config.Source{Name: name})})
	like := known[slices.IndexFunc(known, func(s *desired.Source) bool { return named(s) && !s.Config.IsStack() })]
	source := &desired.Source{
		Name: name, Config: like.Config, Wait: like.Wait, SkipsWait: like.SkipsWait, After: like.After, AfterApply: like.AfterApply, Depth: like.Depth,
	}
	// What the failed config waits for may not suit the earlier objects, but what it opts out of does.
	source.Conditions = slices.DeleteFunc(slices.Clone(like.Conditions), func(c config.Condition) bool { return !ready.OptsOut(c) })
	if i := slices.IndexFunc(u.recorded, named); i >= 0 {
		source.Conditions = append(source.Conditions, u.recorded[i].Conditions...)
	}
	source.Config.Outputs, source.Config.CreateNamespace, source.Config.Handover = nil, new(false), ""
	u.sources = append(u.sources, source)
	return source
}

// reverseReleases decides by the records, which change only once the run has reached a release.
func (u *undoing) reverseReleases(ctx context.Context) error {
	records := u.failed.d.session.Inventory.Releases
	for _, key := range slices.Sorted(maps.Keys(records)) {
		now := records[key]
		earlier, existed := u.failed.earlierReleases[key]
		switch {
		case !existed && u.isFreshInstall(key):
			u.added.Installed[key] = true
		case earlier.DeployedDigest != "" && now.DeployedDigest != earlier.DeployedDigest:
			if err := u.restoreRelease(ctx, key, now.Source, earlier); err != nil {
				return err
			}
		case earlier.Hooks.Change != "" && (now.Hooks.Change == earlier.Hooks.Change || now.DeployedDigest == earlier.Hooks.Change):
			// An earlier run began this change. The hooks that have succeeded since must not run again.
		default:
			u.record.reverted = append(u.record.reverted, key)
		}
	}
	return nil
}

// isFreshInstall reports whether the run began to install a release, and none of its objects was there before. Only then may its delete hooks run.
func (u *undoing) isFreshInstall(key string) bool {
	return slices.ContainsFunc(u.failed.plan.sources, func(s *sourceUnit) bool {
		return s.Release != nil && s.Release.Key() == key && s.Release.Installs() && !slices.ContainsFunc(s.steps, func(step *plan.Step) bool {
			return step.Action != report.Create && !step.Entry.IsCRD() && !step.Entry.IsNamespace()
		})
	})
}

// restoreRelease takes the hooks from the history, which has them as the transforms left them, or else from the stored rendering.
func (u *undoing) restoreRelease(ctx context.Context, key, name string, earlier inventory.Release) (err error) {
	source := u.source(name)
	source.Config.Namespace, source.Config.Release, _ = strings.Cut(key, "/")
	if source.Config.Kustomize == "" {
		source.Config.Chart = cmp.Or(source.Config.Chart, source.Config.Release)
	}
	var secrets []string
	if source.Release, source.Hooks, secrets, err = u.failed.d.releases.Deployed(ctx, source.Config, earlier.DeployedDigest); err != nil {
		return err
	}
	source.Secrets = append(source.Secrets, secrets...)
	log := u.failed.d.log
	for _, revision := range slices.Backward(log.Revisions()) {
		recorded, err := log.SourceWithRelease(ctx, revision, key, earlier.DeployedDigest)
		if recorded != nil {
			source.Hooks, source.Secrets = recorded.Hooks, append(source.Secrets, recorded.Secrets...)
		}
		if recorded != nil || err != nil {
			return err
		}
	}
	return nil
}

func (u *undoing) plan(ctx context.Context, why purpose) (*Plan, error) {
	d := u.failed.d
	b := d.newPlanning(why)
	b.undo, b.rollbackTo = u.record, u.record.revision-1
	set, err := desired.Undone(ctx, why.config, d.session, d.Mask, u.added, u.sources)
	if err != nil {
		return b.Plan, err
	}
	return b.Plan, b.planSet(ctx, set, d.session)
}
