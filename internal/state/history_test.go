package state

import (
	"fmt"
	"testing"
)

func TestTheHistoryKeepsEachStacksLatestUpdates(t *testing.T) {
	ctx, options := t.Context(), inCluster(t)
	add := func(s *Store, stack string, n int) {
		must(t, s.AddToHistory(ctx, stack, Update{Name: fmt.Sprintf("%s-%02d.history.json", stack, n), Data: fmt.Append(nil, n)}))
	}
	wantHistory := func(stack, want string) {
		t.Helper()
		updates, err := open(t, options).ReadHistory(ctx, stack)
		must(t, err)
		var got []string
		for _, update := range updates {
			got = append(got, string(update.Data))
		}
		if fmt.Sprint(got) != want {
			t.Errorf("the history of %s is %v, want %s", stack, got, want)
		}
	}
	first := open(t, options)
	must(t, first.WriteCheckpoint(ctx, "web", []byte("{}")))
	add(first, "web.2", 0)
	for n := range 11 {
		add(first, "web", n)
	}
	later := open(t, options)
	add(later, "web", 11)
	add(later, "web", 11) // as when a write is retried
	wantHistory("web", "[2 3 4 5 6 7 8 9 10 11]")

	must(t, later.RemoveStack(ctx, "web"))
	wantHistory("web", "[]")
	wantHistory("web.2", "[0]")
	must(t, later.Purge(ctx))
	wantKeys(t, later)
}
