package project

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/auto"
	"github.com/pulumi/pulumi/sdk/v3/go/auto/events"
	"github.com/pulumi/pulumi/sdk/v3/go/auto/optpreview"
	"github.com/pulumi/pulumi/sdk/v3/go/common/apitype"
	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"
	"github.com/pulumi/pulumi/sdk/v3/go/common/tokens"

	"github.com/kdeploy/kdeploy/internal/fault"
	"github.com/kdeploy/kdeploy/internal/output"
	"github.com/kdeploy/kdeploy/internal/state"
	"github.com/kdeploy/kdeploy/stacks/report"
)

// Preview runs the program, and writes nothing to the stack's backend.
func (s *Stack) Preview(ctx context.Context, snapshot *Snapshot, opts Options) (*Plan, error) {
	w, err := s.newWorkspace(opts)
	if err != nil {
		return nil, err
	}
	defer w.close()
	var plan *Plan
	if !snapshot.Exists {
		plan, err = w.previewNew(ctx, snapshot)
	} else if err = w.prepare(ctx, snapshot); err == nil {
		plan, err = w.preview(ctx, snapshot)
	}
	if err != nil || !plan.hasVerifiedChanges() || !opts.Pinned && !plan.changesOnlyOutputs() {
		return plan, err
	}
	again, err := w.preview(ctx, snapshot)
	if err != nil {
		return nil, err
	}
	plan.setAsideWhatVaries(again)
	return plan, nil
}

var (
	unknownStack = regexp.MustCompile(`unknown stack "(?:[\w.-]+/(?:([\w.-]+)/)?)?([\w.-]+)"`)
	// needsService matches what a backend outside Pulumi Cloud says to a stack that uses ESC, or refers to a stack there.
	needsService = regexp.MustCompile(`does not support environments|organization name must be|unknown stack`)
)

// previewNew previews an empty stack in the scratch backend, since creating the real one is a write.
func (w *workspace) previewNew(ctx context.Context, snapshot *Snapshot) (*Plan, error) {
	w.cli.backend = w.scratch.Backend()
	if w.inCloud() {
		w.Stack = new(*w.Stack)
		w.name = w.shortName()
		if state.CheckPassphrase() != nil {
			w.cli.env = []string{passphraseVariable + "=" + rand.Text()} // in place of the service's encryption
		}
	}
	if err := w.prepare(ctx, snapshot); err != nil {
		return nil, err
	}
	for copied := map[string]bool{}; ; {
		plan, err := w.preview(ctx, snapshot)
		switch {
		case err == nil:
			return plan, nil
		case w.inCloud() && needsService.MatchString(err.Error()):
			return w.planUnseen(), nil
		}
		referenced := unknownStack.FindStringSubmatch(err.Error())
		if referenced == nil || copied[referenced[0]] || w.copyToScratch(ctx, cmp.Or(referenced[1], w.project), referenced[2]) != nil {
			return nil, err
		}
		copied[referenced[0]] = true
	}
}

// planUnseen is the plan of a new stack whose program cannot run yet. Such a stack has nothing to lose.
func (w *workspace) planUnseen() *Plan {
	urn := resource.DefaultRootStackURN(tokens.QName(w.shortName()), tokens.PackageName(w.project))
	return &Plan{Changes: []*Change{{Change: report.Change{
		Action: report.Create, Object: nameOf(w.Source, urn), Reason: "its program uses ESC or another stack, and can run only once Pulumi Cloud has this one",
	}}}}
}

// copyToScratch lets a StackReference find its stack in the scratch backend.
func (w *workspace) copyToScratch(ctx context.Context, project, name string) error {
	snapshot, err := (&Stack{backend: w.backend, location: w.location, project: project, name: name}).Read(ctx)
	if err != nil || !snapshot.Exists {
		return cmp.Or(err, os.ErrNotExist)
	}
	blobs, err := state.OpenBlobs(ctx, w.scratch.Backend())
	if err != nil {
		return err
	}
	return errors.Join(blobs.Write(ctx, filepath.Join(".pulumi/stacks", project, name+".json"), snapshot.stored), blobs.Close())
}

// preview runs the program once.
func (w *workspace) preview(ctx context.Context, snapshot *Snapshot) (*Plan, error) {
	plan := &Plan{}
	var steps []apitype.StepEventMetadata
	var imports []error
	err := w.run(ctx, plan, func(event apitype.EngineEvent) {
		if event.ResourcePreEvent != nil {
			steps = append(steps, event.ResourcePreEvent.Metadata)
		} else if event.ResOutputsEvent != nil {
			imports = append(imports, w.checkImport(snapshot, event.ResOutputsEvent.Metadata))
		}
	}, func(stack auto.Stack, stream chan<- events.EngineEvent) error {
		_, err := stack.Preview(ctx, optpreview.ConfigFile(w.configFile), optpreview.EventStreams(stream),
			optpreview.SuppressOutputs(), optpreview.UserAgent(userAgent))
		for _, planned := range w.cli.plan.ResourcePlans {
			if planned.Goal != nil {
				_, secrets, _ := output.Reveal([]any{newValuesOf(planned.Goal.InputDiff), valuesOf(planned.Outputs)})
				plan.secrets = append(plan.secrets, secrets...)
			}
		}
		w.mask.Add(plan.secrets...)
		return err
	})
	if err := fault.Join(append(imports, err)...); err != nil {
		return nil, err
	}
	resources, stored := w.cli.plan.ResourcePlans, snapshot.byURN()
	for _, step := range steps {
		if change := w.changeOf(step); change != nil {
			if goal := resources[resource.URN(step.URN)].Goal; goal != nil {
				change.pinSecrets(newValuesOf(goal.InputDiff))
				w.addStoredOptions(change, stored[resource.URN(step.URN)], goal)
			}
			plan.merge(resource.URN(step.URN), change)
		}
	}
	if !plan.HasChanges() && !snapshot.IsEmpty() {
		plan.Changes = append(plan.Changes, w.changesOfDefaultProviders()...)
	}
	for urn, planned := range resources {
		if urn.QualifiedType() == resource.RootStackType && planned.Goal != nil {
			w.addOutputs(ctx, plan, snapshot, urn, planned)
		}
	}
	if snapshot.Exists {
		plan.constraints = constraintsOf(w.cli.plan)
	}
	return plan, nil
}

// checkImport refuses to import what the stack has under another spelling of its ID.
// Pulumi would take that for a replacement, and delete the one resource that both IDs name.
func (w *workspace) checkImport(snapshot *Snapshot, step apitype.StepEventMetadata) error {
	if step.Op != apitype.OpImportReplacement || step.New == nil {
		return nil
	}
	stored := snapshot.byURN()[resource.URN(step.URN)]
	if stored == nil || stored.External || string(stored.ID) != step.New.ID {
		return nil
	}
	return errors.New(w.mask.Text(nameOf(w.Source, stored.URN).String() + ": the stack has it already, as " + step.New.ID +
		", and to import it again would delete it; take its import option off"))
}

// merge makes one change of the several steps that a resource can have.
func (p *Plan) merge(urn resource.URN, change *Change) {
	switch earlier := p.byURN[urn]; {
	case earlier == nil:
		p.add(urn, change)
	case change.Action == report.Replace || change.Action == report.Delete:
		// An old copy that waits for its deletion is a further step, and may lack retainOnDelete.
		destroys := earlier.Destroys() || change.Destroys()
		if earlier.Action != report.Delete && (earlier.Action != change.Action || earlier.Fields == nil) {
			*earlier = *change
		}
		earlier.retained = earlier.retained && !destroys
	}
}

// changesOfDefaultProviders come from the plan, since the engine sends no events for them.
func (w *workspace) changesOfDefaultProviders() (changes []*Change) {
	for _, urn := range slices.Sorted(maps.Keys(w.cli.plan.ResourcePlans)) {
		if isDefaultProvider(urn) && slices.Contains(w.cli.plan.ResourcePlans[urn].Steps, apitype.OpUpdate) {
			changes = append(changes, &Change{Change: report.Change{Action: report.Update, Verified: true, Object: nameOf(w.Source, urn), Reason: "its config has changed"}})
		}
	}
	return changes
}

// addStoredOptions makes an update of a resource in which only options change that events leave out.
func (w *workspace) addStoredOptions(change *Change, stored *apitype.ResourceV3, goal *apitype.GoalV1) {
	if change.Action != report.Same || stored == nil {
		return
	}
	options := func(dependencies []resource.URN, secretOutputs []resource.PropertyKey, timeouts *resource.CustomTimeouts) output.Values {
		timeouts = cmp.Or(timeouts, &resource.CustomTimeouts{})
		return output.Values{"options": map[string]any{
			"dependsOn":               sortedText(dependencies, func(urn resource.URN) string { return nameOf(w.Source, urn).String() }),
			"additionalSecretOutputs": sortedText(secretOutputs, func(key resource.PropertyKey) string { return string(key) }),
			"customTimeouts":          map[string]any{"create": timeouts.Create, "update": timeouts.Update, "delete": timeouts.Delete},
		}}
	}
	change.Fields = w.diff(options(stored.Dependencies, stored.AdditionalSecretOutputs, stored.CustomTimeouts),
		options(goal.Dependencies, goal.AdditionalSecretOutputs, &goal.CustomTimeouts))
	if len(change.Fields) > 0 {
		change.Action, change.onlyOptions = report.Update, true
	}
}

func sortedText[T any](set []T, name func(T) string) string {
	var names []string
	for _, member := range set {
		names = append(names, name(member))
	}
	slices.Sort(names)
	return strings.Join(slices.Compact(names), ", ")
}
