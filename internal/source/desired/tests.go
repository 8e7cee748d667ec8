package desired

import (
	"context"
	"slices"
)

// Tests says which rendering of a chart its test hooks come from.
type Tests int

const (
	// NoTests keeps a chart's tests out of the run, so that a broken one does not stop it.
	NoTests Tests = iota
	// TestsToDeploy are those of the rendering that the run applies.
	TestsToDeploy
	// TestsAsDeployed are those of the stored rendering, whatever the config says by now.
	TestsAsDeployed
)

// addTests comes before the transforms, which treat a test like any other hook.
func (b *builder) addTests(ctx context.Context, source *Source) (err error) {
	if b.opts.Tests == NoTests || !source.Selected {
		return nil
	}
	rendering := source.chartOutput.Rendering
	if b.opts.Tests == TestsAsDeployed {
		var secrets []string
		if rendering, secrets = source.Release.Stored(); rendering == nil {
			return nil
		}
		source.Secrets = slices.Concat(source.Secrets, secrets, rendering.Derived)
	}
	source.Tests, err = rendering.Tests(ctx, source.Name, source.Release.Name())
	// A test of objects that are still starting would fail by chance.
	source.Wait = source.Wait || len(source.Tests) > 0
	return err
}
