package fetch

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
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

	defaultConfig = "cluster.yaml"
	// configSeparator joins the files of one config.
	configSeparator = " + "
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

type lockEntry struct {
	pin `yaml:",inline"`
	// Configs use the pin. Several can share the file, and none may drop the pins of another. Empty means defaultConfig.
	Configs []string `yaml:"configs,flow,omitempty"`
}

type lockFile struct {
	Version int         `yaml:"version"`
	Inputs  []lockEntry `yaml:"inputs"`
}

// LockOf returns the options that name the lock file in dir, and in that file the config that these files make.
func LockOf(dir string, configFiles []string) Options {
	var names []string
	for _, file := range configFiles {
		abs, _ := filepath.Abs(file) // the config was read from there
		if rel, err := filepath.Rel(dir, abs); err == nil {
			file = rel
		}
		names = append(names, filepath.ToSlash(file))
	}
	return Options{LockFile: filepath.Join(dir, "cluster.lock"), Config: strings.Join(names, configSeparator)}
}

func (f *Fetcher) lockName() string { return filepath.Base(f.options.LockFile) }

func readLock(path string) (map[input]lockEntry, error) {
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
	case err == nil && slices.ContainsFunc(lock.Inputs, func(p lockEntry) bool { return p.id() == "" }):
		err = errors.New("an input has no digest or commit")
	}
	if err != nil {
		return nil, fmt.Errorf("%s is damaged: %w; restore it, or delete it and run `kdeploy pin`", path, err)
	}
	pins := map[input]lockEntry{}
	for _, p := range lock.Inputs {
		pins[p.input] = p
	}
	return pins, nil
}

// WouldCreateLock reports whether there is no lock file, and something to write into one.
func (f *Fetcher) WouldCreateLock() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.locked == nil && len(f.fetched) > 0
}

// Lock is what WriteLock has left in the file.
type Lock struct {
	Pins int
	// Dropped names the inputs that have lost their pins.
	Dropped []string
}

// WriteLock records the inputs that this run fetched. IsWhole says that the config uses no others, whose pins
// are then dropped unless another config uses them. It creates no file without pins.
func (f *Fetcher) WriteLock(isWhole bool) (written Lock, _ error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	own := cmp.Or(f.options.Config, defaultConfig)
	all := map[input]lockEntry{}
	for in, entry := range f.locked {
		if entry.Configs = slices.Clone(entry.Configs); len(entry.Configs) == 0 {
			entry.Configs = []string{defaultConfig}
		}
		entry.Configs = slices.DeleteFunc(entry.Configs, func(name string) bool { return isWhole && (name == own || f.isConfigGone(name)) })
		if _, isUsed := f.fetched[in]; isUsed || len(entry.Configs) > 0 {
			all[in] = entry
		} else {
			written.Dropped = append(written.Dropped, in.String())
		}
	}
	for in, fetched := range f.fetched {
		all[in] = lockEntry{fetched, append(all[in].Configs, own)}
	}
	slices.Sort(written.Dropped)
	if written.Pins = len(all); len(f.fetched)+len(written.Dropped) == 0 && (!isWhole || len(all) == 0) {
		return written, nil
	}

	lock := lockFile{Version: lockVersion, Inputs: slices.SortedFunc(maps.Values(all), func(a, b lockEntry) int {
		return cmp.Or(cmp.Compare(a.String(), b.String()), cmp.Compare(a.Kind, b.Kind))
	})}
	for i, entry := range lock.Inputs {
		configs := slices.Compact(slices.Sorted(slices.Values(entry.Configs)))
		if slices.Equal(configs, []string{defaultConfig}) {
			configs = nil
		}
		lock.Inputs[i].Configs = configs
	}
	var text strings.Builder
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	if err := errors.Join(encoder.Encode(lock), encoder.Close()); err != nil {
		return Lock{}, err
	}
	if err := atomicfile.Write(f.options.LockFile, []byte(lockHeader+text.String()), 0o644); err != nil {
		return Lock{}, fmt.Errorf("cannot write %s: %w", f.lockName(), err)
	}
	return written, nil
}

// isConfigGone reports whether one of a config's files has been removed or renamed.
func (f *Fetcher) isConfigGone(name string) bool {
	return slices.ContainsFunc(strings.Split(name, configSeparator), func(file string) bool {
		_, err := os.Stat(filepath.Join(filepath.Dir(f.options.LockFile), file))
		return errors.Is(err, fs.ErrNotExist)
	})
}
