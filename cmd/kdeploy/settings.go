package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/pflag"
	"github.com/spf13/viper"
)

const defaultConfig = "cluster.yaml"

// settings are the flags that every command takes, each also KDEPLOY_<NAME>.
// Flags that approve destructive actions are not settings; see flags.go.
type settings struct {
	configs, environments        []string
	kubeconfig, context, backend string
	vars                         map[string]string
	parallel                     int
	timeout                      time.Duration
	// settle is nil unless it was given.
	settle *time.Duration

	json, offline, detailedExitCode, verbose bool
}

func defineSettings(flags *pflag.FlagSet) {
	flags.StringArrayP("config", "c", nil, "config `FILE` (default cluster.yaml); repeat it to merge later files over earlier ones")
	flags.StringArrayP("environment", "e", nil, "the config's environment `NAME`; repeats, and takes globs")
	flags.String("kubeconfig", "", "kubeconfig `FILE` (default cluster.kubeconfig, then $KUBECONFIG, then ~/.kube/config)")
	flags.String("context", "", "kubeconfig context `NAME`; replaces cluster.context")
	flags.String("backend", "", "`URL` of the state; replaces state.backend")
	flags.StringArray("var", nil, "set a variable of the config, as `NAME=VALUE`; repeats")
	flags.Int("parallel", 0, "have at most `N` requests, N stacks and N environments under way at once (default 32 requests, stacks to suit the cores and the memory, and up to 4 environments)")
	flags.Duration("timeout", 0, "time limit of sources that set none, as a `DURATION` such as 90s or 15m")
	flags.String("settle", "", "for sources that set none, the `DURATION` that a changed workload without a readiness probe must run without a restart, and that a controller has to answer (default 10s); 0s turns both off")
	flags.Bool("json", false, "print one JSON document, also on failure")
	flags.Bool("offline", false, "take remote sources from the cache only")
	flags.Bool("detailed-exitcode", false, "exit with 2 if preview or diff finds changes, or status finds a source that is not ready or has drifted")
	flags.BoolP("verbose", "v", false, "show every object and field in full, and the engine's detail")
}

// read resolves the settings from parsed flags and the environment.
func (s *settings) read(flags *pflag.FlagSet) error {
	r := settingsReader{viper: viper.New(), flags: flags}
	r.viper.SetEnvPrefix("KDEPLOY")
	r.viper.SetEnvKeyReplacer(strings.NewReplacer("-", "_"))
	r.viper.AutomaticEnv()
	if err := r.viper.BindPFlags(flags); err != nil {
		return err
	}
	*s = settings{
		configs:          r.configs(),
		environments:     r.environments(),
		kubeconfig:       r.text("kubeconfig"),
		context:          r.text("context"),
		backend:          r.backend(),
		vars:             r.vars(),
		parallel:         r.count("parallel"),
		timeout:          r.duration("timeout"),
		settle:           r.durationOrZero("settle"),
		json:             r.boolean("json"),
		offline:          r.boolean("offline"),
		detailedExitCode: r.boolean("detailed-exitcode"),
		verbose:          r.boolean("verbose"),
	}
	return errors.Join(r.errs...)
}

// settingsReader gets each value from Viper as a string and parses it strictly, because
// Viper's typed getters silently turn an invalid value into zero.
type settingsReader struct {
	viper *viper.Viper
	flags *pflag.FlagSet
	errs  []error
}

func envName(setting string) string {
	return "KDEPLOY_" + strings.ToUpper(strings.ReplaceAll(setting, "-", "_"))
}

func (r *settingsReader) reject(name, want string) {
	origin := envName(name)
	if r.flags.Changed(name) {
		origin = "--" + name
	}
	r.errs = append(r.errs, fmt.Errorf("%s is %q; it must be %s", origin, r.viper.GetString(name), want))
}

// text refuses an empty flag: with an unset variable, --context "$CONTEXT"
// would deploy to whichever cluster is current.
func (r *settingsReader) text(name string) string {
	value := r.viper.GetString(name)
	if value == "" && r.flags.Changed(name) {
		r.reject(name, "given a value, or left out")
	}
	return value
}

// backend resolves a relative file:// path against the working folder, not the config's folder.
func (r *settingsReader) backend() string {
	backend := r.text("backend")
	path, local := strings.CutPrefix(backend, "file://")
	if !local || path == "" || strings.HasPrefix(path, "~") {
		return backend
	}
	folder, _, _ := strings.Cut(path, "?")
	absolute, err := filepath.Abs(folder)
	if err != nil {
		r.errs = append(r.errs, fmt.Errorf("finding the backend's folder: %w", err))
	}
	return "file://" + absolute + path[len(folder):]
}

func (r *settingsReader) boolean(name string) bool {
	value, err := strconv.ParseBool(r.viper.GetString(name))
	if err != nil {
		r.reject(name, "true or false")
	}
	return value
}

func (r *settingsReader) count(name string) int {
	value, err := strconv.Atoi(r.viper.GetString(name))
	if err != nil || value < 1 && r.viper.IsSet(name) {
		r.reject(name, "a whole number, 1 or more")
	}
	return value
}

func (r *settingsReader) duration(name string) time.Duration {
	value, err := time.ParseDuration(r.viper.GetString(name))
	if err != nil || value <= 0 && r.viper.IsSet(name) {
		r.reject(name, "a duration above zero with a unit, such as 90s or 15m")
	}
	return value
}

// durationOrZero returns nil for a setting that is not given.
func (r *settingsReader) durationOrZero(name string) *time.Duration {
	text := r.text(name)
	if text == "" {
		return nil
	}
	value, err := time.ParseDuration(text)
	if err != nil || value < 0 {
		r.reject(name, "a duration with a unit, such as 30s, or 0s for none")
	}
	return &value
}

// repeated bypasses Viper, which passes a flag's values through CSV and splits a variable at spaces.
func (r *settingsReader) repeated(name string) []string {
	return r.flags.Lookup(name).Value.(pflag.SliceValue).GetSlice()
}

func (r *settingsReader) configs() []string {
	paths := r.repeated("config")
	if slices.Contains(paths, "") {
		r.errs = append(r.errs, errors.New("--config is empty; it must name a file"))
	}
	if len(paths) == 0 {
		paths = slices.DeleteFunc(filepath.SplitList(os.Getenv(envName("config"))), func(path string) bool { return path == "" })
	}
	if len(paths) == 0 {
		return []string{defaultConfig}
	}
	return paths
}

func (r *settingsReader) environments() []string {
	names := r.repeated("environment")
	if slices.Contains(names, "") {
		r.errs = append(r.errs, errors.New("--environment is empty; it must name one"))
	}
	if len(names) == 0 {
		names = []string{os.Getenv(envName("environment"))}
	}
	return strings.Fields(strings.ReplaceAll(strings.Join(names, " "), ",", " "))
}

// vars reads KDEPLOY_VAR, one pair to a line, and then the --var flags, which override it by name.
func (r *settingsReader) vars() map[string]string {
	vars := map[string]string{}
	set := func(origin, pair string) {
		name, value, ok := strings.Cut(pair, "=")
		if !ok || name == "" {
			r.errs = append(r.errs, fmt.Errorf("%s has %q; it must be NAME=VALUE", origin, pair))
		}
		vars[name] = value
	}
	for pair := range strings.Lines(os.Getenv(envName("var"))) {
		if strings.TrimSpace(pair) != "" {
			set(envName("var"), strings.TrimRight(pair, "\r\n"))
		}
	}
	for _, pair := range r.repeated("var") {
		set("--var", pair)
	}
	return vars
}

// asksForJSON looks for --json before the flags are parsed, so that a parse error is
// printed as JSON too.
func asksForJSON(args []string) bool {
	value := os.Getenv(envName("json"))
	for _, arg := range args {
		if arg == "--" {
			break
		}
		if arg == "--json" {
			value = "true"
		} else if text, ok := strings.CutPrefix(arg, "--json="); ok {
			value = text
		}
	}
	wanted, _ := strconv.ParseBool(value) // read reports a bad value
	return wanted
}
