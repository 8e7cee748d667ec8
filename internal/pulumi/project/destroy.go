package project

import (
	"context"
	"fmt"

	"github.com/pulumi/pulumi/sdk/v3/go/auto"
	"github.com/pulumi/pulumi/sdk/v3/go/auto/events"
	"github.com/pulumi/pulumi/sdk/v3/go/auto/optdestroy"
	"github.com/pulumi/pulumi/sdk/v3/go/common/apitype"
	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"

	"github.com/kdeploy/kdeploy/internal/fault"
	"github.com/kdeploy/kdeploy/stacks/report"
)

// PlanDestroy lists a stack's resources as deleted, or as kept for a reason. It starts no engine.
func (s *Stack) PlanDestroy(snapshot *Snapshot, keptBecause string) (*Plan, error) {
	plan, hasFolder := &Plan{}, s.hasFolder()
	var errs []error
	for _, r := range snapshot.deployment.Resources {
		if r.External || !isListed(r.URN) {
			continue
		}
		change := &Change{Change: report.Change{Action: report.Delete, Verified: true, Object: nameOf(s.Source, r.URN)}, Real: isReal(r.Custom, r.External, r.Type)}
		switch change.retain(r.RetainOnDelete); {
		case keptBecause != "":
			change.Action, change.Reason = report.Keep, keptBecause
		case r.Protect:
			errs = append(errs, fmt.Errorf("%s is protected; take its protect option off and run up, or leave the stack as it is with kdeploy forget %s", change.Object, s.Source))
		case hasDeleteHooks(r) && !hasFolder: // the Automation API ends an inline program before the deletions
			errs = append(errs, fmt.Errorf("%s has delete hooks, which run only from the project's folder; restore that, or leave the stack as it is with kdeploy forget %s", change.Object, s.Source))
		}
		plan.add(r.URN, change)
	}
	return plan, fault.Join(errs...)
}

func hasDeleteHooks(r apitype.ResourceV3) bool {
	return len(r.ResourceHooks[resource.BeforeDelete])+len(r.ResourceHooks[resource.AfterDelete]) > 0
}

// hasFolder is false once a recorded project's folder is gone, or holds another project.
func (s *Stack) hasFolder() bool {
	if s.dir == "" {
		return false
	}
	project, _, err := loadProject(s.dir)
	return err == nil && string(project.Name) == s.project
}

// Destroy deletes the stack's resources. The stack stays, with its history and its key.
func (s *Stack) Destroy(ctx context.Context, plan *Plan, opts Options) error {
	// The engine deletes whatever the stack has by then, and the user may have taken long to confirm the plan.
	snapshot, err := s.Read(ctx)
	if err != nil {
		return err
	}
	if !snapshot.Exists {
		return s.Missing(s.Source)
	}
	runsProgram := false
	for _, r := range snapshot.deployment.Resources {
		if isReal(r.Custom, r.External, r.Type) && plan.byURN[r.URN] == nil {
			return fmt.Errorf("%s has joined the stack %s since the plan, so nothing was deleted; run again", nameOf(s.Source, r.URN), s.Key())
		}
		runsProgram = runsProgram || hasDeleteHooks(r)
	}
	if s = new(*s); !s.hasFolder() {
		s.dir = ""
	}
	w, err := s.newWorkspace(opts)
	if err != nil {
		return err
	}
	defer w.close()
	if err := w.prepare(ctx, snapshot); err != nil {
		return err
	}
	if s.dir != "" && w.configFile != "" {
		// Pulumi checks the project's config even now. A stack without a history has none to take it from, and Pulumi then says what it lacks.
		_, _ = w.command(ctx, nil, "config", "refresh", "--force")
	}
	return w.carryOut(ctx, plan, func(stack auto.Stack, stream chan<- events.EngineEvent) error {
		options := []optdestroy.Option{
			optdestroy.ConfigFile(w.configFile), optdestroy.EventStreams(stream),
			optdestroy.SuppressOutputs(), optdestroy.ShowSecrets(false), optdestroy.UserAgent(userAgent),
		}
		if runsProgram {
			options = append(options, optdestroy.RunProgram(true))
		}
		_, err := stack.Destroy(ctx, options...)
		return err
	})
}
