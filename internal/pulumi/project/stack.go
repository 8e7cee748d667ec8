// Package project runs the users' own Pulumi projects through the Automation API, and reads stacks' outputs.
// Their state guards real resources, so it stays in Pulumi's hands: kdeploy only reads it.
package project

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/common/encoding"
	pulumiworkspace "github.com/pulumi/pulumi/sdk/v3/go/common/workspace"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"github.com/kdeploy/kdeploy/config"
	"github.com/kdeploy/kdeploy/internal/limited"
	"github.com/kdeploy/kdeploy/internal/state"
)

const (
	// selfManagedOrganization is the only one that Pulumi has outside Pulumi Cloud.
	selfManagedOrganization = "organization"
	yamlRuntime             = "yaml"
)

// Stack is the stack of a source: a project's, or one that a stackRef names.
type Stack struct {
	Source string
	// Depth is the length of the longest chain of sources that come before it.
	Depth int

	// backend is a URL that may hold a password. A folder's path is absolute.
	backend string
	// location is the backend as it is compared and shown.
	location string
	project  string
	// name is ORGANIZATION/PROJECT/STACK in Pulumi Cloud, and only the last part elsewhere.
	name string
	// key is set for a recorded stack, whose location may be spelled otherwise in this checkout.
	key string

	// dir and runtime are empty for an inline program and for a stackRef.
	dir, runtime string
	program      pulumi.RunFunc
	// declared is the config section of Pulumi.yaml.
	declared map[string]pulumiworkspace.ProjectConfigType
	// backendIsDefault is set where neither the source nor Pulumi.yaml names one.
	backendIsDefault bool
	// secretsProvider is for a new stack that has no settings of its own.
	secretsProvider string
}

// Key says where the stack is. It holds no credentials.
func (s *Stack) Key() string {
	if s.inCloud() {
		return cmp.Or(s.key, s.name+" in "+s.location)
	}
	return cmp.Or(s.key, fmt.Sprintf("%s/%s in %s", s.project, s.name, s.location))
}

// Missing is the error for a stack that its backend lacks, although the state lists it for a source.
// To make it anew would double its resources, and to forget it would leave them running.
func (s *Stack) Missing(source string) error {
	return fmt.Errorf("the state lists the stack %s, and that backend lacks it; restore it there, or if it is gone for good or has moved, run kdeploy forget %s", s.Key(), source)
}

func (s *Stack) shortName() string { return path.Base(s.name) }

func (s *Stack) inCloud() bool { return strings.HasPrefix(s.backend, "http") }

// Locate finds a source's stack. It reads Pulumi.yaml, and nothing of the backend.
func Locate(cfg *config.Config, source config.Source) (*Stack, error) {
	s := &Stack{
		Source: source.Name, project: source.Name, name: cmp.Or(source.StackRef, source.Stack, cfg.Environment, cfg.Name),
		program: source.Program, secretsProvider: cfg.State.SecretsProvider,
	}
	parts := strings.Split(s.name, "/")
	if len(parts) == 3 {
		s.project = parts[1]
	}
	backend, from := source.Backend, cfg.Dir
	if source.Pulumi != "" {
		var err error
		if s.dir, err = absolute(cfg.Dir, source.Pulumi); err != nil {
			return nil, err
		}
		settings, _, err := loadProject(s.dir)
		if err != nil {
			return nil, err
		}
		if len(parts) == 3 && s.project != string(settings.Name) {
			return nil, fmt.Errorf("stack names the project %q, and Pulumi.yaml %q; give only the stack's name", s.project, settings.Name)
		}
		s.project, s.runtime, s.declared = string(settings.Name), settings.Runtime.Name(), settings.Config
		if backend == "" && settings.Backend != nil && settings.Backend.URL != "" {
			backend, from = settings.Backend.URL, s.dir
		}
	}
	if backend == "" {
		if _, inCluster := state.Namespace(cfg.State.Backend); inCluster {
			return nil, errors.New("a Pulumi stack needs a backend outside the cluster, and the current login is never used; " +
				"set backend on the source, such as s3://BUCKET, file://./state or https://api.pulumi.com")
		}
		backend, s.backendIsDefault = cfg.State.Backend, true
	}
	if err := s.setBackend(backend, from, cfg.Dir); err != nil {
		return nil, err
	}
	if s.inCloud() {
		if len(parts) == 2 {
			s.name = path.Join(parts[0], s.project, parts[1])
		}
		return s, s.checkQualified()
	}
	if len(parts) > 1 && parts[0] != selfManagedOrganization {
		return nil, fmt.Errorf("%s has no organization %q; write %[3]q in its place, or set backend: https://api.pulumi.com", s.location, parts[0], selfManagedOrganization)
	}
	s.name = s.shortName()
	if source.Kind() == config.StackRefSource {
		return s, nil
	}
	return s, s.checkApartFrom(cfg)
}

// setBackend starts a relative folder at from. One inside the config's folder is known by its path from
// there, so that another checkout has the same stack.
func (s *Stack) setBackend(backend, from, configDir string) error {
	folder, err := state.Folder(backend, from)
	if err != nil {
		return err
	}
	if folder == "" {
		s.backend = backend
		s.location, err = state.Identify(backend)
		return err
	}
	s.backend, s.location = "file://"+folder, "file://"+folder
	if _, query, found := strings.Cut(backend, "?"); found {
		s.backend += "?" + query
	}
	if inside := relativeTo(configDir, folder); filepath.IsLocal(inside) {
		s.location = "file://./" + inside
	}
	return nil
}

// checkApartFrom refuses a stack that the deployment's state would take for one of its own, and overwrite.
func (s *Stack) checkApartFrom(cfg *config.Config) error {
	if _, inCluster := state.Namespace(cfg.State.Backend); inCluster || s.project != cfg.Name || !state.IsOwnStack(s.name) {
		return nil
	}
	if location, err := StateLocation(cfg); err != nil || location != s.location {
		return err
	}
	return fmt.Errorf("the deployment keeps the stack %s for itself; give the source another stack or backend", s.Key())
}

// StateLocation spells a state.backend outside the cluster as a stack's backend is spelled in its Key.
func StateLocation(cfg *config.Config) (string, error) {
	var own Stack
	err := own.setBackend(cfg.State.Backend, cfg.Dir, cfg.Dir)
	return own.location, err
}

// loadProject does not search the parent folders, as Pulumi would: they may hold another project.
func loadProject(dir string) (_ *pulumiworkspace.Project, file string, _ error) {
	for _, extension := range encoding.Exts {
		file = filepath.Join(dir, pulumiworkspace.ProjectFile+extension)
		if _, err := os.Stat(file); err == nil {
			if err := limited.Settings.CheckFiles(file); err != nil {
				return nil, "", err
			}
			settings, err := pulumiworkspace.LoadProject(file)
			if err != nil {
				return nil, "", fmt.Errorf("%s: %w", file, err)
			}
			return settings, file, nil
		}
	}
	return nil, "", fmt.Errorf("%s has no Pulumi.yaml; paths start at the folder of the file that names them", dir)
}

func absolute(dir, path string) (string, error) {
	if filepath.IsAbs(path) {
		return path, nil
	}
	return filepath.Abs(filepath.Join(dir, path))
}

// relativeTo returns path itself where it cannot be made relative.
func relativeTo(dir, path string) string {
	dir, _ = filepath.Abs(dir)
	relative, _ := filepath.Rel(dir, path)
	return cmp.Or(relative, path)
}
