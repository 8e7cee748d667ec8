package stacks

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/kdeploy/kdeploy/config"
	"github.com/kdeploy/kdeploy/internal/fault"
	"github.com/kdeploy/kdeploy/internal/redact"
	"github.com/kdeploy/kdeploy/internal/selection"
	"github.com/kdeploy/kdeploy/internal/source/desired"
	"github.com/kdeploy/kdeploy/internal/source/fetch"
	"github.com/kdeploy/kdeploy/stacks/report"
)

// Pins says what PinAll has left in cluster.lock.
type Pins struct {
	// Count is the number of pins in the file, those of other environments and sources included.
	Count int `json:"pins"`
	// Dropped names the inputs whose pins were removed, because no source uses them.
	Dropped []string `json:"dropped"`
}

// Pin is PinAll for one environment, and drops no pin. It returns the number of pins.
func Pin(ctx context.Context, cfg *config.Config, opts Options) (int, error) {
	opts.KeepPins = true
	pins, err := PinAll(ctx, []*config.Config{cfg}, opts)
	return pins.Count, err
}

// PinAll fetches the remote inputs of a config's environments, caches them, and records them in cluster.lock. It renders nothing.
// If it is given every environment and every source, it drops the pins that none uses. If an input fails, it writes nothing.
func PinAll(ctx context.Context, configs []*config.Config, opts Options) (Pins, error) {
	if err := checkOneConfig(configs); err != nil {
		return Pins{}, err
	}
	options := lockOf(configs[0])
	options.Pin, options.Offline = true, opts.Offline
	return pin(ctx, configs, opts, options)
}

func pin(ctx context.Context, configs []*config.Config, opts Options, options fetch.Options) (_ Pins, err error) {
	mask := &redact.Mask{}
	defer func() { err = fault.Masked(err, mask.Message) }()
	selected, err := opts.selectedIn(ctx, configs)
	if err != nil {
		return Pins{}, err
	}
	fetcher, err := fetch.New(options)
	if err != nil {
		return Pins{}, err
	}
	defer func() { err = errors.Join(err, fetcher.Close()) }()

	opts.emit(report.Event{Stage: report.StageRendering})
	var unlocated, warnings []string
	for i, cfg := range configs {
		left, err := desired.Fetch(ctx, cfg, fetcher, mask, selected[i])
		if err != nil {
			return Pins{}, inEnvironment(cfg, configs, err)
		}
		unlocated, warnings = append(unlocated, left...), append(warnings, cfg.Warnings()...)
	}
	// An input that is not in the file is an error, so a new file has the other sources too.
	if fetcher.WouldCreateLock() && !opts.selection().IsAll() {
		for _, cfg := range configs {
			_, err := desired.Fetch(ctx, cfg, fetcher, mask, selection.NamesOf(cfg.Sources))
			for _, problem := range fault.List(err) {
				warnings = append(warnings, problem.Source+": not pinned: "+problem.Message)
			}
		}
	}
	if err := ctx.Err(); err != nil {
		return Pins{}, err
	}
	if unlocated = distinct(unlocated); len(unlocated) > 0 {
		warnings = append(warnings, "no pin is made for a source whose address comes from an output or a secret that cannot be read, and none is dropped: "+strings.Join(unlocated, ", "))
	}
	lock, err := fetcher.WriteLock(opts.mayDropPins(configs) && len(unlocated) == 0)
	opts.warn(masked(mask, distinct(warnings)))
	return Pins{lock.Pins, masked(mask, lock.Dropped)}, err
}

func lockOf(cfg *config.Config) fetch.Options { return fetch.LockOf(cfg.Dir, cfg.GivenFiles()) }

// mayDropPins reports whether a run sees all that uses the config's pins.
func (o Options) mayDropPins(configs []*config.Config) bool {
	isLeftOut := func(environment string) bool {
		return !slices.ContainsFunc(configs, func(cfg *config.Config) bool { return cfg.Environment == environment })
	}
	return !o.KeepPins && o.selection().IsAll() && !slices.ContainsFunc(configs[0].Environments, isLeftOut)
}

// checkOneConfig requires valid environments that share their cluster.lock.
func checkOneConfig(configs []*config.Config) error {
	if len(configs) == 0 {
		return errors.New("there is no config; load one for each environment")
	}
	for _, cfg := range configs {
		if cfg.Dir != configs[0].Dir {
			return fmt.Errorf("the configs are in %s and in %s; pass the environments of one config", configs[0].Dir, cfg.Dir)
		}
		if err := cfg.Validate(); err != nil {
			return inEnvironment(cfg, configs, err)
		}
	}
	return nil
}

// inEnvironment names the environment, if there are several.
func inEnvironment(cfg *config.Config, all []*config.Config, err error) error {
	if len(all) == 1 {
		return err
	}
	return fault.Prefix("environment "+cfg.Environment+": ", err)
}

func masked(mask *redact.Mask, texts []string) []string {
	safe := []string{}
	for _, text := range texts {
		safe = append(safe, mask.Message(text))
	}
	return safe
}

// distinct keeps the order.
func distinct(texts []string) (kept []string) {
	for _, text := range texts {
		if !slices.Contains(kept, text) {
			kept = append(kept, text)
		}
	}
	return kept
}
