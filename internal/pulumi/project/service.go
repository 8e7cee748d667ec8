package project

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/common/apitype"
	"github.com/pulumi/pulumi/sdk/v3/go/common/resource/config"
	pulumiworkspace "github.com/pulumi/pulumi/sdk/v3/go/common/workspace"
)

// Only the stock CLI has the user's login to Pulumi Cloud, so every question to that service is one of its commands.

// checkQualified refuses a name that Pulumi Cloud would complete with the organization of whoever is logged in.
func (s *Stack) checkQualified() error {
	if s.inCloud() && !strings.Contains(s.name, "/") {
		return fmt.Errorf("the stack %s names no organization, so each user of %s would get their own; set stack: ORGANIZATION/%[1]s on the source", s.name, s.location)
	}
	return nil
}

func (s *Stack) ask(ctx context.Context, args ...string) (string, error) {
	w, err := s.newWorkspace(Options{})
	if err != nil {
		return "", err
	}
	defer w.close()
	return w.command(ctx, nil, args...)
}

func (s *Stack) export(ctx context.Context) (*Snapshot, error) {
	text, err := s.ask(ctx, "stack", "export", "--show-secrets")
	if err != nil && strings.Contains(err.Error(), "no stack named") {
		return &Snapshot{}, nil
	}
	var exported struct {
		Version    int
		Deployment apitype.DeploymentV3
	}
	if err == nil {
		err = json.Unmarshal([]byte(text), &exported)
	}
	if err == nil {
		err = checkFormat(exported.Version)
	}
	return &Snapshot{Exists: true, deployment: exported.Deployment}, err
}

// checkIdle fails while Pulumi Cloud has an update of the stack under way, which is its lock.
func (s *Stack) checkIdle(ctx context.Context) error {
	text, err := s.ask(ctx, "stack", "history", "--json", "--page-size=1")
	var updates []struct{ Result, StartTime string }
	if err == nil {
		err = json.Unmarshal([]byte(text), &updates)
	}
	if len(updates) > 0 && updates[0].Result == string(apitype.InProgressResult) {
		return &LockedError{s.Key(), "an update since " + updates[0].StartTime}
	}
	return err
}

// hasConfigInService reports whether Pulumi Cloud stores the stack's config. No command says so, but Pulumi then ignores the settings file.
func (w *workspace) hasConfigInService(ctx context.Context, settings pulumiworkspace.ProjectStack) (bool, error) {
	settings.Config, settings.Environment = config.Map{scratchKey(): config.NewValue("set")}, nil
	if err := settings.Save(w.settingsFile()); err != nil {
		return false, err
	}
	text, err := w.command(ctx, nil, "config", "--json")
	var listed map[string]json.RawMessage
	if err == nil {
		err = json.Unmarshal([]byte(text), &listed)
	}
	return listed[scratchKey().String()] == nil, err
}
