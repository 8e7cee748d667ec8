package plugin

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"
	pulumirpc "github.com/pulumi/pulumi/sdk/v3/proto/go"
	"google.golang.org/protobuf/types/known/structpb"

	"github.com/kdeploy/kdeploy/internal/consent"
	"github.com/kdeploy/kdeploy/internal/redact"
	"github.com/kdeploy/kdeploy/stacks"
	"github.com/kdeploy/kdeploy/stacks/report"
)

func secretText(text string) resource.PropertyValue {
	return resource.MakeSecret(resource.NewProperty(text))
}

func encoded(t *testing.T, properties resource.PropertyMap) *structpb.Struct {
	t.Helper()
	result, err := encode(properties)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

// diffCase is what Diff works from. A test edits one in which nothing has changed.
type diffCase struct {
	state, oldInputs, newInputs resource.PropertyMap
	// preview is what Check has found, if checked is set.
	preview *outcome
	checked bool
}

func unchanged() *diffCase {
	preview := &outcome{
		Outcome: &stacks.Outcome{
			Report: report.New("shop"), Token: "ours", ClusterUID: "one",
			Outputs: map[string]stacks.Output{"host": {Value: "db"}, "password": {Value: "hunter2", Secret: true}},
		},
		identity: secretText(`{"version":1,"name":"shop","cluster":"one"}`),
	}
	inputs := resource.PropertyMap{"context": resource.NewProperty("prod")}
	return &diffCase{state: preview.properties(), oldInputs: inputs, newInputs: inputs.Copy(), preview: preview, checked: true}
}

func TestDiff(t *testing.T) {
	const none, update, replace = "none", "update", "replace"
	text := resource.NewProperty[string]
	for _, tc := range []struct {
		name string
		edit func(*diffCase)
		want string
		// details are the entries of the detailed diff.
		details []string
		// unprotected is set where a Delete of another resource may still destroy the deployment.
		unprotected bool
		wantErr     string
	}{
		{name: "nothing has changed", edit: func(*diffCase) {}, want: none},
		{name: "the changes of the last update are no input", edit: func(c *diffCase) { c.oldInputs[changesKey] = text("x") }, want: none},
		{name: "a null input is not set", edit: func(c *diffCase) { c.newInputs["adopt"] = resource.NewNullProperty() }, want: none},
		{name: "an input is added", edit: func(c *diffCase) { c.newInputs["migrateCRDs"] = resource.NewProperty(true) }, want: update, details: []string{"migrateCRDs ADD"}},
		{name: "an input is removed", edit: func(c *diffCase) { delete(c.newInputs, "context") }, want: update, details: []string{"context DELETE"}},
		{name: "an input changes", edit: func(c *diffCase) { c.newInputs["context"] = text("other") }, want: update, details: []string{"context UPDATE"}},
		{
			name: "an input is unknown", edit: func(c *diffCase) { c.newInputs["context"], c.preview = resource.MakeComputed(text("")), nil },
			want: update, unprotected: true,
		},
		{name: "Check could not preview", edit: func(c *diffCase) { c.preview = nil }, want: update, unprotected: true},
		{name: "a refresh has no Check", edit: func(c *diffCase) { c.checked = false }, want: none, unprotected: true},
		{name: "a refresh has found drift", edit: func(c *diffCase) { c.state[driftKey] = text("x") }, want: update, details: []string{"drift DELETE"}},
		{name: "an object changes", edit: func(c *diffCase) { c.preview.Report.Summary.Update = 1 }, want: update, details: []string{"changes ADD"}},
		{
			name: "a source is deferred", edit: func(c *diffCase) { c.preview.Report.Sources = []report.Source{{Status: report.Deferred}} },
			want: update, details: []string{"changes ADD"},
		},
		{name: "an output changes", edit: func(c *diffCase) { c.preview.Outputs["host"] = stacks.Output{Value: "other"} }, want: update},
		{name: "an output becomes secret", edit: func(c *diffCase) { c.preview.Outputs["host"] = stacks.Output{Value: "db", Secret: true} }, want: update},
		{name: "the last output is removed", edit: func(c *diffCase) { clear(c.preview.Outputs) }, want: update},
		{name: "the outputs are not known", edit: func(c *diffCase) { c.preview.Outputs = nil }, want: none},
		{name: "Pulumi has made all outputs secret", edit: func(c *diffCase) { c.state[outputsKey] = resource.MakeSecret(c.state[outputsKey]) }, want: none},
		{name: "the last run has failed", edit: func(c *diffCase) { c.preview.Unfinished = true }, want: update},
		{name: "another resource has taken over", edit: func(c *diffCase) { c.preview.Token = "theirs" }, want: update, unprotected: true},
		{
			name: "the state has moved", want: update,
			edit: func(c *diffCase) {
				c.preview.identity = secretText(`{"version":1,"name":"shop","cluster":"one","backend":"s3://b"}`)
			},
		},
		{name: "a cluster that cannot be identified is not another one", edit: func(c *diffCase) { c.preview.ClusterUID = "" }, want: none},
		{
			name: "another name", edit: func(c *diffCase) { c.preview.Report.Deployment = "blog" },
			want: replace, details: []string{"changes ADD_REPLACE"}, unprotected: true,
		},
		{
			name: "another cluster", edit: func(c *diffCase) { c.preview.ClusterUID = "two" },
			want: replace, details: []string{"changes ADD_REPLACE"}, unprotected: true,
		},
		{name: "an imported resource", edit: func(c *diffCase) { delete(c.state, identityKey) }, wantErr: "is not imported"},
		{name: "a newer format", edit: func(c *diffCase) { c.state[identityKey] = secretText(`{"version":2}`) }, wantErr: "upgrade kdeploy"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			c := unchanged()
			tc.edit(c)
			s := &server{previews: map[string]*outcome{}, live: map[place]bool{}}
			if c.checked {
				s.previews["urn"] = c.preview
			}
			response, err := s.Diff(t.Context(), &pulumirpc.DiffRequest{
				Urn: "urn", Id: "ours", Olds: encoded(t, c.state), OldInputs: encoded(t, c.oldInputs), News: encoded(t, c.newInputs),
			})
			if err != nil || tc.wantErr != "" {
				if err == nil || tc.wantErr == "" || !strings.Contains(err.Error(), tc.wantErr) {
					t.Errorf("got the error %v, want %q", err, tc.wantErr)
				}
				return
			}
			got := none
			if len(response.Replaces) > 0 {
				got = replace
			} else if response.Changes != pulumirpc.DiffResponse_DIFF_NONE {
				got = update
			}
			var details []string
			for _, key := range slices.Sorted(maps.Keys(response.DetailedDiff)) {
				details = append(details, key+" "+response.DetailedDiff[key].Kind.String())
			}
			if got != tc.want || !slices.Equal(details, tc.details) || response.DeleteBeforeReplace {
				t.Errorf("got %s %v, want %s %v; the response is %v", got, details, tc.want, tc.details, response)
			}
			if unprotected := len(s.live) == 0; unprotected != tc.unprotected {
				t.Errorf("the live deployments are %v", s.live)
			}
		})
	}
}

func TestDescribe(t *testing.T) {
	web := report.Object{Source: "app", APIVersion: "v1", Kind: "ConfigMap", Name: "web"}
	crd := report.Object{Source: "app", Kind: "CustomResourceDefinition", Name: "widgets"}
	updated := func(o report.Object, fields ...report.Field) report.Report {
		return report.Report{Changes: []report.Change{{Action: report.Update, Object: o, Fields: fields}}}
	}
	var manyFields []report.Field
	firstFields := map[string]any{"...": "2 more; kdeploy preview -v shows them"}
	for i := range maxCRDFields + 2 {
		manyFields = append(manyFields, report.Field{Path: fmt.Sprint(i), New: "x"})
		if i < maxCRDFields {
			firstFields[fmt.Sprint(i)] = "(none) => x"
		}
	}
	for _, tc := range []struct {
		name   string
		report report.Report
		key    string
		want   any
	}{
		{"a new object", report.Report{Changes: []report.Change{{Action: report.Create, Object: web}}}, "app: create ConfigMap/web", "v1"},
		{
			"a reason names the input", report.Report{Changes: []report.Change{{Action: report.Keep, Object: web, Reason: consent.DeleteData.Remedy()}}},
			"app: keep ConfigMap/web", "set deleteData: true",
		},
		{
			"fields", updated(web, report.Field{Path: "a", Old: "x"}, report.Field{Path: "b", Old: 1, New: []any{"y"}}),
			"app: update ConfigMap/web", map[string]any{"a": "x => (none)", "b": `1 => ["y"]`},
		},
		{
			"a long value is cut", updated(web, report.Field{Path: "a", New: strings.Repeat("é", maxFieldRunes+1)}),
			"app: update ConfigMap/web", map[string]any{"a": "(none) => " + strings.Repeat("é", maxFieldRunes) + "..."},
		},
		{
			"a short secret inside a value", updated(web, report.Field{Path: "a", New: "pin=987"}),
			"app: update ConfigMap/web", map[string]any{"a": secretText("(none) => pin=987")},
		},
		{"a CRD's fields are cut", updated(crd, manyFields...), "app: update CustomResourceDefinition/widgets", firstFields},
		{"a hook", report.Report{Hooks: []report.Hook{{Object: web, Event: "pre-install"}}}, "app: pre-install hook ConfigMap/web", "v1"},
		{
			"a deferred source", report.Report{Sources: []report.Source{{Name: "db"}, {Name: "app", Status: report.Deferred, Message: "waits for db"}}},
			"app: deferred", "waits for db",
		},
	} {
		t.Run(tc.name, func(t *testing.T) {
			secrets := &redact.Mask{}
			secrets.Add("987")
			got, want := describe(&tc.report, secrets), resource.NewPropertyValue(map[string]any{tc.key: tc.want})
			if !got.DeepEquals(want) {
				t.Errorf("got %v, want %v", got, want)
			}
		})
	}
}
