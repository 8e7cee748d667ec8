package plugin

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"
	pulumirpc "github.com/pulumi/pulumi/sdk/v3/proto/go"

	"github.com/kdeploy/kdeploy/internal/consent"
	"github.com/kdeploy/kdeploy/internal/kube"
	"github.com/kdeploy/kdeploy/internal/redact"
	"github.com/kdeploy/kdeploy/internal/ui"
	"github.com/kdeploy/kdeploy/stacks"
	"github.com/kdeploy/kdeploy/stacks/report"
)

// Pulumi's display takes a diff's values from the inputs and the state. So Check makes the preview and adds its changes to the
// inputs, and Diff points at them. That also shows them for a resource that is new, and gets no Diff.
const (
	changesKey = "changes"
	outputsKey = "outputs"
	summaryKey = "summary"
	// driftKey is an output that a refresh sets.
	driftKey = "drift"
	// maxFieldRunes and maxCRDFields keep a large schema out of Pulumi's state.
	maxFieldRunes = 200
	maxCRDFields  = 20
)

func (s *server) Check(ctx context.Context, request *pulumirpc.CheckRequest) (*pulumirpc.CheckResponse, error) {
	given, err := decode(request.News)
	if err != nil {
		return nil, err
	}
	given = givenByUser(given)
	for _, key := range []resource.PropertyKey{"kubeconfig", "secrets"} {
		if value, set := given[key]; set && !value.IsSecret() {
			given[key] = resource.MakeSecret(value)
		}
	}
	var preview *outcome
	if !given.ContainsUnknowns() {
		if preview, err = s.preview(ctx, request, given); err != nil {
			return nil, err
		}
	}
	if preview != nil && preview.Report.HasChanges() {
		given[changesKey] = describe(preview.Report, preview.secrets)
	}
	s.mu.Lock()
	if s.previews[request.Urn] = preview; preview != nil {
		s.liveStacks = append(s.liveStacks, preview.PulumiStacks...)
	}
	s.mu.Unlock()
	checked, err := encode(given)
	return &pulumirpc.CheckResponse{Inputs: checked}, err
}

// preview returns nil where a kind, or a new resource's cluster, is missing, since the same update may yet make that.
func (s *server) preview(ctx context.Context, request *pulumirpc.CheckRequest, given resource.PropertyMap) (*outcome, error) {
	in, err := readInputs(given)
	if err != nil {
		return nil, err
	}
	cfg, err := in.load(ctx)
	if err != nil {
		return nil, err
	}
	preview, err := s.run(ctx, call{urn: request.Urn, inputs: in}, cfg, stacks.Owner.Preview)
	if errors.Is(err, kube.ErrNotConnected) && len(request.Olds.GetFields()) == 0 || kube.IsUnknownKind(err) {
		logger{s, ctx, request.Urn}.warn("not previewed: " + err.Error())
		return nil, nil
	}
	return preview, err
}

// describe gives each object its action, or its fields.
func describe(r *report.Report, secrets *redact.Mask) resource.PropertyValue {
	changes := map[string]any{}
	for _, change := range r.Changes {
		name := escape(fmt.Sprintf("%s: %s %s", change.Source, change.Action, change.Object))
		if len(change.Fields) == 0 {
			changes[name] = escape(consent.AsInputs(cmp.Or(change.Reason, change.APIVersion)))
			continue
		}
		fields := map[string]any{}
		for i, field := range change.Fields {
			if i == maxCRDFields && change.Kind == "CustomResourceDefinition" {
				fields["..."] = fmt.Sprintf("%d more; kdeploy preview -v shows them", len(change.Fields)-i)
				break
			}
			text := resource.NewProperty(escape(show(field.Old) + " => " + show(field.New)))
			if field.Old == nil && field.New == nil {
				text = resource.NewProperty(ui.NullChange)
			}
			if secrets.MayHold([]any{field.Old, field.New}) { // the report does not mask a short secret inside longer text
				text = resource.MakeSecret(text)
			}
			fields[escape(field.Path)] = text
		}
		changes[name] = fields
	}
	for _, hook := range r.Hooks {
		changes[escape(fmt.Sprintf("%s: %s hook %s", hook.Source, hook.Event, hook.Object))] = hook.APIVersion
	}
	for _, source := range r.Sources {
		if source.Status == report.Deferred {
			changes[source.Name+": deferred"] = escape(consent.AsInputs(source.Message))
		}
		if source.Handover.Status != "" {
			changes[source.Name+": hand over"] = "to " + cmp.Or(source.Handover.To, "another tool")
		}
	}
	return resource.NewPropertyValue(changes)
}

func show(value any) string {
	text, isText := value.(string)
	switch {
	case value == nil:
		return "(none)"
	case !isText:
		data, _ := json.Marshal(value) // it was JSON before
		text = string(data)
	}
	if runes := []rune(text); len(runes) > maxFieldRunes {
		return string(runes[:maxFieldRunes]) + "..."
	}
	return text
}

func (s *server) Diff(_ context.Context, request *pulumirpc.DiffRequest) (*pulumirpc.DiffResponse, error) {
	state, stateErr := decode(request.Olds)
	olds, oldsErr := decode(request.OldInputs)
	news, newsErr := decode(request.News)
	if err := errors.Join(stateErr, oldsErr, newsErr); err != nil {
		return nil, err
	}
	response := &pulumirpc.DiffResponse{Changes: pulumirpc.DiffResponse_DIFF_NONE, HasDetailedDiff: true, DetailedDiff: map[string]*pulumirpc.PropertyDiff{}}
	differs := func(key resource.PropertyKey, kind pulumirpc.PropertyDiff_Kind, inInputs bool) {
		response.Changes, response.Diffs = pulumirpc.DiffResponse_DIFF_SOME, append(response.Diffs, string(key))
		response.DetailedDiff[string(key)] = &pulumirpc.PropertyDiff{Kind: kind, InputDiff: inInputs}
	}
	if diff := givenByUser(olds).Diff(givenByUser(news)); diff != nil {
		for _, key := range diff.ChangedKeys() {
			switch {
			case diff.Added(key):
				differs(key, pulumirpc.PropertyDiff_ADD, true)
			case diff.Deleted(key):
				differs(key, pulumirpc.PropertyDiff_DELETE, true)
			case !olds[key].DeepEqualsIncludeUnknowns(news[key]):
				differs(key, pulumirpc.PropertyDiff_UPDATE, true)
			}
		}
	}
	if state.HasValue(driftKey) {
		differs(driftKey, pulumirpc.PropertyDiff_DELETE, false)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	preview, checked := s.previews[request.Urn]
	if preview == nil {
		if checked { // a refresh has no Check
			response.Changes = pulumirpc.DiffResponse_DIFF_SOME
		}
		return response, nil
	}
	old, err := readIdentity(state)
	if err != nil {
		return nil, err
	}
	switch {
	case old.isOtherThan(preview.place()):
		differs(changesKey, pulumirpc.PropertyDiff_ADD_REPLACE, true)
		response.Replaces = []string{changesKey}
	case preview.Report.HasChanges():
		differs(changesKey, pulumirpc.PropertyDiff_ADD, true)
	}
	if preview.Token == request.Id && len(response.Replaces) == 0 { // for a delete that an earlier update has put off
		s.live[preview.place()] = true
	}
	// The update takes the deployment back from a resource that has taken it over, before that one can be deleted.
	outputsDiffer := preview.Outputs != nil && !outputsOf(preview.Outputs).DeepEquals(revealed(state[outputsKey]))
	if preview.Token != request.Id || !preview.identity.DeepEquals(state[identityKey]) || outputsDiffer || preview.Unfinished {
		response.Changes = pulumirpc.DiffResponse_DIFF_SOME
	}
	return response, nil
}
