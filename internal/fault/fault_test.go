package fault

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"testing"

	"github.com/kdeploy/kdeploy/stacks/report"
)

func TestEachJoinedErrorIsHandledByItself(t *testing.T) {
	a, b, c := errors.New("a"), errors.New("b"), errors.New("c")
	for _, tc := range []struct {
		name string
		err  error
		want string
	}{
		{"In names the source on every line", WithSource("web", errors.Join(a, errors.Join(b, c))), "web: a\nweb: b\nweb: c"},
		{"In keeps an earlier source", WithSource("web", errors.Join(WithSource("db", a), b)), "db: a\nweb: b"},
		{"In adds nothing for an empty source", WithSource("", a), "a"},
		{"In does not split a sentence that wraps two errors", WithSource("web", fmt.Errorf("%w, then %w", a, b)), "web: a, then b"},
		{"Prefix starts every line", Prefix("hook ", errors.Join(a, b)), "hook a\nhook b"},
		{"Without drops the target, also where it is wrapped", Without(errors.Join(a, b, WithSource("web", a)), a), "b"},
		{"Distinct keeps the first of equal texts", Distinct(errors.Join(a, b, errors.New("a"))), "a\nb"},
		{"Distinct tells sources apart", Distinct(errors.Join(WithSource("web", a), WithSource("db", a))), "web: a\ndb: a"},
		{"Masked changes the text and not the source", Masked(errors.Join(WithSource("web", a), b), strings.ToUpper), "web: A\nB"},
		{
			"Map is given the source and the bare cause",
			Map(errors.Join(WithSource("web", a), b), func(source string, one error) error { return fmt.Errorf("(%s|%w)", source, one) }),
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
		"In":       WithSource("web", nil),
		"Prefix":   Prefix("hook ", nil),
		"Distinct": Distinct(nil),
		"Masked":   Masked(nil, strings.ToUpper),
		"Without":  Without(WithSource("web", fs.ErrClosed), fs.ErrClosed),
	} {
		if err != nil {
			t.Errorf("%s returned %v", name, err)
		}
	}
}

func TestListSeparatesSourceAndMessage(t *testing.T) {
	got := List(errors.Join(WithSource("web", errors.New("two\nlines")), errors.New("no cluster")))
	if want := []report.Problem{{Source: "web", Message: "two\nlines"}, {Message: "no cluster"}}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	if got := List(nil); got == nil || len(got) > 0 {
		t.Errorf("got %#v, want an empty list, which JSON writes as []", got)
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

func TestGuardTurnsOnlyAPanicIntoAnErrorOfOneLine(t *testing.T) {
	if err := CatchPanic(func() error { return fs.ErrClosed }); !errors.Is(err, fs.ErrClosed) {
		t.Errorf("got %v, want the work's own error", err)
	}
	err := CatchPanic(func() error { panic("out of\n\trange") })
	if want := "internal error: out of range; this is a bug in kdeploy, please report it"; err == nil || err.Error() != want {
		t.Errorf("got %q, want %q", err, want)
	}
}
