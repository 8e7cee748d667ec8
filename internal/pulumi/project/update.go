package project

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/auto"
	"github.com/pulumi/pulumi/sdk/v3/go/auto/events"
	"github.com/pulumi/pulumi/sdk/v3/go/auto/optup"
	"github.com/pulumi/pulumi/sdk/v3/go/common/apitype"
	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"

	"github.com/kdeploy/kdeploy/internal/fault"
	"github.com/kdeploy/kdeploy/internal/pulumi/engine"
	"github.com/kdeploy/kdeploy/stacks/report"
)

const (
	userAgent = "kdeploy"
	// maxUpdates ends the attempts with a program that departs from every preview in another way.
	maxUpdates = 10
)

// Options are what an operation on a project needs besides its stack.
type Options struct {
	// Config is the source's, with the outputs filled in. A value that holds one of Secrets is stored as a secret.
	Config  map[string]any
	Secrets []string
	// Pinned says that the preview is for a saved plan, or is compared with one.
	Pinned bool
	// Log takes the engine's output, a line at a time.
	Log func(string)
	// Progress counts the changes that are made, and names the one that has begun.
	Progress func(done, total int, current string)
}

// Up updates the stack, and notes in plan what happened. It creates a missing stack.
// It calls begin once the stack exists, and before the stack gets a resource.
func (s *Stack) Up(ctx context.Context, snapshot *Snapshot, plan *Plan, opts Options, begin func() error) error {
	w, err := s.newWorkspace(opts)
	if err != nil {
		return err
	}
	defer w.close()
	if err := w.prepare(ctx, snapshot); err != nil {
		return err
	}
	if err := begin(); err != nil {
		return err
	}
	// The engine also stops at what is harmless, such as a resource that the program declares only once a value is known.
	// A new preview then sees further.
	var violations []string
	accepted := plan.Clone()
	for constraints := plan.constraints; ; {
		err := w.update(ctx, plan, constraints)
		if err == nil || constraints == nil || !planViolation.MatchString(err.Error()) {
			return err
		}
		if slices.Contains(violations, err.Error()) || len(violations)+1 == maxUpdates {
			return fmt.Errorf("the update was stopped, since the program does not do what its preview shows; make it do the same in both: %w", err)
		}
		violations = append(violations, err.Error())
		if constraints, err = w.previewRest(ctx, accepted); err != nil {
			return err
		}
	}
}

func (w *workspace) update(ctx context.Context, plan *Plan, constraints *apitype.DeploymentPlanV1) error {
	var planFile string
	if constraints != nil {
		planFile = filepath.Join(w.scratch.Dir(), "plan.json")
		data, err := json.Marshal(constraints)
		if err == nil {
			err = os.WriteFile(planFile, data, 0o600)
		}
		if err != nil {
			return err
		}
	}
	return w.carryOut(ctx, plan, func(stack auto.Stack, stream chan<- events.EngineEvent) error {
		_, err := stack.Up(ctx, optup.ConfigFile(w.configFile), optup.Plan(planFile), optup.EventStreams(stream),
			optup.SuppressOutputs(), optup.ShowSecrets(false), optup.UserAgent(userAgent))
		return err
	})
}

// previewRest returns the constraints for what a stopped update has left to do. That must destroy no more than the accepted plan.
func (w *workspace) previewRest(ctx context.Context, accepted *Plan) (*apitype.DeploymentPlanV1, error) {
	snapshot, err := w.Read(ctx)
	if err != nil {
		return nil, err
	}
	rest, err := w.preview(ctx, snapshot)
	if err != nil {
		return nil, err
	}
	var errs []error
	for _, urn := range slices.Sorted(maps.Keys(rest.byURN)) {
		if change := rest.byURN[urn]; !change.isCoveredBy(accepted.byURN[urn]) {
			errs = append(errs, fmt.Errorf("%s: Pulumi would now %s it, which the plan did not show, so the update was stopped before that; run again", change.Object, change.Action))
		}
	}
	return rest.constraints, fault.Join(errs...)
}

// carryOut runs an update or a destroy, and notes in plan how far it gets.
func (w *workspace) carryOut(ctx context.Context, plan *Plan, operation func(auto.Stack, chan<- events.EngineEvent) error) error {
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
			if planned := plan.byURN[urn]; planned == nil {
				plan.add(urn, change)
			} else if planned.Action != change.Action && !planned.onlyOptions && planned.Status != report.Done {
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
	}, operation)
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
	// Pulumi exits with 0 after some errors, as when fn::readFile fails and gives the program "".
	messages := w.messages(diagnostics, "error")
	switch {
	case err == nil && len(messages) == 0:
		return nil
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case err != nil && (len(messages) == 0 || strings.TrimSpace(w.cli.stderr) != ""):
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
