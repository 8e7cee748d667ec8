package project

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"github.com/kdeploy/kdeploy/internal/output"
)

func TestAnUpdateDestroysNothingThatItsPreviewDidNotShow(t *testing.T) {
	t.Parallel()
	f := newFixture(t, nil)
	const a, b = "a: properties: {input: 2}", "b: properties: {input: 1}"
	f.write("infra", stashes("a: properties: {input: 1}", b))
	f.create()
	f.write("infra", stashes(a, b))
	plan := f.preview()

	f.write("infra", stashes(a))
	f.fails(f.apply(plan.Clone()), "Stash/b: Pulumi would now delete it")
	f.equal("after the program has dropped b", f.resources(), "a=2 b=1")

	f.write("infra", stashes(a, "b: properties: {input: 2}, options: {replaceOnChanges: [input], deleteBeforeReplace: true}"))
	f.fails(f.apply(plan.Clone()), "Stash/b: Pulumi would now replace it")
	f.equal("after the program has replaced b", f.resources(), "a=2 b=1")

	plan = f.preview()
	f.equal("the changes", changesOf(plan), "replace b Options.AllowReplace and Options.DeleteData")
	f.must(f.apply(plan))
	f.equal("after the replacement that was shown", f.resources(), "a=2 b=2")
}

func TestAResourceThatOnlyPreviewsDeclareSurvives(t *testing.T) {
	t.Parallel()
	var drops atomic.Bool
	f := newFixture(t, func(ctx *pulumi.Context) (err error) {
		if !drops.Load() || ctx.DryRun() {
			_, err = stash(ctx, "a", 1)
		}
		return err
	})
	f.create()
	drops.Store(true)
	f.fails(f.apply(f.preview()), "does not do what its preview shows")
	f.equal("the resources", f.resources(), "a=1")
}

func TestAnUpdateMayDepartFromItsPreviewHarmlessly(t *testing.T) {
	t.Parallel()
	var grown atomic.Bool
	f := newFixture(t, func(ctx *pulumi.Context) error {
		_, err := stash(ctx, "token", pulumi.ToSecret(rand.Text()))
		if ctx.Export("token", pulumi.String(rand.Text())); err != nil || !grown.Load() {
			return err
		}
		first, err := stash(ctx, "first", 1)
		if err == nil {
			ctx.Export("late", first.ID().ApplyT(func(pulumi.ID) (bool, error) {
				_, err := stash(ctx, "late", 2)
				return true, err
			}))
		}
		return err
	})
	f.create()
	grown.Store(true)
	plan := f.preview()
	f.equal("the preview", changesOf(plan), "create first; update token")
	f.must(f.apply(plan))
	f.equal("the update", changesOf(plan), "create first; create late; update token")
}

func TestAnUpdateFollowsAPreviewWithRenamesReadsAndAReplacementThatIsNone(t *testing.T) {
	t.Parallel()
	var changed, updating atomic.Bool
	f := newFixture(t, func(ctx *pulumi.Context) error {
		name, input := "old", 1
		var aliases []pulumi.Alias
		if changed.Load() {
			name, aliases = "new", []pulumi.Alias{{Name: pulumi.String("old")}}
			if _, err := pulumi.NewStackReference(ctx, "organization/infra/prod", nil); err != nil {
				return err
			}
			if !updating.Load() {
				input = 2 // stands for an unknown value that turns out to be the old one
			}
		}
		var group pulumi.ResourceState
		err := ctx.RegisterComponentResource("test:index:Group", "group", &group)
		if err == nil {
			_, err = stash(ctx, name, 1, pulumi.Aliases(aliases), pulumi.Parent(&group))
		}
		if err == nil {
			_, err = stash(ctx, "db", input, pulumi.ReplaceOnChanges([]string{"input"}))
		}
		return errors.Join(err, ctx.RegisterResourceOutputs(&group, pulumi.Map{"name": pulumi.String(name)}))
	})
	f.create()
	changed.Store(true)
	plan := f.preview()
	f.equal("the preview", changesOf(plan), "replace db Options.AllowReplace and Options.DeleteData; update new")
	updating.Store(true)
	f.must(f.apply(plan))
	f.equal("the update", changesOf(plan), "update new")
}

func TestAnErrorThatPulumiOnlyLogsFailsTheProject(t *testing.T) {
	t.Parallel()
	f := newFixture(t, nil)
	f.write("infra", stashes("a: properties: {input: {'fn::readFile': ./missing.txt}}"))
	_, err := f.stack().Preview(t.Context(), f.read(), f.opts)
	f.fails(err, "missing.txt")
	f.fails(f.apply(&Plan{}), "missing.txt")
}

func TestOptionsReachTheStack(t *testing.T) {
	t.Parallel()
	f := newFixture(t, nil)
	const a, kept = "a: properties: {input: 1}", "kept: properties: {input: 1}, options: {retainOnDelete: true}"
	f.write("infra", stashes(a, "b: properties: {input: 1}", "c: properties: {input: 1}", kept))
	f.create()
	f.write("infra", "options: {refresh: always}", stashes(a, "b: properties: {input: 1}, options: {dependsOn: ['${a}']}", "c: properties: {input: 1}, options: {additionalSecretOutputs: [output]}"))
	plan := f.preview()
	f.equal("the preview, in which nothing needs consent", changesOf(plan), "delete kept; update b; update c")
	f.must(f.apply(plan))
	f.equal("the update", changesOf(plan), "delete kept; update b; update c")
	f.equal("the next preview", changesOf(f.preview()), "")
	for urn, r := range f.read().byURN() {
		if _, isSecret := valuesOf(r.Outputs)["output"].(output.Secret); isSecret != (urn.Name() == "c") {
			t.Errorf("the output of %s is %v", urn.Name(), r.Outputs["output"])
		}
	}
}

func TestAPassphraseFileWinsOverAnEmptyVariable(t *testing.T) {
	f := newFixture(t, func(ctx *pulumi.Context) error {
		ctx.Export("key", pulumi.ToSecret("the key"))
		return nil
	})
	f.config.State.SecretsProvider = ""
	f.must(os.WriteFile(filepath.Join(f.config.Dir, "passphrase"), []byte("correct horse\n"), 0o600))
	t.Chdir(f.config.Dir)
	t.Setenv(passphraseVariable, "")
	t.Setenv(passphraseFileVariable, "passphrase")
	f.create()

	t.Setenv(passphraseVariable, "correct horse")
	f.equal("the output", fmt.Sprint(f.read().Outputs(t.Context())), "map[key:{the key}]")
}
