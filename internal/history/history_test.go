package history

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kdeploy/kdeploy/config"
	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/internal/redact"
	"github.com/kdeploy/kdeploy/internal/source/desired"
	"github.com/kdeploy/kdeploy/internal/state/inventory"
	"github.com/kdeploy/kdeploy/stacks/report"
)

// memory is a state that refuses to write the records whose names start with refuses, unless that is empty.
type memory struct {
	records map[string][]byte
	refuses string
}

func (m *memory) ReadSealed(_ context.Context, name string) ([]byte, bool, error) {
	data, found := m.records[name]
	return data, found, nil
}

func (m *memory) WriteSealed(_ context.Context, name string, data []byte) error {
	if m.refuses != "" && strings.HasPrefix(name, m.refuses) {
		return errors.New("refused")
	}
	m.records[name] = data
	return nil
}

func (m *memory) List(context.Context, string) ([]string, error) {
	return slices.Collect(maps.Keys(m.records)), nil
}

func (m *memory) Remove(_ context.Context, name string) error {
	delete(m.records, name)
	return nil
}

func (*memory) Digest(data []byte) string { return fmt.Sprintf("%x", sha256.Sum256(data)) }

type fixture struct {
	*testing.T
	state *memory
	limit int
	log   *Log
}

func newFixture(t *testing.T, limit int) *fixture {
	f := &fixture{T: t, state: &memory{records: map[string][]byte{}}, limit: limit}
	f.reopen()
	return f
}

func (f *fixture) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f *fixture) reopen() {
	var err error
	f.log, err = Open(f.Context(), f.state, f.limit)
	f.must(err)
}

// snapshot has one source for each word such as "app=1", with a ConfigMap that holds that value.
func (f *fixture) snapshot(sources string) *Snapshot {
	cfg := &config.Config{}
	s := NewSnapshot(f.state.Digest, cfg, &redact.Mask{})
	for word := range strings.FieldsSeq(sources) {
		name, value, _ := strings.Cut(word, "=")
		o := &object.Object{Unstructured: &unstructured.Unstructured{Object: map[string]any{
			"apiVersion": "v1", "kind": "ConfigMap", "metadata": map[string]any{"name": name}, "data": map[string]any{"value": value},
		}}}
		s.add(desired.NewSource(cfg, config.Source{Name: name}), []manifest{{Object: o}})
	}
	return s
}

// add reads runs such as "ok failed ok>1 failed>1 undo>2". The number is the target of a rollback, or what follows an undo.
func (f *fixture) add(runs string) {
	for word := range strings.FieldsSeq(runs) {
		outcome, target, _ := strings.Cut(word, ">")
		r := Revision{Number: f.log.Latest() + 1, Run: inventory.Run{Status: inventory.RunDone}}
		if _, err := fmt.Sscan(target, &r.RollbackTo); err == nil && outcome == "undo" {
			r.RollbackTo, r.RetryTo = r.Number-2, r.RollbackTo
		}
		if outcome == "failed" {
			r.Status = inventory.RunFailed
		}
		change := report.Change{Action: report.Update, Status: report.Done, Object: report.Object{Name: fmt.Sprint(r.Number)}}
		f.must(f.log.Put(f.Context(), r, f.snapshot(fmt.Sprint("same=1 app=", r.Number)), &Report{Changes: []report.Change{change}}))
	}
}

// contents reads every listed revision from the state.
func (f *fixture) contents() string {
	f.reopen()
	var all []string
	for _, r := range f.log.Revisions() {
		sources, err := f.log.Sources(f.Context(), r)
		f.must(err)
		_, err = f.log.Report(f.Context(), r)
		f.must(err)
		text := fmt.Sprint(r.Number, ":")
		for _, source := range sources {
			text += fmt.Sprint(source.Objects[0].Object["data"].(map[string]any)["value"])
		}
		all = append(all, text)
	}
	return strings.Join(all, " ")
}

func TestWhatIsKeptAndWhereARollbackGoes(t *testing.T) {
	for _, c := range []struct {
		name, runs string
		limit      int
		kept       string
		target     int
	}{
		{"one revision has no way back", "ok", 2, "1:11", 0},
		{"the oldest are evicted", "ok ok ok ok", 2, "3:13 4:14", 3},
		{"the last good one is kept", "ok failed failed failed", 2, "1:11 3:13 4:14", 1},
		{"an interrupted rollback is repeated", "ok ok failed>1", 9, "1:11 2:12 3:13", 1},
		{"a finished rollback does not return to the bad release", "ok ok ok>1", 9, "1:11 2:12 3:13", 1},
		{"a failed rollback does not evict its target", "ok ok failed>1 failed>1", 2, "1:11 2:12 3:13 4:14", 1},
		{"an undone rollback keeps its target", "ok ok failed>1 undo>1", 2, "1:11 3:13 4:14", 1},
		{"the next up releases the target", "ok ok ok>1 ok", 2, "3:13 4:14", 3},
	} {
		t.Run(c.name, func(t *testing.T) {
			f := newFixture(t, c.limit)
			f.add(c.runs)
			kept, target := f.contents(), 0
			if r := f.log.RollbackTarget(); r != nil {
				target = r.Number
			}
			if kept != c.kept || target != c.target {
				t.Errorf("got %q and the target %d, want %q and %d", kept, target, c.kept, c.target)
			}
		})
	}
}

func TestARefusedWriteLeavesEveryRevisionReadable(t *testing.T) {
	for _, record := range []string{packPrefix, indexName} {
		f := newFixture(t, 2)
		f.add("ok failed")
		f.state.refuses = record
		finished := Revision{Number: 2, Run: inventory.Run{Status: inventory.RunDone}}
		if f.log.Put(t.Context(), finished, f.snapshot("same=1 app=lost"), &Report{}) == nil {
			t.Fatalf("%s: the write is not refused", record)
		}
		if good := f.log.LastGood(3); good.Number != 1 {
			t.Errorf("%s: revision %d counts as good", record, good.Number)
		}
		f.state.refuses = ""
		f.add("ok")
		if got := f.contents(); got != "2:12 3:13" {
			t.Errorf("%s: got %q", record, got)
		}
	}
}

func TestTheStateDoesNotGrow(t *testing.T) {
	f := newFixture(t, 2)
	f.add(strings.Repeat("ok ", 30))
	if len(f.state.records) > 4 {
		t.Errorf("two revisions take %d records", len(f.state.records))
	}
}

func TestCarryOverTakesEachSourceFromTheFirstRevisionThatHasIt(t *testing.T) {
	f := newFixture(t, 1)
	first, second := Revision{Number: 1, Run: inventory.Run{Status: inventory.RunDone}}, Revision{Number: 2}
	f.must(f.log.Put(t.Context(), first, f.snapshot("a=1 b=1 gone=1"), nil))
	f.must(f.log.Put(t.Context(), second, f.snapshot("a=2 b=2 c=2"), nil))
	only := f.snapshot("a=3")
	for _, from := range f.log.Revisions() {
		f.must(only.CarryOver(t.Context(), f.log, from, func(name string) bool { return name == "b" || name == "c" }))
	}
	first.Number = 3
	f.must(f.log.Put(t.Context(), first, only, nil))
	if got := f.contents(); got != "3:312" {
		t.Errorf("got %q", got)
	}
}

func TestChangesAfterSaysWhetherRevisionsAreMissing(t *testing.T) {
	f := newFixture(t, 2)
	f.add("ok failed failed failed")
	for target, want := range map[int]string{1: "34 false", 3: "4 true", 4: " true"} {
		changes, complete, err := f.log.ChangesAfter(t.Context(), target)
		f.must(err)
		names := ""
		for _, change := range changes {
			names += change.Name
		}
		if got := fmt.Sprint(names, " ", complete); got != want {
			t.Errorf("after %d: got %q, want %q", target, got, want)
		}
	}
}

func TestALaterFormatIsRefused(t *testing.T) {
	state := &memory{records: map[string][]byte{indexName: []byte(`{"version": 2}`)}}
	if _, err := Open(t.Context(), state, 0); err == nil || !strings.Contains(err.Error(), "upgrade kdeploy") {
		t.Errorf("got %v", err)
	}
}
