package fault

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"testing"
)

func TestEachProblemIsHandledByItself(t *testing.T) {
	a, b, c := errors.New("a"), errors.New("b"), errors.New("c")
	for _, tc := range []struct {
		name string
		err  error
		want string
	}{
		{"WithSource names the source on every line", WithSource("web", Join(a, Join(b, c))), "web: a\nweb: b\nweb: c"},
		{"WithSource keeps an earlier source", WithSource("web", Join(WithSource("db", a), b)), "db: a\nweb: b"},
		{"WithSource adds nothing for an empty source", WithSource("", a), "a"},
		{"WithSource does not split a sentence that wraps two errors", WithSource("web", fmt.Errorf("%w, then %w", a, b)), "web: a, then b"},
		{"Prefix starts every line", Prefix("hook ", Join(a, b)), "hook a\nhook b"},
		{"Prefix comes after the source", Prefix("hook ", WithSource("web", a)), "web: hook a"},
		{"Without keeps a wrapped list that has another error", Without(fmt.Errorf("stop: %w", Join(a, b)), a), "stop: a\nb"},
		{"Without drops a wrapped list that has only the target", Without(Join(b, fmt.Errorf("stop: %w", errors.Join(a, a))), a), "b"},
		{"Without opens the result of errors.Join", Without(errors.Join(a, b), a), "b"},
		{"Without drops the target, also where it is wrapped", Without(Join(a, b, WithSource("web", a)), a), "b"},
		{"Distinct keeps the first of equal texts", Distinct(Join(a, b, errors.New("a"))), "a\nb"},
		{"Distinct tells sources apart", Distinct(Join(WithSource("web", a), WithSource("db", a))), "web: a\ndb: a"},
		{"Masked changes the text and not the source", Masked(Join(WithSource("web", a), b), strings.ToUpper), "web: A\nB"},
		{
			"Map is given the source and the bare cause",
			Map(Join(WithSource("web", a), b), func(source string, one error) error { return fmt.Errorf("(%s|%w)", source, one) }),
			"web: (web|a)\n(|b)",
		},
	} {
		t.Run(tc.name, func(t *testing.T) {
			if tc.err == nil || tc.err.Error() != tc.want {
				t.Errorf("got %q, want %q", tc.err, tc.want)
			}
		})
	}
}

func TestNoErrorStaysNil(t *testing.T) {
	for name, err := range map[string]error{
		"Join":       Join(nil, Join(), nil),
		"Map":        Map(fs.ErrClosed, func(string, error) error { return nil }),
		"WithSource": WithSource("web", nil),
		"Prefix":     Prefix("hook ", nil),
		"Distinct":   Distinct(nil),
		"Masked":     Masked(nil, strings.ToUpper),
		"Without":    Without(WithSource("web", fs.ErrClosed), fs.ErrClosed),
	} {
		if err != nil {
			t.Errorf("%s returned %v", name, err)
		}
	}
}

// libraryList is another module's list of errors, with text of its own.
type libraryList []error

func (l libraryList) Error() string   { return fmt.Sprintf("%d errors: %v", len(l), []error(l)) }
func (l libraryList) Unwrap() []error { return l }

func TestNoTextIsLost(t *testing.T) {
	a, b := errors.New("a"), errors.New("b")
	web, db := WithSource("web", a), WithSource("db", b)
	for _, tc := range []struct {
		name string
		err  error
		// want has each problem as "source|message".
		want []string
	}{
		{"a list", Join(web, nil, Join(b, db)), []string{"web|a", "|b", "db|b"}},
		{"a message of two lines", WithSource("web", errors.New("two\nlines")), []string{"web|two\nlines"}},
		{"errors.Join around a list", errors.Join(Join(web, db), b), []string{"web|a", "db|b", "|b"}},
		{"text around a source", fmt.Errorf("undo: %w; run again", web), []string{"web|undo: a; run again"}},
		{"two wrappers around a source", fmt.Errorf("up: %w", fmt.Errorf("undo: %w", web)), []string{"web|up: undo: a"}},
		{"another source around a wrapper", WithSource("db", fmt.Errorf("undo: %w", web)), []string{"web|undo: a"}},
		{"a prefix before a source", Prefix("undo: ", Join(web, b)), []string{"web|undo: a", "|undo: b"}},
		{"text around a list", fmt.Errorf("undo: %w", Join(web, db)), []string{"|undo: web: a\ndb: b"}},
		{"a sentence that wraps two errors", fmt.Errorf("%w, then %w", web, db), []string{"|web: a, then db: b"}},
		{"a sentence that reads like a list", fmt.Errorf("%w\n%w", a, b), []string{"|a\nb"}},
		{"a library's list", libraryList{web, b}, []string{"|2 errors: [web: a b]"}},
	} {
		t.Run(tc.name, func(t *testing.T) {
			for name, err := range map[string]error{
				"as it is": tc.err,
				"Masked":   Masked(tc.err, strings.Clone),
				"Prefix":   Prefix("", tc.err),
				"Distinct": Distinct(Join(tc.err, tc.err)),
				"Without":  Without(Join(fs.ErrClosed, tc.err), fs.ErrClosed),
			} {
				var got []string
				for _, problem := range List(err) {
					got = append(got, problem.Source+"|"+problem.Message)
				}
				if !slices.Equal(got, tc.want) {
					t.Errorf("%s: got %q, want %q", name, got, tc.want)
				}
			}
		})
	}
}

func TestNoErrorIsAnEmptyList(t *testing.T) {
	if got := List(nil); got == nil || len(got) > 0 {
		t.Errorf("got %#v, want an empty list, which JSON writes as []", got)
	}
}

func TestBySourceGroupsWrappedProblemsToo(t *testing.T) {
	web := WithSource("web", fs.ErrClosed)
	got := fmt.Sprint(BySource(Join(web, fs.ErrExist, fmt.Errorf("undo: %w", web))))
	if want := "map[:file already exists web:web: file already closed\nundo: web: file already closed]"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAWrapperKeepsItsTypeAndItsCause(t *testing.T) {
	err := Prefix("undo: ", &fs.PathError{Op: "open", Path: "a", Err: WithSource("web", fs.ErrClosed)})
	if _, found := errors.AsType[*fs.PathError](err); !found || !errors.Is(err, fs.ErrClosed) {
		t.Errorf("%q is no longer a PathError for ErrClosed", err)
	}
}

func TestAMaskedCauseCanBeRecognisedButNotRead(t *testing.T) {
	cause := &fs.PathError{Op: "open", Path: "hunter2", Err: fs.ErrNotExist}
	err := Masked(WithSource("web", cause), strings.NewReplacer("hunter2", "[secret]").Replace)
	if want := "web: open [secret]: file does not exist"; err.Error() != want {
		t.Errorf("got %q, want %q", err, want)
	}
	if !errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) {
		t.Error("errors.Is does not follow the cause")
	}
	if leaked, ok := errors.AsType[*fs.PathError](err); ok {
		t.Errorf("errors.As reaches the unmasked %v", leaked)
	}
}

func TestCatchPanicTurnsOnlyAPanicIntoAnErrorOfOneLine(t *testing.T) {
	if err := CatchPanic(func() error { return fs.ErrClosed }); !errors.Is(err, fs.ErrClosed) {
		t.Errorf("got %v, want the work's own error", err)
	}
	err := CatchPanic(func() error { panic("out of\n\trange") })
	if want := "internal error: out of range; this is a bug in kdeploy, please report it"; err == nil || err.Error() != want {
		t.Errorf("got %q, want %q", err, want)
	}
}
