package plugin

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"
	"github.com/pulumi/pulumi/sdk/v3/go/common/util/rpcutil/rpcerror"
	pulumirpc "github.com/pulumi/pulumi/sdk/v3/proto/go"
	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/types/known/emptypb"
	"google.golang.org/protobuf/types/known/structpb"

	"github.com/kdeploy/kdeploy/config"
	"github.com/kdeploy/kdeploy/stacks"
	"github.com/kdeploy/kdeploy/stacks/report"
)

// A resource's ID is its owner token, which every up stores in the deployment. When a resource is renamed or replaced,
// the new one's up comes first, so the old one's Delete finds another token and does nothing.

func (s *server) Create(ctx context.Context, request *pulumirpc.CreateRequest) (*pulumirpc.CreateResponse, error) {
	if request.Preview {
		outputs, err := unknownOutputs()
		return &pulumirpc.CreateResponse{Properties: outputs}, err
	}
	id := strings.ToLower(rand.Text())
	outputs, err := s.up(ctx, call{urn: request.Urn, owner: id, seconds: request.Timeout}, request.Properties)
	return &pulumirpc.CreateResponse{Id: id, Properties: outputs}, err
}

func (s *server) Update(ctx context.Context, request *pulumirpc.UpdateRequest) (*pulumirpc.UpdateResponse, error) {
	if request.Preview {
		outputs, err := unknownOutputs()
		return &pulumirpc.UpdateResponse{Properties: outputs}, err
	}
	outputs, err := s.up(ctx, call{urn: request.Urn, owner: request.Id, seconds: request.Timeout}, request.News)
	return &pulumirpc.UpdateResponse{Properties: outputs}, err
}

func unknownOutputs() (*structpb.Struct, error) {
	unknown := resource.MakeComputed(resource.NewProperty(""))
	return encode(resource.PropertyMap{outputsKey: unknown, summaryKey: unknown})
}

func inputsIn(properties *structpb.Struct) (*inputs, error) {
	given, err := decode(properties)
	if err != nil {
		return nil, err
	}
	return readInputs(given)
}

// up reports a failure after the first write as a partial one, so that Pulumi records the resource and updates it again.
func (s *server) up(ctx context.Context, c call, given *structpb.Struct) (_ *structpb.Struct, err error) {
	if c.inputs, err = inputsIn(given); err != nil {
		return nil, err
	}
	cfg, err := c.inputs.load(ctx)
	if err != nil {
		return nil, err
	}
	result, failure := s.run(ctx, c, cfg, func(owner stacks.Owner, ctx context.Context, cfg *config.Config, opts stacks.Options) (*stacks.Outcome, error) {
		opts.Test = c.inputs.Test
		return owner.Up(ctx, cfg, opts)
	})
	began := failure == nil || result.Changed
	s.mu.Lock()
	s.live[result.place()], s.notTakenOver[cfg.Name] = s.live[result.place()] || began, !began
	s.liveStacks = append(s.liveStacks, result.PulumiStacks...)
	s.mu.Unlock()
	if !began {
		return nil, failure
	}
	outputs, err := encode(result.properties())
	if failure == nil || err != nil {
		return outputs, errors.Join(failure, err)
	}
	return nil, rpcerror.WithDetails(rpcerror.New(codes.Unknown, failure.Error()),
		&pulumirpc.ErrorResourceInitFailed{Id: c.owner, Properties: outputs, Inputs: given, Reasons: []string{escape(failure.Error())}})
}

// existing is a resource as Pulumi's state has it.
type existing struct {
	*identity
	state  resource.PropertyMap
	config *config.Config
	inputs *inputs
}

func readExisting(state, given *structpb.Struct) (e existing, err error) {
	if e.state, err = decode(state); err == nil {
		e.identity, err = readIdentity(e.state)
	}
	if err == nil {
		e.config, err = e.identity.config()
	}
	if err == nil {
		e.inputs, err = inputsIn(given)
	}
	return e, err
}

// checkReached keeps a deployment from counting as gone because the user's kubeconfig now leads elsewhere.
func (e existing) checkReached(result *outcome) error {
	if e.inputs.Kubeconfig != nil || e.Kubeconfig != "" || !e.isOtherThan(place{e.Name, result.ClusterUID}) {
		return nil
	}
	return fmt.Errorf("the deployment %q is in another cluster than the kubeconfig's; switch back to that, or, if it is gone, run pulumi state delete", e.Name)
}

func (s *server) Delete(ctx context.Context, request *pulumirpc.DeleteRequest) (*emptypb.Empty, error) {
	old, err := readExisting(request.Properties, request.OldInputs)
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	// The token does not tell if the new resource has its state elsewhere.
	hasSuccessor, successorFailed := s.live[old.place] && old.Cluster != "", s.notTakenOver[old.Name]
	c := call{urn: request.Urn, owner: request.Id, inputs: old.inputs, seconds: request.Timeout, stacksInUse: slices.Clone(s.liveStacks)}
	s.mu.Unlock()
	if successorFailed {
		return nil, fmt.Errorf("the deployment %q is not destroyed, since a resource that may be its successor has failed; fix that, and run again", old.Name)
	}
	if !hasSuccessor {
		var result *outcome
		if result, err = s.run(ctx, c, old.config, stacks.Owner.Destroy); err == nil {
			err = old.checkReached(result)
		}
	}
	if hasSuccessor || errors.Is(err, stacks.ErrOtherOwner) {
		logger{s, ctx, request.Urn}.warn(fmt.Sprintf("the deployment %q stays, since it no longer belongs to this resource", old.Name))
		return &emptypb.Empty{}, nil
	}
	return &emptypb.Empty{}, err
}

// Read drops a resource whose deployment has been destroyed, and otherwise reads its outputs and its drift.
func (s *server) Read(ctx context.Context, request *pulumirpc.ReadRequest) (*pulumirpc.ReadResponse, error) {
	old, err := readExisting(request.Properties, request.Inputs)
	if err != nil {
		return nil, err
	}
	c, state := call{urn: request.Urn, inputs: old.inputs}, old.state
	result, err := s.run(ctx, c, old.config, stacks.Owner.Read)
	if errors.Is(err, stacks.ErrNoState) || err == nil && result.Destroyed {
		return &pulumirpc.ReadResponse{}, old.checkReached(result)
	} else if err != nil {
		return nil, err
	}
	state[outputsKey] = outputsOf(result.Outputs)
	cfg, err := old.inputs.load(ctx)
	if err == nil {
		result, err = s.run(ctx, c, cfg, status)
	}
	if delete(state, driftKey); err != nil {
		logger{s, ctx, request.Urn}.warn("not checked for drift: " + err.Error())
	} else if drifted := slices.DeleteFunc(result.Report.Changes, func(c report.Change) bool { return !c.Drift }); len(drifted) > 0 {
		state[driftKey] = describe(&report.Report{Changes: drifted}, result.secrets)
	}
	outputs, err := encode(state)
	return &pulumirpc.ReadResponse{Id: request.Id, Properties: outputs, Inputs: request.Inputs}, err
}
