package rollout

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/kdeploy/kdeploy/config"
	"github.com/kdeploy/kdeploy/internal/fault"
	"github.com/kdeploy/kdeploy/internal/kube/ready"
	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/internal/output"
	"github.com/kdeploy/kdeploy/internal/output/live"
	"github.com/kdeploy/kdeploy/internal/plan"
	"github.com/kdeploy/kdeploy/internal/pulumi/checkpoint"
	"github.com/kdeploy/kdeploy/internal/pulumi/engine"
	"github.com/kdeploy/kdeploy/internal/redact"
	"github.com/kdeploy/kdeploy/internal/rollout/schedule"
	"github.com/kdeploy/kdeploy/internal/source/desired"
	"github.com/kdeploy/kdeploy/internal/state"
	"github.com/kdeploy/kdeploy/internal/state/inventory"
	"github.com/kdeploy/kdeploy/stacks/report"
)

// enabledSources leaves out those that a Config built in code has turned off.
func (r *Run) enabledSources() []config.Source {
	return slices.DeleteFunc(slices.Clone(r.config.Sources), func(s config.Source) bool { return s.Enabled != nil && !*s.Enabled })
}

func (r *Run) selects(source string) bool {
	return len(r.opts.Desired.Only) == 0 || slices.Contains(r.opts.Desired.Only, source)
}

func hasOutputs(s config.Source) bool { return s.IsStack() || len(s.Outputs) > 0 }

// resetForecast starts from the config alone, in which nothing changes.
func (r *Run) resetForecast() {
	r.forecast = newForecast()
	anyOutputs := slices.ContainsFunc(r.config.Sources, hasOutputs)
	for _, source := range r.enabledSources() {
		needs := source.Needs
		if anyOutputs {
			needs = slices.Concat(needs, desired.OutputsUsedBy(r.config, source.Name).Sources)
		}
		r.forecast.setNeeds(source.Name, needs)
	}
}

// resolve fills in the outputs that a source uses, as far as they are known.
func (r *Run) resolve(source string) (config.Source, output.Use, error) {
	reader := r.outputs.Reader(r.mask)
	resolved, err := r.config.ResolveOutputs(source, reader.Value)
	return resolved.Sources[0], reader.Use(), err
}

// preparation is the node that finds a source's outputs before the run, or that they are pending.
type preparation struct {
	run    *Run
	source config.Source
}

func (p preparation) Needs() []string    { return p.run.forecast.needsOf(p.source.Name) }
func (p preparation) Provides() []string { return []string{p.source.Name} }
func (preparation) Skip(*string)         {}

func (p preparation) Run(ctx context.Context, _ func(string)) error {
	if project := p.run.project(p.source.Name); project != nil {
		return fault.WithSource(p.source.Name, project.prepare(ctx))
	}
	return fault.WithSource(p.source.Name, p.run.readLiveOutputs(ctx, p.source))
}

// prepareOutputs brings the table of outputs in line with the forecast. It previews the Pulumi projects, each once.
func (r *Run) prepareOutputs(ctx context.Context, sources []config.Source) error {
	if !slices.ContainsFunc(sources, hasOutputs) {
		return nil
	}
	var nodes []schedule.Node[string]
	for _, source := range sources {
		nodes = append(nodes, preparation{r, source})
	}
	return errors.Join(schedule.Run(ctx, nodes), ctx.Err())
}

func (r *Run) readLiveOutputs(ctx context.Context, source config.Source) error {
	if len(source.Outputs) == 0 {
		return nil
	}
	values := output.Values{}
	for name := range source.Outputs {
		values[name] = output.Pending()
	}
	r.outputs.Expect(source.Name, values)
	resolved, _, err := r.resolve(source.Name)
	selected := r.selects(source.Name)
	// An error of the source itself comes up when it is rendered.
	if err != nil || r.noCluster || strings.Contains(fmt.Sprint(resolved.Namespace, resolved.Outputs), output.Placeholder) ||
		selected && len(r.forecast.unsettled(source.Name)) > 0 {
		return nil
	}
	if values, err = r.liveReader(resolved, nil).Read(ctx); err == nil {
		r.outputs.Set(source.Name, values)
	} else if !selected {
		r.warn(fmt.Sprintf("%s: %v", source.Name, err))
		return nil
	}
	return err
}

// liveReader prefers the steps to the inventory, which learns of their writes only later.
func (r *Run) liveReader(source config.Source, steps []*plan.Step) live.Reader {
	return live.Reader{Client: r.session.Client, Source: source, SecretPaths: func(id object.ID) (paths []string) {
		if i := slices.IndexFunc(steps, func(step *plan.Step) bool { return step.Entry.ID == id }); i >= 0 {
			return steps[i].Entry.SecretPaths
		}
		r.session.WithInventory(func(inv *inventory.Inventory) { paths = inv.Objects[id].SecretPaths })
		return paths
	}}
}

// awaitOutputs comes last for a source, so the sources that need it find them all.
func (s *source) awaitOutputs(ctx context.Context) error {
	if len(s.Config.Outputs) == 0 {
		return nil
	}
	progress := s.run.progress(s.Name, report.StageWaiting)
	values, err := s.run.liveReader(s.Config, s.steps).Await(ctx, func(reason error) { progress(0, 0, reason.Error()) })
	if err == nil {
		s.run.outputs.Set(s.Name, values)
	} else if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return fmt.Errorf("%w %s; check the output's kind, name and path, or raise the timeout", err, ready.AfterTimeout(s.Timeout))
	}
	return err
}

// resolveOwnOutputs returns the config's top-level outputs, or nil if one of them is pending.
func (r *Run) resolveOwnOutputs() (map[string]engine.Output, error) {
	// The run's own mask also has whatever a source has put into a Secret, such as a host's name.
	secrets := &redact.Mask{}
	secrets.Add(r.config.Secrets()...)
	outputs, complete := map[string]engine.Output{}, true
	var errs []error
	for _, name := range slices.Sorted(maps.Keys(r.config.Outputs)) {
		reader := r.outputs.Reader(r.mask)
		value, err := r.config.ResolveOutputsAt("outputs."+name, reader.Value)
		outputs[name] = engine.Output{Value: value, Secret: reader.Use().Secrets != nil || secrets.MayHold(value)}
		errs, complete = append(errs, err), complete && len(reader.Use().Pending) == 0
	}
	if err := errors.Join(errs...); err != nil || !complete || len(outputs) == 0 {
		return nil, err
	}
	return outputs, nil
}

// planOutputsStack comes after all sources. Under --only some outputs may be missing, and the stack then stays as it is.
func (r *Run) planOutputsStack() error {
	outputs, err := r.resolveOwnOutputs()
	if outputs != nil {
		r.outputsStack = &stack{name: state.OutputsStack, outputs: outputs}
	}
	return err
}

// ReadOutputs returns the top-level outputs as the last up stored them.
func (r *Run) ReadOutputs(ctx context.Context) (map[string]engine.Output, error) {
	if err := r.openState(ctx); err != nil {
		return nil, err
	}
	if !r.session.Found() {
		return nil, fmt.Errorf("%s has %w of %q; run kdeploy up first", r.session.Store.Location(), ErrNoState, r.config.Name)
	}
	outputs := map[string]engine.Output{}
	stored, found, err := r.session.Store.ReadCheckpoint(ctx, state.OutputsStack)
	if !found {
		return outputs, err
	}
	c, err := checkpoint.Decode(stored)
	if err != nil {
		return nil, fmt.Errorf("the stack %s: %w", state.OutputsStack, err)
	}
	for name, value := range checkpoint.Outputs(ctx, c.Checkpoint.Latest, r.session.Store.Decrypter) {
		plain, secrets, err := output.Reveal(value)
		if err != nil {
			return nil, fmt.Errorf("output %s: %w", name, err)
		}
		outputs[name] = engine.Output{Value: plain, Secret: secrets != nil}
	}
	return outputs, nil
}
