package fetch

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/kdeploy/kdeploy/internal/atomicfile"
	"github.com/kdeploy/kdeploy/internal/limited"
	"github.com/kdeploy/kdeploy/internal/source/manifest"
)

const (
	lockVersion = 1
	lockHeader  = "# Written by `kdeploy pin`. Commit this file.\n"
)

// input is a remote input as the config asks for it, without credentials.
type input struct {
	Kind  string `yaml:"kind"` // file, chart or git
	URL   string `yaml:"url"`
	Chart string `yaml:"chart,omitempty"`
	// Ref is a chart's version or range, or a git ref.
	Ref string `yaml:"ref,omitempty"`
}

func (in input) String() string {
	name := strings.TrimSpace(in.Chart + " " + in.Ref)
	if name == "" {
		return in.URL
	}
	return fmt.Sprintf("%s (%s)", in.URL, name)
}

// pin is an input with the version, digest or commit that it resolved to.
type pin struct {
	input   `yaml:",inline"`
	Version string `yaml:"version,omitempty"`
	Digest  string `yaml:"digest,omitempty"`
	Commit  string `yaml:"commit,omitempty"`
}

func (p pin) id() string { return cmp.Or(p.Digest, p.Commit) }

type lockFile struct {
	Version int   `yaml:"version"`
	Inputs  []pin `yaml:"inputs"`
}

func (f *Fetcher) lockName() string { return filepath.Base(f.options.LockFile) }

func readLock(path string) (map[input]pin, error) {
	data, err := limited.Input.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	text, err := manifest.Text(path, data)
	if err != nil {
		return nil, err
	}
	var lock lockFile
	err = yaml.Unmarshal([]byte(text), &lock)
	switch {
	case lock.Version > lockVersion:
		return nil, fmt.Errorf("%s has format version %d, and this kdeploy knows only %d; upgrade kdeploy", path, lock.Version, lockVersion)
	case err == nil && lock.Version != lockVersion:
		err = errors.New("it has no format version")
	case err == nil && slices.ContainsFunc(lock.Inputs, func(p pin) bool { return p.id() == "" }):
		err = errors.New("an input has no digest or commit")
	}
	if err != nil {
		return nil, fmt.Errorf("%s is damaged: %w; restore it, or delete it and run `kdeploy pin`", path, err)
	}
	pins := map[input]pin{}
	for _, p := range lock.Inputs {
		pins[p.input] = p
	}
	return pins, nil
}

// WriteLock records the inputs that this run fetched, and returns their number. With none it writes nothing.
// Other entries stay, because environments with different configs share the file.
func (f *Fetcher) WriteLock() (pins int, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if len(f.fetched) == 0 {
		return 0, nil
	}
	all := map[input]pin{}
	maps.Copy(all, f.locked)
	maps.Copy(all, f.fetched)
	lock := lockFile{Version: lockVersion, Inputs: slices.SortedFunc(maps.Values(all), func(a, b pin) int {
		return cmp.Or(cmp.Compare(a.String(), b.String()), cmp.Compare(a.Kind, b.Kind))
	})}
	var text strings.Builder
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	if err := errors.Join(encoder.Encode(lock), encoder.Close()); err != nil {
		return 0, err
	}
	if err := atomicfile.Write(f.options.LockFile, []byte(lockHeader+text.String()), 0o644); err != nil {
		return 0, fmt.Errorf("cannot write %s: %w", f.lockName(), err)
	}
	return len(f.fetched), nil
}
