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
	"github.com/kdeploy/kdeploy/internal/secretstore"
	"github.com/kdeploy/kdeploy/internal/source/desired"
	"github.com/kdeploy/kdeploy/internal/state"
	"github.com/kdeploy/kdeploy/internal/state/inventory"
	"github.com/kdeploy/kdeploy/internal/state/session"
	"github.com/kdeploy/kdeploy/stacks/report"
)

// resolve fills in the secrets and the outputs that a source uses, as far as they are known.
func (b *planning) resolve(source string) (*config.Resolved, output.Use, error) {
	reader := b.outputs.Reader(b.d.Mask)
	resolved, err := b.config.Resolve(source, reader, b.d.storesFor(b.selects(source)))
	return resolved, reader.Use(), err
}

// preparation is the scheduler's node that finds a source's outputs before the run, or that they are pending.
type preparation struct {
	*planning
	source config.Source
}

func (p preparation) Needs() []string    { return p.needs.Needs(p.source.Name) }
func (p preparation) Provides() []string { return []string{p.source.Name} }
func (preparation) Skip(*string)         {}

func (p preparation) Run(ctx context.Context, _ func(string)) error {
	if u := p.project(p.source.Name); u != nil {
		return fault.WithSource(p.source.Name, p.prepareProject(ctx, u))
	}
	return fault.WithSource(p.source.Name, p.readLiveOutputs(ctx, p.source))
}

// prepareOutputs brings the table of outputs in line with what is known to change. It previews each Pulumi project once.
func (b *planning) prepareOutputs(ctx context.Context, sources []config.Source) error {
	if !slices.ContainsFunc(sources, desired.HasOutputs) {
		return nil
	}
	var nodes []schedule.Node[string]
	for _, source := range sources {
		nodes = append(nodes, preparation{b, source})
	}
	return fault.Join(schedule.Run(ctx, nodes), ctx.Err())
}

func (b *planning) readLiveOutputs(ctx context.Context, source config.Source) error {
	if len(source.Outputs) == 0 {
		return nil
	}
	values := output.Values{}
	for name := range source.Outputs {
		values[name] = output.Pending()
	}
	b.outputs.Expect(source.Name, values)
	resolved, err := b.config.Resolve(source.Name, b.outputs.Reader(b.d.Mask), secretstore.Without()) // no secret says where an output is
	selected := b.selects(source.Name)
	// An error of the source itself comes up when it is rendered.
	if err != nil || b.lacksCluster || strings.Contains(fmt.Sprint(resolved.Source.Namespace, resolved.Source.Outputs), output.Placeholder) ||
		selected && len(b.thoseChanging(source.Name)) > 0 {
		return nil
	}
	if values, err = liveReader(b.d.session, resolved.Source, nil).Read(ctx); err == nil {
		b.outputs.Set(source.Name, values)
	} else if !selected {
		b.d.events.warn(fmt.Sprintf("%s: %v", source.Name, err))
		return nil
	}
	return err
}

// liveReader prefers the steps to the inventory, which learns of their writes only later.
func liveReader(s *session.Session, source config.Source, steps []*plan.Step) live.Reader {
	return live.Reader{Client: s.Client, Source: source, SecretPaths: func(id object.ID) (paths []string) {
		if i := slices.IndexFunc(steps, func(step *plan.Step) bool { return step.Entry.ID == id }); i >= 0 {
			return steps[i].Entry.SecretPaths
		}
		s.WithInventory(func(inv *inventory.Inventory) { paths = inv.Objects[id].SecretPaths })
		return paths
	}}
}

// awaitOutputs comes last for a source, so the sources that need it find them all.
func (t *sourceTurn) awaitOutputs(ctx context.Context) error {
	if len(t.Config.Outputs) == 0 {
		return nil
	}
	show := t.x.events.progress(t.name, report.StageWaiting)
	values, err := liveReader(t.x.d.session, t.Config, t.steps).Await(ctx, func(reason error) { show(0, 0, reason.Error()) })
	if err == nil {
		t.x.plan.outputs.Set(t.name, values)
	} else if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return fmt.Errorf("%w %s; check the output's kind, name and path, or raise the timeout", err, ready.AfterTimeout(t.Timeout))
	}
	return err
}

// ownOutputs returns the config's top-level outputs, or nil if one of them is pending or has a secret that the run does not read.
func (p *Plan) ownOutputs(d *Deployment) (map[string]engine.Output, error) {
	outputs, complete := map[string]engine.Output{}, true
	var errs []error
	for _, name := range slices.Sorted(maps.Keys(p.config.Outputs)) {
		reader := p.outputs.Reader(d.Mask)
		value, hasSecrets, err := p.config.ResolveAt("outputs."+name, reader, d.storesFor(p.only == nil))
		// The run's own mask also has whatever a source has put into a Secret, such as a host's name.
		secrets := &redact.Mask{}
		secrets.Add(p.config.Secrets()...)
		outputs[name] = engine.Output{Value: value, Secret: reader.Use().Secrets != nil || secrets.MayHold(value)}
		errs, complete = append(errs, err), complete && hasSecrets && len(reader.Use().Pending) == 0
	}
	if err := fault.Join(errs...); err != nil || !complete || len(outputs) == 0 {
		return nil, err
	}
	return outputs, nil
}

// Outputs returns the top-level outputs as the last up stored them.
func Outputs(ctx context.Context, req Request) (Result, error) {
	return perform(ctx, req, func(d *Deployment) (Result, error) {
		outputs, err := readOutputs(ctx, d)
		return Result{Outputs: outputs}, err
	})
}

func readOutputs(ctx context.Context, d *Deployment) (map[string]engine.Output, error) {
	if err := d.openState(ctx); err != nil {
		return nil, err
	}
	if !d.session.Found() {
		return nil, fmt.Errorf("%s has %w of %q; run kdeploy up first", d.session.Store.Location(), ErrNoState, d.Config.Name)
	}
	outputs := map[string]engine.Output{}
	stored, found, err := d.session.Store.ReadCheckpoint(ctx, state.OutputsStack)
	if !found {
		return outputs, err
	}
	c, err := checkpoint.Decode(stored)
	if err != nil {
		return nil, fmt.Errorf("the stack %s: %w", state.OutputsStack, err)
	}
	for name, value := range checkpoint.Outputs(ctx, c.Checkpoint.Latest, d.session.Store.Decrypter) {
		plain, secrets, err := output.Reveal(value)
		if err != nil {
			return nil, fmt.Errorf("output %s: %w", name, err)
		}
		outputs[name] = engine.Output{Value: plain, Secret: secrets != nil}
	}
	return outputs, nil
}
