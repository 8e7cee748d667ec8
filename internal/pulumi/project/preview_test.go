package project

import (
	"crypto/rand"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"github.com/kdeploy/kdeploy/internal/output"
)

func TestASavedPlanPinsAllButWhatVariesByItself(t *testing.T) {
	t.Parallel()
	var password atomic.Value
	f := newFixture(t, func(ctx *pulumi.Context) error {
		ctx.Export("host", pulumi.String("a"))
		_, err := stash(ctx, "db", map[string]any{"name": "db-staging", "generated": "db-" + rand.Text()[:7]})
		if err == nil {
			_, err = stash(ctx, "password", pulumi.ToSecret(password.Load()))
		}
		return err
	})
	f.opts.Pinned = true
	pinnedWith := func(text string) (public, secret map[string]string) {
		password.Store(text)
		public, secret = map[string]string{}, map[string]string{}
		for _, change := range f.preview().Pinned() {
			public[change.Name], secret[change.Name] = change.Inputs()
		}
		return public, secret
	}
	public, secret := pinnedWith("first")
	f.equal("the inputs and the outputs", public["db"]+public["infra-prod"], `{"input":{"generated":"(generated)","name":"db-staging"}}{"host":"a"}`)
	otherPublic, otherSecret := pinnedWith("second")
	f.equal("what is public with another password", fmt.Sprint(otherPublic), fmt.Sprint(public))
	if otherSecret["password"] == secret["password"] || strings.Contains(secret["password"], "first") {
		t.Errorf("the passwords are pinned as %s and %s", secret["password"], otherSecret["password"])
	}
}

func TestAnOutputThatIsNewInEveryRunIsNoChange(t *testing.T) {
	t.Parallel()
	var moved atomic.Bool
	f := newFixture(t, func(ctx *pulumi.Context) error {
		ctx.Export("kubeconfig", pulumi.ToSecret(rand.Text()))
		ctx.Export("moved", pulumi.Bool(moved.Load()))
		exported := pulumi.Map{"name": pulumi.String("a")}
		if ctx.DryRun() {
			exported[exportedResourceMark] = pulumi.Bool(true) // as Python does
		}
		ctx.Export("bucket", exported)
		return nil
	})
	f.create()
	plan, before := f.preview(), f.read().Outputs(t.Context())["kubeconfig"]
	f.equal("the changes, and what is renewed", fmt.Sprint(changesOf(plan), slices.Collect(maps.Keys(plan.Renewed))), "[kubeconfig]")
	moved.Store(true)
	f.equal("the changes with another output", changesOf(f.preview()), "update infra-prod")

	moved.Store(false)
	f.must(f.apply(plan))
	if f.read().Outputs(t.Context())["kubeconfig"] == before {
		t.Error("the update has stored no new kubeconfig")
	}
}

func TestAnExportedResourceIsComparedAsItWouldBeStored(t *testing.T) {
	type fields = map[string]any
	unknown := output.Pending()
	for name, c := range map[string]struct{ previewed, stored, want any }{
		"unset properties": {fields{exportedResourceMark: true, "a": unknown, "b": unknown}, fields{"a": nil}, fields{"a": nil}},
		"a changing one":   {fields{exportedResourceMark: true, "a": unknown}, fields{"a": "x"}, fields{"a": unknown}},
		"a new resource":   {fields{exportedResourceMark: true, "a": unknown}, nil, fields{"a": unknown}},
		"no resource":      {fields{"a": unknown}, fields{}, fields{"a": unknown}},
		"nested":           {output.Secret{Value: []any{fields{exportedResourceMark: true}}}, output.Secret{Value: []any{fields{}}}, output.Secret{Value: []any{fields{}}}},
	} {
		if got := asStored(c.previewed, c.stored); !reflect.DeepEqual(got, c.want) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}
