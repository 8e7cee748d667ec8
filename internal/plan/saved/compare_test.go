package saved

import (
	"os"
	"strings"
	"testing"

	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/stacks/report"
)

func ignoresNone(string) bool { return false }

func TestWhenARunDiffersFromItsPlan(t *testing.T) {
	const content, drift, anew = "other content", "have changed in the cluster", "made anew"
	one := func(action, content string, edits ...func(*Item)) []Item {
		return []Item{itemOf(t, action, "ConfigMap", content, edits...)}
	}
	secret := func(content string, edits ...func(*Item)) []Item {
		return []Item{itemOf(t, "update", "Secret", content, edits...)}
	}
	named := func(name string) func(*Item) { return func(item *Item) { item.Name = name } }
	inputs := func(text string) func(*Item) { return func(item *Item) { item.Inputs = text } }
	resource := func(source string) func(*Item) {
		return func(item *Item) { item.Group, item.Source = report.PulumiResource, source }
	}
	hook := func(item *Item) { item.Hook = true }
	unverified := func(item *Item) { item.Verified = false }
	randomName := func(name string, edits ...func(*Item)) []Item {
		return one("create", "metadata: {name: "+name+"}", append(edits, named(name), generating("metadata.name"))...)
	}
	for _, tc := range []struct {
		name         string
		planned, now []Item
		// keyed and keyless are the errors with and without a data key.
		keyed, keyless string
	}{
		{name: "the same update", planned: one("update", "a: 1", replacing("a", 0)), now: one("update", "a: 1", replacing("a", 0))},
		{name: "the same deletion", planned: one("delete", ""), now: one("delete", "")},
		{name: "an unchanged object comes or goes", planned: one("same", "a: 1"), now: one("keep", "", named("other"))},
		{"other content", one("create", "a: 1"), one("create", "a: 2"), content, content},
		{"another live value", one("update", "a: 1", replacing("a", 0)), one("update", "a: 1", replacing("a", 5)), drift, drift},
		{"another UID", one("delete", ""), one("delete", "", func(item *Item) { item.UID = "2" }), anew, anew},
		{"another action", one("update", "a: 1"), one("replace", "a: 1"), "web: ConfigMap/app: the plan has to update it, and the run now has to replace it", "to replace it"},
		{"a further change", nil, one("delete", ""), "the plan has no change of it", "the plan has no change of it"},
		{"a change has gone", one("delete", ""), nil, "now there is nothing to do", "now there is nothing to do"},
		{"a checked update has become none", one("update", "a: 1"), one("same", "a: 1"), "to leave it as it is", "to leave it as it is"},
		{name: "an estimated update has become none", planned: one("update", "a: 1", unverified), now: one("same", "a: 1")},

		{name: "another generated value", planned: one("create", "a: x, b: 1", generating("a")), now: one("create", "a: z, b: 1", generating("a"))},
		{name: "a generated value now stays", planned: one("update", "a: x", generating("a"), replacing("a", "z")), now: one("same", "a: z")},
		{"a generated value stays, and a field next to it too", one("update", "a: x, b: 1", generating("a")), one("same", "a: z, b: 2"), content, content},
		{name: "a Secret's generated stringData", planned: secret("data: {a: eA==}", generating("stringData.a")), now: secret("data: {a: eQ==}")},
		{"a field next to a generated one", one("create", "a: x, b: 1", generating("a")), one("create", "a: z, b: 2"), content, content},
		{"a field has become generated", one("create", "a: x"), one("create", "a: z", generating("a")), content, content},
		{"other inputs of a generated value", one("create", "a: x", generating("a"), inputs("1")), one("create", "a: x", inputs("2")), content, ""},
		{name: "other inputs with the same result", planned: one("create", "a: x", inputs("1")), now: one("create", "a: x", inputs("2"))},
		{name: "another generated name", planned: randomName("job-1"), now: randomName("job-2")},
		{"a second generated name", randomName("job-1"), append(randomName("job-2"), randomName("job-3")...), "job-3: the plan has no change", "job-3"},
		{"a generated name has gone", randomName("job-1"), nil, "ConfigMap/*: the plan has to create it", "ConfigMap/*"},

		{"another secret", one("create", "a: hunter2"), one("create", "a: hunter3"), content, ""},
		{"other data in a Secret", secret("data: {a: eA==}"), secret("data: {a: eQ==}"), content, ""},
		{"other live data in a Secret", secret("a: 1", replacing("data.a", "eA==")), secret("a: 1", replacing("data.a", "eQ==")), drift, ""},
		{"another key in a Secret", secret("data: {a: eA==}"), secret("data: {b: eA==}"), content, content},

		{name: "a hook runs twice", planned: append(one("pre-install", "a: 1", hook), one("post-install", "a: 1", hook)...), now: append(one("post-install", "a: 1", hook), one("pre-install", "a: 1", hook)...)},
		{"a hook has another event", one("pre-install", "a: 1", hook), one("pre-upgrade", "a: 1", hook), "now has it as a pre-upgrade hook", "pre-upgrade"},
		{
			name:    "two projects have a resource of one name",
			planned: append(one("create", "a: 1", resource("x")), one("create", "a: 2", resource("y"))...),
			now:     append(one("create", "a: 2", resource("y")), one("create", "a: 1", resource("x"))...),
		},
		{"a project has other config", one("create", "a: 1", resource("x"), inputs("1")), one("create", "a: 1", resource("x"), inputs("2")), content, ""},
	} {
		t.Run(tc.name, func(t *testing.T) {
			for key, want := range map[string]string{"key": tc.keyed, "": tc.keyless} {
				p := mustRead(t, save(t, digestsWith(key), tc.planned...))
				// A run has a key by the time that it compares, even if the preview had none.
				expectError(t, p.Compare(tc.now, digestsWith("key"), ignoresNone), want)
				expectError(t, p.Compare(tc.now, digestsWith("key"), func(string) bool { return true }), "")
			}
		})
	}
}

func TestAPlanRequiresItsOwnDataKey(t *testing.T) {
	p := mustRead(t, save(t, digestsWith("key")))
	for _, key := range []string{"other", ""} {
		expectError(t, p.Compare(nil, digestsWith(key), ignoresNone), "state is not the one")
	}
}

func TestADamagedPathIsADifference(t *testing.T) {
	item := itemOf(t, "create", "ConfigMap", "a: 1")
	p := mustRead(t, save(t, digestsWith(""), item))
	for _, path := range []string{"[", ""} {
		p.Changes[0].Unpinned = []string{path}
		expectError(t, p.Compare([]Item{item}, digestsWith(""), ignoresNone), "the plan is damaged")
	}
}

func TestWhatAPlanIsFor(t *testing.T) {
	for _, tc := range []struct {
		name         string
		planned, now Target
		want         string
	}{
		{"another deployment", Target{Deployment: "a"}, Target{Deployment: "b"}, `deployment "a", and this is "b"`},
		{"another environment", Target{Environment: "prod"}, Target{}, `environment "prod", and this is ""`},
		{"a rollback for an up", Target{}, Target{RollbackTo: 2}, "for kdeploy up"},
		{"an up for a rollback", Target{RollbackTo: 2}, Target{}, "for kdeploy rollback 2"},
		{"another revision", Target{RollbackTo: 2}, Target{RollbackTo: 3}, "for kdeploy rollback 2"},
		{"a cluster that was made since", Target{}, Target{Cluster: "1", Server: "a"}, ""},
		{"the same cluster at another address", Target{Cluster: "1", Server: "a"}, Target{Cluster: "1", Server: "b"}, ""},
		{"another cluster at the same address", Target{Cluster: "1", Server: "a"}, Target{Cluster: "2", Server: "a"}, "is another"},
		{"the same address without a UID", Target{Server: "a"}, Target{Cluster: "1", Server: "a"}, ""},
		{"another address without a UID", Target{Cluster: "1", Server: "a"}, Target{Server: "b"}, "was at a, and the one at b is another"},
	} {
		t.Run(tc.name, func(t *testing.T) { expectError(t, (&Plan{Target: tc.planned}).CheckTarget(tc.now), tc.want) })
	}
}

func TestWhatADeferredSourceMayDo(t *testing.T) {
	for action, want := range map[string]string{
		"create": "", "update": "", "same": "", "keep": "", "pre-install": "",
		"delete": "web: ConfigMap/app: a saved plan cannot delete it", "replace": "cannot replace it", "adopt": "cannot adopt it",
	} {
		items := []Item{itemOf(t, action, "ConfigMap", "")}
		expectError(t, (&Plan{Deferred: []string{"web"}}).CheckDeferred(items), want)
		expectError(t, (&Plan{Deferred: []string{"db"}}).CheckDeferred(items), "")
	}
}

func TestWhatAPlanHasAndDeletes(t *testing.T) {
	p := mustRead(t, save(t, digestsWith(""), itemOf(t, "delete", "Service", ""), itemOf(t, "replace", "Pod", ""), itemOf(t, "keep", "Secret", "")))
	for _, tc := range []struct {
		source, action, kind string
		has, deletes         bool
	}{
		{"web", "delete", "Service", true, true},
		{"db", "delete", "Service", false, true},
		{"web", "replace", "Pod", true, false},
		{"web", "delete", "Pod", false, false},
		{"web", "keep", "Secret", false, false},
	} {
		id := object.ID{Kind: tc.kind, Name: "app"}
		if has, deletes := p.Has(Item{Subject: Subject{Source: tc.source, ID: id, Action: tc.action}}, digestsWith("")), p.Deletes(id, ""); has != tc.has || deletes != tc.deletes {
			t.Errorf("%+v: Has is %t, and Deletes is %t", tc, has, deletes)
		}
	}
}

func TestASecretNameIsNotSaved(t *testing.T) {
	named := func(name string) Item {
		return itemOf(t, "create", "ConfigMap", "metadata: {name: "+name+"}", func(item *Item) { item.Name, item.SecretID.Name = name, true })
	}
	for _, key := range []string{"key", ""} {
		path := save(t, digestsWith(key), named("db-hunter2"))
		if text, err := os.ReadFile(path); err != nil || strings.Contains(string(text), "hunter2") {
			t.Errorf("with the key %q: %v: %s", key, err, text)
		}
		p := mustRead(t, path)
		expectError(t, p.Compare([]Item{named("db-hunter2")}, digestsWith("key"), ignoresNone), "")
		expectError(t, p.Compare([]Item{named("db-hunter2"), named("web-hunter2")}, digestsWith("key"), ignoresNone), "the plan has no change of it")
	}
}
