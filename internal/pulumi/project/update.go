package project

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/auto"
	"github.com/pulumi/pulumi/sdk/v3/go/auto/events"
	"github.com/pulumi/pulumi/sdk/v3/go/auto/optdestroy"
	"github.com/pulumi/pulumi/sdk/v3/go/auto/optpreview"
	"github.com/pulumi/pulumi/sdk/v3/go/auto/optup"
	"github.com/pulumi/pulumi/sdk/v3/go/common/apitype"
	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"

	"github.com/kdeploy/kdeploy/internal/output"
	"github.com/kdeploy/kdeploy/internal/pulumi/engine"
	"github.com/kdeploy/kdeploy/internal/state"
	"github.com/kdeploy/kdeploy/stacks/report"
)

const userAgent = "kdeploy"

// Options are what an operation on a project needs besides its stack.
type Options struct {
	// Config is the source's, with the outputs filled in. A value that holds one of Secrets is stored as a secret.
	Config  map[string]any
	Secrets []string
	// Log takes the engine's output, a line at a time.
	Log func(string)
	// Progress counts the changes that are made, and names the one that has begun.
	Progress func(done, total int, current string)
}

// Preview runs the program, and writes nothing to the stack's backend.
func (s *Stack) Preview(ctx context.Context, snapshot *Snapshot, opts Options) (*Plan, error) {
	w, err := s.newWorkspace(opts)
	if err != nil {
		return nil, err
	}
	defer w.close()
	if !snapshot.Exists {
		// Creating the stack is a write, so the preview runs on an empty one elsewhere.
		w.cli.backend = w.scratch.Backend()
		if s.inCloud() {
			w.Stack = new(*s)
			w.name = s.shortName()
		}
		if s.inCloud() && state.CheckPassphrase() != nil {
			w.cli.env = []string{"PULUMI_CONFIG_PASSPHRASE=" + rand.Text()} // in place of the service's encryption
		}
	}
	if err := w.prepare(ctx, snapshot); err != nil {
		return nil, err
	}
	for copied := map[string]bool{}; ; {
		plan, err := w.preview(ctx, snapshot)
		if err == nil || snapshot.Exists || s.inCloud() {
			return plan, err
		}
		referenced := unknownStack.FindStringSubmatch(err.Error())
		if referenced == nil || copied[referenced[0]] || w.copyToScratch(ctx, cmp.Or(referenced[1], s.project), referenced[2]) != nil {
			return nil, err
		}
		copied[referenced[0]] = true
	}
}

var unknownStack = regexp.MustCompile(`unknown stack "(?:[\w.-]+/(?:([\w.-]+)/)?)?([\w.-]+)"`)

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

func (w *workspace) preview(ctx context.Context, snapshot *Snapshot) (*Plan, error) {
	plan := &Plan{}
	var steps []apitype.StepEventMetadata
	err := w.run(ctx, plan, func(event apitype.EngineEvent) {
		if event.ResourcePreEvent != nil {
			steps = append(steps, event.ResourcePreEvent.Metadata)
		}
	}, func(stack auto.Stack, stream chan<- events.EngineEvent) error {
		_, err := stack.Preview(ctx, optpreview.ConfigFile(w.settingsFile()), optpreview.EventStreams(stream),
			optpreview.SuppressOutputs(), optpreview.UserAgent(userAgent))
		for _, planned := range w.cli.plan.ResourcePlans {
			if planned.Goal != nil {
				_, secrets, _ := output.Reveal([]any{valuesOf(planned.Goal.InputDiff.Adds), valuesOf(planned.Goal.InputDiff.Updates), valuesOf(planned.Outputs)})
				plan.secrets = append(plan.secrets, secrets...)
			}
		}
		w.mask.Add(plan.secrets...)
		return err
	})
	if err != nil {
		return nil, err
	}
	for _, step := range steps {
		if change := w.changeOf(step); change != nil {
			plan.merge(resource.URN(step.URN), change)
		}
	}
	if !plan.HasChanges() && !snapshot.IsEmpty() {
		plan.Changes = append(plan.Changes, w.changesOfDefaultProviders()...)
	}
	for urn, planned := range w.cli.plan.ResourcePlans {
		if urn.QualifiedType() == resource.RootStackType && planned.Goal != nil {
			plan.Outputs = valuesOf(planned.Outputs)
			// The stack is listed only where nothing else says that there is something to update.
			if !plan.HasChanges() {
				plan.Changes = append(plan.Changes, w.changesOfRoot(ctx, snapshot, urn, planned)...)
			}
		}
	}
	return plan, nil
}

// merge makes one change of the several steps that a resource can have.
func (p *Plan) merge(urn resource.URN, change *Change) {
	switch earlier := p.byURN[urn]; {
	case earlier == nil:
		p.add(urn, change)
	case change.Action == report.Replace && (earlier.Action != report.Replace || earlier.Fields == nil):
		*earlier = *change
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

// changesOfRoot is empty if the stack has been updated before, and its outputs stay the same.
func (w *workspace) changesOfRoot(ctx context.Context, snapshot *Snapshot, urn resource.URN, planned apitype.ResourcePlanV1) []*Change {
	change := report.Change{Action: report.Create, Verified: true, Object: nameOf(w.Source, urn)}
	if !snapshot.IsEmpty() {
		if outputs := planned.Goal.OutputDiff; len(outputs.Adds)+len(outputs.Updates)+len(outputs.Deletes) == 0 {
			return nil
		}
		change.Action = report.Update
		change.Fields = w.diff(output.Values{"outputs": snapshot.Outputs(ctx)}, output.Values{"outputs": valuesOf(planned.Outputs)})
	}
	return []*Change{{Change: change}}
}

// Up updates the stack, and notes in plan what happened. It creates a missing stack.
func (s *Stack) Up(ctx context.Context, snapshot *Snapshot, plan *Plan, opts Options) error {
	w, err := s.newWorkspace(opts)
	if err != nil {
		return err
	}
	defer w.close()
	if err := w.prepare(ctx, snapshot); err != nil {
		return err
	}
	return w.carryOut(ctx, plan, func(ctx context.Context, stack auto.Stack, stream chan<- events.EngineEvent) error {
		_, err := stack.Up(ctx, optup.ConfigFile(w.settingsFile()), optup.EventStreams(stream),
			optup.SuppressOutputs(), optup.ShowSecrets(false), optup.UserAgent(userAgent))
		return err
	})
}

// Destroy deletes the stack's resources. The stack stays, with its history and its key.
func (s *Stack) Destroy(ctx context.Context, snapshot *Snapshot, plan *Plan, opts Options) error {
	s = new(*s)
	if project, _, err := loadProject(s.dir); s.dir != "" && (err != nil || string(project.Name) != s.project) {
		s.dir = "" // a destroy needs no program
	}
	w, err := s.newWorkspace(opts)
	if err != nil {
		return err
	}
	defer w.close()
	if err := w.prepare(ctx, snapshot); err != nil {
		return err
	}
	if s.dir != "" {
		// Pulumi checks the project's config even now. A stack without a history has none to take it from, and Pulumi then says what it lacks.
		_, _ = w.command(ctx, nil, "config", "refresh", "--force")
	}
	return w.carryOut(ctx, plan, func(ctx context.Context, stack auto.Stack, stream chan<- events.EngineEvent) error {
		_, err := stack.Destroy(ctx, optdestroy.ConfigFile(w.settingsFile()), optdestroy.EventStreams(stream),
			optdestroy.SuppressOutputs(), optdestroy.ShowSecrets(false), optdestroy.UserAgent(userAgent))
		return err
	})
}

// carryOut interrupts the engine if it begins to destroy something that the plan did not show.
func (w *workspace) carryOut(ctx context.Context, plan *Plan, operation func(context.Context, auto.Stack, chan<- events.EngineEvent) error) error {
	ctx, interrupt := context.WithCancelCause(ctx)
	defer interrupt(nil)
	progress := func(current string) {
		done, total := 0, 0
		for _, change := range plan.Changes {
			if change.Action != report.Same {
				total++
			}
			if change.Status == report.Done {
				done++
			}
		}
		w.opts.Progress(done, total, current)
	}
	end := func(step apitype.StepEventMetadata, status report.Status) {
		if change := plan.byURN[resource.URN(step.URN)]; change != nil && change.Action != report.Same && actionOf(step.Op) != "" {
			change.Status = status
			progress("")
		}
	}
	w.mask.Add(plan.secrets...)
	progress("")
	err := w.run(ctx, plan, func(event apitype.EngineEvent) {
		switch {
		case event.ResourcePreEvent != nil:
			urn, change := resource.URN(event.ResourcePreEvent.Metadata.URN), w.changeOf(event.ResourcePreEvent.Metadata)
			if change == nil {
				return
			}
			planned := plan.byURN[urn]
			if change.Destroys() && (planned == nil || !planned.Destroys() || change.Action == report.Delete && planned.Action != report.Delete) {
				interrupt(fmt.Errorf("%s: Pulumi began to %s it, which the plan did not show, so the update was interrupted; run again", change.Object, change.Action))
			}
			if planned == nil {
				plan.add(urn, change)
			} else if planned.Action != change.Action {
				*planned = *change // a value that was unknown has turned out otherwise
			}
			if change.Action != report.Same {
				progress(change.String())
			}
		case event.ResOutputsEvent != nil:
			end(event.ResOutputsEvent.Metadata, report.Done)
		case event.ResOpFailedEvent != nil:
			end(event.ResOpFailedEvent.Metadata, report.Failed)
		}
	}, func(stack auto.Stack, stream chan<- events.EngineEvent) error { return operation(ctx, stack, stream) })
	if err == nil {
		for _, change := range plan.Changes {
			change.Status = report.Done
		}
	}
	return err
}

// run passes an operation's events to handle, one at a time, and makes a message of its failure.
func (w *workspace) run(ctx context.Context, plan *Plan, handle func(apitype.EngineEvent), operation func(auto.Stack, chan<- events.EngineEvent) error) error {
	stack, err := w.open(ctx)
	if err != nil {
		return err
	}
	stream, ended := make(chan events.EngineEvent), make(chan error)
	go func() { ended <- operation(stack, stream) }()
	var diagnostics []apitype.DiagnosticEvent
	// The stream is never closed if the CLI fails before the engine starts.
	for open, running := stream, true; running; {
		select {
		case event, ok := <-open:
			if !ok {
				open = nil
			} else if handle(event.EngineEvent); event.DiagnosticEvent != nil {
				diagnostics = append(diagnostics, *event.DiagnosticEvent)
			}
		case err = <-ended:
			running = false
		}
	}
	// Only now does the mask have all of the stack's secrets.
	for line := range strings.Lines(w.mask.Text(w.cli.stdout + w.cli.stderr)) {
		if line = strings.TrimSpace(line); line != "" {
			w.opts.Log(line)
		}
	}
	plan.Warnings = append(plan.Warnings, w.messages(diagnostics, "warning")...)
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return context.Cause(ctx)
	}
	messages := w.messages(diagnostics, "error")
	if len(messages) == 0 || strings.TrimSpace(w.cli.stderr) != "" {
		messages = append(messages, engine.ShortenURNs(w.mask.Text(w.cli.complaint(err))))
	}
	return errors.New(strings.Join(messages, "\n"))
}

func (w *workspace) messages(diagnostics []apitype.DiagnosticEvent, severity string) []string {
	var messages []string
	for _, d := range diagnostics {
		text := strings.TrimSpace(d.Message)
		if d.Severity != severity || slices.Contains([]string{"", "update failed", "preview failed"}, text) {
			continue
		}
		if urn := resource.URN(d.URN); urn.IsValid() && isListed(urn) {
			text = nameOf(w.Source, urn).String() + ": " + text
		}
		messages = append(messages, engine.ShortenURNs(w.mask.Text(text)))
	}
	return slices.Compact(messages)
}
