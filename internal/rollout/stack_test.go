package rollout

import (
	"strings"
	"testing"

	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/internal/state/inventory"
)

func TestDistributeMovesAsFewMembersAsItCan(t *testing.T) {
	// A member is NAME@STACK, or NAME if it is new. The stacks are x and y.
	for name, c := range map[string]struct {
		members  string
		capacity int
		want     string
	}{
		"new members are spread evenly, in any order": {"d c b a", 2, "a@x c@x b@y d@y"},
		"a new member goes to the emptiest":           {"a b@x c@x d@y", 3, "b@x c@x a@y d@y"},
		"uneven stacks stay uneven":                   {"a@y b@y c@y", 3, "a@y b@y c@y"},
		"a new member does not push out an old one":   {"a b@x c@y d@x", 2, "b@x d@x a@y c@y"},
		"a stack over capacity gives members up":      {"a@x b@x c@x", 2, "a@x b@x c@y"},
		"members of a removed stack get another":      {"a@gone b@x c@gone", 2, "b@x c@x a@y"},
	} {
		var members []member
		for word := range strings.FieldsSeq(c.members) {
			objectName, stackName, _ := strings.Cut(word, "@")
			members = append(members, member{entry: &inventory.Entry{ID: object.ID{Kind: "ConfigMap", Name: objectName}, Stack: stackName}})
		}
		stacks := []*stack{{name: "x"}, {name: "y"}}
		distribute(members, stacks, c.capacity)
		var placed []string
		for _, s := range stacks {
			for _, m := range s.members {
				placed = append(placed, m.entry.Name+"@"+s.name)
				if m.entry.Stack != s.name {
					t.Errorf("%s: %s is in %s, and its entry says %q", name, m.entry.Name, s.name, m.entry.Stack)
				}
			}
		}
		if got := strings.Join(placed, " "); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func TestWhichStoredStacksAreUnused(t *testing.T) {
	for _, c := range []struct {
		name string
		edit func(*Plan)
		want string
	}{
		{"an up keeps only its own", func(*Plan) {}, "crds-0 outputs src-app.2 src-gone src-other"},
		{"--only keeps what it has not looked at", func(p *Plan) { p.only = []string{"app"} }, "src-app.2 src-gone"},
		{"a rollback keeps the CRDs and the outputs", func(p *Plan) { p.command = commandRollback }, "src-app.2 src-gone src-other"},
		{"an undo keeps every deployed source", func(p *Plan) { p.command, p.undo.revision = commandRollback, 2 }, "src-gone"},
	} {
		inv, p := inventory.New(), planOf(offline(Request{}), "app:same:a")
		for name := range strings.FieldsSeq("crds-0 outputs src-app src-app.2 src-other src-gone") {
			inv.Stacks[name] = ""
		}
		for _, entry := range []inventory.Entry{entryOf("app", "a"), entryOf("other", "b")} {
			inv.Objects[entry.ID] = entry
		}
		c.edit(p)
		expect(t, c.name, strings.Join(unusedStacks(p, inv), " "), c.want)
	}
}
