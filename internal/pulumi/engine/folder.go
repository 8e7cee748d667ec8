package engine

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/pulumi/pulumi/sdk/v3/go/common/apitype"
)

const (
	folderPrefix = "kdeploy-run-"
	// settleTime is how long a new folder may be without its lock.
	settleTime = 5 * time.Second
)

// Folder is the private place of one engine process: its project, its home and a file backend.
type Folder struct {
	dir, project string
	// lock tells a folder in use from one that a killed run left.
	lock *os.File
}

// NewFolder makes a folder with a project and no stacks.
func NewFolder(project string) (*Folder, error) {
	sweep()
	dir, err := os.MkdirTemp("", folderPrefix)
	if err == nil {
		dir, err = filepath.Abs(dir)
	}
	if err != nil {
		return nil, fmt.Errorf("make a work folder: %w; set TMPDIR to a folder that can be written", err)
	}
	f := &Folder{dir: dir, project: project}
	f.lock, _ = lockFolder(dir) // where the file system has no locks, nobody can sweep either
	err = f.write(map[string]string{
		"Pulumi.yaml":             fmt.Sprintf("name: %q\nruntime: go\n", project),
		"state/.pulumi/meta.yaml": "version: 1\n",
	})
	if err != nil {
		return nil, errors.Join(err, f.Remove())
	}
	return f, nil
}

// Remove deletes the folder.
func (f *Folder) Remove() error {
	defer f.lock.Close()
	return os.RemoveAll(f.dir)
}

func lockFolder(dir string) (*os.File, error) {
	handle, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(handle.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		return nil, errors.Join(err, handle.Close())
	}
	return handle, nil
}

// sweep removes the folders of killed runs, as far as it may.
func sweep() {
	entries, _ := os.ReadDir(os.TempDir())
	for _, entry := range entries {
		if !entry.IsDir() || !strings.HasPrefix(entry.Name(), folderPrefix) {
			continue
		}
		dir := filepath.Join(os.TempDir(), entry.Name())
		if info, err := entry.Info(); err != nil || time.Since(info.ModTime()) < settleTime {
			continue
		}
		if lock, err := lockFolder(dir); err == nil {
			_ = (&Folder{dir: dir, lock: lock}).Remove()
		}
	}
}

func (f *Folder) write(files map[string]string) error {
	for name, content := range files {
		path := filepath.Join(f.dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			return err
		}
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			return err
		}
	}
	return nil
}

func (f *Folder) checkpointName(stack string) string {
	return filepath.Join("state", ".pulumi", "stacks", f.project, stack+".json")
}

// PutCheckpoint adds a stack to the folder's backend.
func (f *Folder) PutCheckpoint(stack string, checkpoint []byte) error {
	// No secret reaches the engine, so this key guards nothing. It only spares the rounds of a passphrase.
	settings := "secretsprovider: base64key://" + base64.URLEncoding.EncodeToString(make([]byte, 32)) + "\n"
	return f.write(map[string]string{f.checkpointName(stack): string(checkpoint), "Pulumi." + stack + ".yaml": settings})
}

// Checkpoints returns what the folder's backend holds, by stack.
func (f *Folder) Checkpoints() (map[string][]byte, error) {
	dir := filepath.Join(f.dir, filepath.Dir(f.checkpointName("")))
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return nil, err
	}
	all := map[string][]byte{}
	for _, entry := range entries {
		if stack, ok := strings.CutSuffix(entry.Name(), ".json"); ok {
			if all[stack], err = os.ReadFile(filepath.Join(dir, entry.Name())); err != nil {
				return nil, err
			}
		}
	}
	return all, nil
}

func (f *Folder) prepareStack(stack string) error {
	return f.PutCheckpoint(stack, fmt.Appendf(nil, `{"version":3,"checkpoint":{"stack":"organization/%s/%s"}}`, f.project, stack))
}

// portableCheckpoint leaves out what belongs to this process: the throw-away key, and the paths of its source code.
func (f *Folder) portableCheckpoint(stack string) ([]byte, error) {
	data, err := os.ReadFile(filepath.Join(f.dir, f.checkpointName(stack)))
	if err != nil {
		return nil, err
	}
	var stored struct {
		apitype.VersionedCheckpoint
		Checkpoint apitype.CheckpointV3 `json:"checkpoint"`
	}
	if err := json.Unmarshal(data, &stored); err != nil {
		return nil, fmt.Errorf("read the engine's checkpoint: %w", err)
	}
	if latest := stored.Checkpoint.Latest; latest != nil {
		latest.SecretsProviders = nil
		for i := range latest.Resources {
			latest.Resources[i].SourcePosition, latest.Resources[i].StackTrace = "", nil
		}
	}
	return json.Marshal(stored)
}
