package engine

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/kdeploy/kdeploy/internal/pulumi/checkpoint"
	"github.com/kdeploy/kdeploy/internal/state"
)

const (
	folderPrefix = "kdeploy-run-"
	// sourceDir holds the files that a stack's component reads.
	sourceDir = "source"
	// lockGracePeriod is how long a new folder may be without its lock.
	lockGracePeriod = 5 * time.Second
)

// Folder is the private place of one engine process: its project, its home and a file backend.
type Folder struct {
	dir, project string
	// lock is held while the folder is in use, so an unlocked folder is that of a killed run.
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
	f.lock, _ = lockFolder(dir) // where the file system has no locks, sweep removes nothing either
	err = f.write(map[string]string{
		"Pulumi.yaml":             fmt.Sprintf("name: %q\nruntime: go\n", project),
		"state/.pulumi/meta.yaml": "version: 1\n",
	})
	if err != nil {
		return nil, errors.Join(err, f.Remove())
	}
	return f, nil
}

// Dir is the folder's path.
func (f *Folder) Dir() string { return f.dir }

// Backend is the URL of the folder's own backend.
func (f *Folder) Backend() string { return "file://" + filepath.Join(f.dir, "state") }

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

// sweep removes the folders of killed runs, and ignores those that it cannot.
func sweep() {
	entries, _ := os.ReadDir(os.TempDir())
	for _, entry := range entries {
		if !entry.IsDir() || !strings.HasPrefix(entry.Name(), folderPrefix) {
			continue
		}
		dir := filepath.Join(os.TempDir(), entry.Name())
		if info, err := entry.Info(); err != nil || time.Since(info.ModTime()) < lockGracePeriod {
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

func (f *Folder) stacksDir() string { return filepath.Join("state", ".pulumi", "stacks", f.project) }

func (f *Folder) historyDir(stack string) string {
	return filepath.Join("state", ".pulumi", "history", f.project, stack)
}

func settingsFile(stack string) string { return "Pulumi." + stack + ".yaml" }

// PutStack adds a stack to the folder's backend. Its checkpoint must be encrypted for the engine.
func (f *Folder) PutStack(stack string, data []byte, history []state.Update) error {
	files := map[string]string{
		filepath.Join(f.stacksDir(), stack+".json"): string(data),
		settingsFile(stack):                         "secretsprovider: " + state.EngineSecretsProvider + "\n",
	}
	for _, update := range history {
		files[filepath.Join(f.historyDir(stack), update.Name)] = string(update.Data)
	}
	return f.write(files)
}

// Checkpoints returns what the folder's backend holds, by stack.
func (f *Folder) Checkpoints() (map[string][]byte, error) { return f.readAll(f.stacksDir(), ".json") }

// readAll returns the files of a folder that have a suffix, by their names without it.
func (f *Folder) readAll(dir, suffix string) (map[string][]byte, error) {
	entries, err := os.ReadDir(filepath.Join(f.dir, dir))
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return nil, err
	}
	all := map[string][]byte{}
	for _, entry := range entries {
		if name, ok := strings.CutSuffix(entry.Name(), suffix); ok {
			if all[name], err = os.ReadFile(filepath.Join(f.dir, dir, entry.Name())); err != nil {
				return nil, err
			}
		}
	}
	return all, nil
}

// takeStack returns the outcome of a stack's one update, and clears the folder for the next stack.
func (f *Folder) takeStack(stack string) (c *checkpoint.Checkpoint, update state.Update, err error) {
	const historySuffix = ".history.json"
	history, err := f.readAll(f.historyDir(stack), historySuffix)
	if err != nil {
		return nil, update, err
	}
	if len(history) != 1 {
		return nil, update, errors.New("the embedded Pulumi engine did not record its update; run again with -v to see its output")
	}
	for name, data := range history {
		update = state.Update{Name: name + historySuffix, Data: data}
	}
	data, err := os.ReadFile(filepath.Join(f.dir, f.stacksDir(), stack+".json"))
	if err != nil {
		return nil, update, err
	}
	c, err = checkpoint.Decode(data)
	for _, used := range []string{f.stacksDir(), f.historyDir(stack), settingsFile(stack), sourceDir} {
		err = errors.Join(err, os.RemoveAll(filepath.Join(f.dir, used)))
	}
	return c, update, err
}
