// Package saved writes a plan to a file, and tells whether a later plan is the same. The file holds digests
// and no content: the later run renders and plans as usual.
package saved

import (
	"encoding/json"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/types"

	"github.com/kdeploy/kdeploy/internal/atomicfile"
	"github.com/kdeploy/kdeploy/internal/consent"
	"github.com/kdeploy/kdeploy/internal/limited"
	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/internal/source/manifest"
)

const (
	fileKind      = "kdeploy plan"
	formatVersion = 1
)

// Plan is the content of the file.
type Plan struct {
	Kind    string `json:"kind"`
	Version int    `json:"version"`
	Target
	// Key identifies the deployment's data key. It is empty if there was none, and the digests then leave out secrets.
	Key     string      `json:"key,omitempty"`
	Only    []string    `json:"only,omitempty"`
	Upgrade []string    `json:"upgrade,omitempty"`
	Consent consent.Set `json:"consent"`
	// Deferred lists the sources that are planned only after the sources that they need are applied.
	Deferred []string `json:"deferred,omitempty"`
	// Unplanned lists the deferred sources for which the preview had no provisional plan.
	Unplanned []string `json:"unplanned,omitempty"`
	Changes   []Change `json:"changes"`
}

// Target is what a plan is for.
type Target struct {
	Deployment  string `json:"deployment"`
	Environment string `json:"environment,omitempty"`
	// Cluster is the UID of kube-system, if that can be read.
	Cluster types.UID `json:"cluster,omitempty"`
	// Server is empty if the cluster does not exist yet.
	Server string `json:"server,omitempty"`
	// RollbackTo is set in the plan of a rollback.
	RollbackTo int `json:"rollbackTo,omitempty"`
}

// Subject is an object, a hook or a Pulumi project's resource, and what happens to it.
type Subject struct {
	Source string `json:"source"`
	object.ID
	// Action is a report.Action, or the event of a hook.
	Action   string `json:"action"`
	Hook     bool   `json:"hook,omitempty"`
	Verified bool   `json:"verified,omitempty"`
	// UID is that of the live object.
	UID types.UID `json:"uid,omitempty"`
}

// Change is a Subject with its digests.
type Change struct {
	Subject
	// Template is set where a chart generates the name, which is then left out.
	Template string `json:"template,omitempty"`
	// Declared is the digest of the manifest.
	Declared string `json:"declared,omitempty"`
	// Live is the digest of the live values that the change replaces.
	Live string `json:"live,omitempty"`
	// Unpinned lists the fields that Declared leaves out, because they are generated or secret.
	Unpinned []string `json:"unpinned,omitempty"`
}

// Write replaces the file.
func (p *Plan) Write(path string) error {
	p.Kind, p.Version = fileKind, formatVersion
	data, err := json.MarshalIndent(p, "", "  ")
	if data = append(data, '\n'); err == nil {
		err = limited.Input.Check(int64(len(data)))
	}
	if err == nil {
		err = atomicfile.Write(path, data, 0o600)
	}
	if err != nil {
		return fmt.Errorf("cannot save the plan as %s: %w", path, err)
	}
	return nil
}

// Read reads what Write wrote.
func Read(path string) (*Plan, error) {
	const advice = "save one with kdeploy preview --out FILE"
	data, err := limited.Input.ReadFile(path)
	if errors.Is(err, limited.ErrTooLarge) {
		return nil, fmt.Errorf("%w, so it is too large to be a saved plan; %s", err, advice)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read the plan: %w; %s", err, advice)
	}
	text, err := manifest.Text(path, data)
	if err != nil {
		return nil, err
	}
	var p Plan
	err = json.Unmarshal([]byte(text), &p)
	switch {
	case p.Kind == fileKind && p.Version > formatVersion:
		return nil, fmt.Errorf("%s has format %d, and this kdeploy reads up to %d; upgrade kdeploy", path, p.Version, formatVersion)
	case err != nil || p.Kind != fileKind || p.Version < 1:
		return nil, fmt.Errorf("%s is not a saved plan, or is damaged; %s", path, advice)
	}
	return &p, nil
}
