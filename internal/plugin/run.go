package plugin

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/pulumi/pulumi/sdk/v3/go/common/diag"
	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"

	"github.com/kdeploy/kdeploy/config"
	"github.com/kdeploy/kdeploy/internal/consent"
	"github.com/kdeploy/kdeploy/internal/fault"
	"github.com/kdeploy/kdeploy/internal/output"
	"github.com/kdeploy/kdeploy/internal/redact"
	"github.com/kdeploy/kdeploy/internal/ui"
	"github.com/kdeploy/kdeploy/stacks"
	"github.com/kdeploy/kdeploy/stacks/report"
)

// outcome is a run's, with what the resource derives from it.
type outcome struct {
	*stacks.Outcome
	identity resource.PropertyValue
	// secrets are the inputs' and the config's.
	secrets *redact.Mask
}

func (o *outcome) place() place { return place{o.Report.Deployment, o.ClusterUID} }

// operation is a method of stacks.Owner.
type operation func(stacks.Owner, context.Context, *config.Config, stacks.Options) (*stacks.Outcome, error)

// status is stacks.Status as an operation.
func status(_ stacks.Owner, ctx context.Context, cfg *config.Config, opts stacks.Options) (*stacks.Outcome, error) {
	r, err := stacks.Status(ctx, cfg, opts)
	return &stacks.Outcome{Report: r}, err
}

// call is one operation on one resource.
type call struct {
	urn, owner string
	inputs     *inputs
	// seconds is the resource's custom timeout, or 0.
	seconds     float64
	stacksInUse []string
}

// run shows progress and warnings in Pulumi's display. Its error is masked.
func (s *server) run(ctx context.Context, c call, cfg *config.Config, op operation) (*outcome, error) {
	log := logger{s, context.WithoutCancel(ctx), c.urn}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		var timeout <-chan time.Time
		if c.seconds > 0 {
			timeout = time.After(time.Duration(c.seconds * float64(time.Second)))
		}
		select {
		case <-s.cancelled:
		case <-timeout:
			log.warn(fmt.Sprintf("stopping at the resource's custom timeout of %vs", c.seconds))
		case <-ctx.Done():
		}
		cancel()
	}()
	progress := ui.NewOutput(log, false).Progress()
	defer progress.Close()

	opts := stacks.Options{OnEvent: func(event report.Event) {
		if event.Stage == report.StageWarning {
			log.warn(event.Message)
			return
		}
		event.Message = consent.AsInputs(event.Message)
		progress.Event(event)
	}}
	consent.ToFields(c.inputs.consent, &opts)
	ran, err := op(stacks.Owner{Token: c.owner, StacksInUse: c.stacksInUse, Secrets: c.inputs.masked}, ctx, cfg, opts)
	result := &outcome{Outcome: ran, secrets: &redact.Mask{}}
	result.secrets.Add(append(cfg.Secrets(), c.inputs.masked...)...)
	var identityErr error
	result.identity, identityErr = identityOf(cfg, result.ClusterUID)
	return result, fault.Masked(errors.Join(err, identityErr), consent.AsInputs)
}

// logger takes the lines of the progress display. It ignores errors, because a lost log must not stop a deployment.
type logger struct {
	*server
	ctx context.Context
	urn string
}

func (l logger) Write(text []byte) (int, error) {
	for line := range strings.Lines(string(text)) {
		_ = l.host.LogStatus(l.ctx, diag.Info, resource.URN(l.urn), escape(strings.TrimSpace(line)))
	}
	return len(text), nil
}

// warn says each thing once, although both Check and the update find it.
func (l logger) warn(message string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if key := [2]string{l.urn, message}; !l.warned[key] {
		l.warned[key] = true
		_ = l.host.Log(l.ctx, diag.Warning, resource.URN(l.urn), escape(consent.AsInputs(message)))
	}
}

func outputsOf(outputs map[string]stacks.Output) resource.PropertyValue {
	values := resource.PropertyMap{}
	for name, given := range outputs {
		exact, _ := output.ForPulumi(given.Value)
		value := resource.NewPropertyValue(exact)
		if given.Secret {
			value = resource.MakeSecret(value)
		}
		values[resource.PropertyKey(name)] = value
	}
	return resource.NewProperty(values)
}

func (o *outcome) properties() resource.PropertyMap {
	s := o.Report.Summary
	return resource.PropertyMap{identityKey: o.identity, outputsKey: outputsOf(o.Outputs), summaryKey: resource.NewPropertyValue(map[string]any{
		"create": s.Create, "update": s.Update, "replace": s.Replace, "delete": s.Delete, "adopt": s.Adopt, "keep": s.Keep, "same": s.Same,
	})}
}
