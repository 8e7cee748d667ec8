package project

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/common/apitype"
	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"

	"github.com/kdeploy/kdeploy/internal/output"
	"github.com/kdeploy/kdeploy/internal/pulumi/checkpoint"
	"github.com/kdeploy/kdeploy/internal/state"
)

// Snapshot is a stack's state at one moment.
type Snapshot struct {
	Exists bool

	deployment apitype.DeploymentV3
	// stored is the checkpoint's JSON, and lockPrefix where its locks are. Pulumi Cloud has neither.
	stored     []byte
	lockPrefix string
}

// Read starts no engine, and writes nothing. Only Pulumi Cloud takes the CLI.
func (s *Stack) Read(ctx context.Context) (snapshot *Snapshot, err error) {
	if s.inCloud() {
		snapshot, err = s.export(ctx)
	} else {
		err = s.withBlobs(ctx, func(blobs *state.Blobs) (err error) {
			snapshot, err = s.readCheckpoint(ctx, blobs)
			return err
		})
	}
	if err == nil {
		err = snapshot.checkOwner(s.project)
	}
	if err != nil {
		return nil, fmt.Errorf("read the stack %s: %w", s.Key(), err)
	}
	return snapshot, nil
}

func (s *Stack) withBlobs(ctx context.Context, use func(*state.Blobs) error) error {
	blobs, err := state.OpenBlobs(ctx, s.backend)
	if err != nil {
		return err
	}
	return errors.Join(use(blobs), blobs.Close())
}

func (s *Stack) readCheckpoint(ctx context.Context, blobs *state.Blobs) (*Snapshot, error) {
	meta, _, err := blobs.Read(ctx, ".pulumi/meta.yaml")
	if err != nil {
		return nil, err
	}
	snapshot := &Snapshot{lockPrefix: fmt.Sprintf(".pulumi/locks/%s/%s/%s/", selfManagedOrganization, s.project, s.name)}
	err = snapshot.load(ctx, blobs, s.project+"/"+s.name)
	// Pulumi's older layout has no projects, and no such file.
	if err == nil && !snapshot.Exists && !strings.Contains(string(meta), "version: 1") {
		if err = snapshot.load(ctx, blobs, s.name); snapshot.Exists {
			snapshot.lockPrefix = ".pulumi/locks/" + s.name + "/"
		}
	}
	return snapshot, err
}

func (s *Snapshot) load(ctx context.Context, blobs *state.Blobs, name string) error {
	for _, extension := range []string{".json", ".json.gz", ".json.zst"} {
		data, found, err := blobs.Read(ctx, ".pulumi/stacks/"+name+extension)
		if err != nil {
			return err
		}
		if !found {
			continue
		}
		if s.stored, err = inflate(data); err != nil {
			return err
		}
		s.Exists = true
		s.deployment, err = decode(s.stored)
		return err
	}
	return nil
}

// checkOwner refuses another project's resources. In Pulumi's older layout all projects share one set of names.
func (s *Snapshot) checkOwner(project string) error {
	for _, r := range s.deployment.Resources {
		if !r.URN.IsValid() {
			return errors.New("its checkpoint is damaged: a resource has no valid URN; restore it from a backup")
		}
		if owner := string(r.URN.Project()); owner != project {
			return fmt.Errorf("it belongs to the project %q, and not to %q; give the source another stack or backend", owner, project)
		}
	}
	return nil
}

// byURN leaves out the old copies that wait for their deletion.
func (s *Snapshot) byURN() map[resource.URN]*apitype.ResourceV3 {
	resources := map[resource.URN]*apitype.ResourceV3{}
	for i, r := range s.deployment.Resources {
		if !r.Delete {
			resources[r.URN] = &s.deployment.Resources[i]
		}
	}
	return resources
}

// Outputs decrypts the stack's outputs.
func (s *Snapshot) Outputs(ctx context.Context) output.Values {
	return checkpoint.Outputs(ctx, &s.deployment, state.StackDecrypter)
}

// IsEmpty is true for a stack that was never updated, or has been destroyed.
func (s *Snapshot) IsEmpty() bool { return len(s.deployment.Resources) == 0 }

// Overlaps reports whether both manage a resource.
func (s *Snapshot) Overlaps(other *Snapshot) bool { return s.shares(other) > 0 }

// IsPartOf reports whether other manages all its resources, as when a stack was renamed or moved to another backend.
func (s *Snapshot) IsPartOf(other *Snapshot) bool {
	return other != nil && !other.IsEmpty() && s.shares(other) == len(s.managed())
}

func (s *Snapshot) shares(other *Snapshot) (resources int) {
	theirs := other.managed()
	for id := range s.managed() {
		if theirs[id] {
			resources++
		}
	}
	return resources
}

// managed has the type and ID of each resource that exists outside the state.
func (s *Snapshot) managed() map[string]bool {
	ids := map[string]bool{}
	for _, r := range s.deployment.Resources {
		if !isReal(r.Custom, r.External, r.Type) {
			continue
		}
		id := fmt.Sprint(r.Type, " ", r.ID)
		// Some providers give every resource the same ID. The time of its creation moves with a resource to another stack.
		if slices.Contains([]resource.ID{"", "-", "none", "static"}, r.ID) {
			id = fmt.Sprint(id, " ", r.URN.Name(), " ", r.Created)
		}
		ids[id] = true
	}
	return ids
}

// checkPending fails if an update was killed while it created something. Pulumi would create that a second time.
func (s *Snapshot) checkPending(stack *Stack) error {
	var names []string
	for _, operation := range s.deployment.PendingOperations {
		if operation.Type == apitype.OperationTypeCreating {
			names = append(names, nameOf(stack.Source, operation.Resource.URN).String())
		}
	}
	if len(names) == 0 {
		return nil
	}
	return fmt.Errorf("the stack %s has pending creates: %s; an update ended before it knew whether they were made. Look for them, and tell Pulumi with "+
		"`pulumi refresh --import-pending-creates` or `--clear-pending-creates`", stack.Key(), strings.Join(names, ", "))
}
