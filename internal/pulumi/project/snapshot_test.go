package project

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/klauspost/compress/zstd"
	"github.com/pulumi/pulumi/sdk/v3/go/common/apitype"
	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"

	"github.com/kdeploy/kdeploy/internal/testing/testserver"
)

func checkpointOf(project string) string {
	return fmt.Sprintf(`{"version": 3, "checkpoint": {"latest": {"resources": [{"urn": "urn:pulumi:prod::%s::pulumi:pulumi:Stack::%[1]s-prod"}]}}}`, project)
}

func gzipped(t *testing.T, text string) string {
	var data bytes.Buffer
	compressor := gzip.NewWriter(&data)
	if _, err := compressor.Write([]byte(text)); err != nil || compressor.Close() != nil {
		t.Fatal(err)
	}
	return data.String()
}

func TestACheckpointIsReadOnlyIfItIsUnderstoodAndTheProjectsOwn(t *testing.T) {
	t.Parallel()
	encoder, err := zstd.NewWriter(nil)
	if err != nil {
		t.Fatal(err)
	}
	for name, c := range map[string]struct{ file, content, refusal string }{
		"plain":                   {"infra/prod.json", checkpointOf("infra"), ""},
		"gzip":                    {"infra/prod.json.gz", gzipped(t, checkpointOf("infra")), ""},
		"zstd":                    {"infra/prod.json.zst", string(encoder.EncodeAll([]byte(checkpointOf("infra")), nil)), ""},
		"older layout":            {"prod.json", checkpointOf("infra"), ""},
		"another's, older layout": {"prod.json", checkpointOf("billing"), `it belongs to the project "billing"`},
		"another's, copied":       {"infra/prod.json", checkpointOf("billing"), `it belongs to the project "billing"`},
		"newer format":            {"infra/prod.json", `{"version": 99, "checkpoint": {}}`, "has format 99"},
		"newer feature":           {"infra/prod.json", `{"version": 4, "features": ["teleport"], "checkpoint": {}}`, "teleport; upgrade kdeploy"},
		"no format":               {"infra/prod.json", `{}`, "damaged"},
		"no format, not empty":    {"infra/prod.json", `{"version": 0, "checkpoint": {"stack": "prod", "latest": {}}}`, "damaged"},
		"cut off":                 {"infra/prod.json.gz", gzipped(t, checkpointOf("infra"))[:40], "damaged"},
		"too large":               {"infra/prod.json.gz", strings.Repeat(gzipped(t, strings.Repeat(" ", 1<<20)), 513), "limit of 512 MiB"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, nil)
			f.write("infra")
			testserver.WriteFiles(t, f.config.Dir, map[string]string{"state/.pulumi/stacks/" + c.file: c.content})
			if snapshot, err := f.stack().Read(t.Context()); c.refusal != "" {
				f.fails(err, c.refusal)
			} else if err != nil || snapshot.IsEmpty() {
				t.Fatalf("it is read as empty, or fails: %v", err)
			}
		})
	}
}

func TestAStackThatWasNeverUpdatedIsEmpty(t *testing.T) {
	f := newFixture(t, nil)
	f.write("infra")
	// As pulumi stack init writes it.
	testserver.WriteFiles(t, f.config.Dir, map[string]string{"state/.pulumi/stacks/infra/prod.json": `{"version":0,"checkpoint":{"stack":"organization/infra/prod"}}`})
	if snapshot, err := f.stack().Read(t.Context()); err != nil || !snapshot.Exists || !snapshot.IsEmpty() {
		t.Fatalf("got %+v, %v", snapshot, err)
	}
}

func TestStacksShareAResourceOnlyIfItsIDMeansSomething(t *testing.T) {
	with := func(id resource.ID, created int64) *Snapshot {
		return &Snapshot{deployment: apitype.DeploymentV3{Resources: []apitype.ResourceV3{{
			URN: "urn:pulumi:prod::infra::random:index:RandomPassword::db", Type: "random:index:RandomPassword", Custom: true, ID: id, Created: new(time.Unix(created, 0)),
		}}}}
	}
	for name, c := range map[string]struct {
		a, b  *Snapshot
		share bool
	}{
		"two passwords":      {with("none", 1), with("none", 2), false},
		"one that has moved": {with("none", 1), with("none", 1), true},
		"imported twice":     {with("db-1", 1), with("db-1", 2), true},
		"two resources":      {with("db-1", 1), with("db-2", 1), false},
	} {
		if c.a.Overlaps(c.b) != c.share || c.a.IsPartOf(c.b) != c.share {
			t.Errorf("%s: overlaps %v and is part %v, want %v", name, c.a.Overlaps(c.b), c.a.IsPartOf(c.b), c.share)
		}
	}
}

func TestAProjectsFilesHaveASizeLimit(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"Pulumi.yaml", "Pulumi.prod.yaml"} {
		f := newFixture(t, nil)
		f.write("infra")
		testserver.WriteFiles(t, f.config.Dir, map[string]string{"infra/" + name: strings.Repeat(" ", 8<<20+1)})
		stack, err := Locate(f.config, f.source)
		if err == nil {
			err = stack.Check(t.Context(), &Snapshot{}, false)
		}
		f.fails(err, name+": larger than the limit of 8 MiB")
	}
}
