package output

import (
	"errors"
	"fmt"
	"reflect"
	"testing"

	"github.com/kdeploy/kdeploy/internal/redact"
)

func newTable() *Table {
	table, broken := &Table{}, Unavailable{errors.New("it cannot be decrypted")}
	table.Set("infra", Values{
		"host": "db", "a.b": "dotted", "roles": Values{"app": "arn"}, "zones": []any{"x", "y"},
		"password": Secret{"hunter2"}, "flag": Secret{true}, "account": Secret{float64(123456789012)},
		"login": Secret{Values{"user": "administrator"}}, "mixed": Values{"port": "5432", "token": Secret{"t0ps3cret"}},
		"later": Pending(), "partly": []any{"x", Pending()}, "broken": broken, "both": []any{Pending(), broken, Pending()},
	})
	table.Expect("named", Values{"host": "old"})
	table.Expect("unnamed", nil)
	return table
}

func TestWhatAnExpressionGets(t *testing.T) {
	for _, tc := range []struct {
		name string
		want any
		err  string
		// secret is a text that must be masked afterwards.
		secret string
	}{
		{name: "infra.host", want: "db"},
		{name: "infra.a.b", want: "dotted"},
		{name: "infra.roles.app", want: "arn"},
		{name: "infra.roles", want: Values{"app": "arn"}},
		{name: "infra.zones.1", want: "y"},
		{name: "infra.password", want: "hunter2", secret: "hunter2"},
		{name: "infra.account", want: float64(123456789012), secret: "123456789012"},
		{name: "infra.login.user", want: "administrator", secret: "administrator"},
		{name: "infra.mixed", want: Values{"port": "5432", "token": "t0ps3cret"}, secret: "t0ps3cret"},
		{name: "infra.mixed.port", want: "5432"},
		{name: "infra.later", want: Placeholder},
		{name: "infra.later.inside", want: Placeholder},
		{name: "infra.partly", want: Placeholder},
		{name: "infra.partly.0", want: "x"},
		{name: "named.host", want: Placeholder},
		{name: "unnamed.anything", want: Placeholder},
		{name: "absent.anything", want: Placeholder},
		{name: "named.hots", err: `named has no output "hots"; did you mean "host"?`},
		{name: "infra.roles.apq", err: `infra.roles has no output "apq"; did you mean "app"?`},
		{name: "infra.host.inside", err: `infra.host has no output "inside"; check its spelling`},
		{name: "infra.login.usre", err: `infra.login has no output "usre"; check its spelling`}, // a secret's keys are not suggested
		{name: "infra.broken", err: "it cannot be decrypted"},
		{name: "infra.both", err: "it cannot be decrypted"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			mask := &redact.Mask{}
			reader := newTable().Reader(mask)
			got, _, err := reader.Read(tc.name)
			if want := "outputs." + tc.name + ": " + tc.err; (err != nil || tc.err != "") && fmt.Sprint(err) != want {
				t.Errorf("got the error %q, want %q", err, want)
			}
			if !reflect.DeepEqual(got, tc.want) {
				t.Errorf("got %#v, want %#v", got, tc.want)
			}
			if tc.secret != "" && !mask.Contains("id="+tc.secret) {
				t.Errorf("%s is not masked", tc.secret)
			}
			if use := reader.Use(); use.Failed != (tc.err != "") || (use.Pending != nil) != (tc.want == Placeholder) || (use.Secrets != nil) != (tc.secret != "") {
				t.Errorf("the use is %+v", use)
			}
		})
	}
}

func TestWhatAReaderNotes(t *testing.T) {
	for _, tc := range []struct {
		name  string
		table *Table
		asks  []string
		want  Use
	}{
		{"nothing before the first question", newTable(), nil, Use{}},
		{"each source once", newTable(), []string{"named.host", "infra.host", "named.host"}, Use{Sources: []string{"infra", "named"}, Pending: []string{"named"}}},
		{"a secret without a text", newTable(), []string{"infra.flag"}, Use{Sources: []string{"infra"}, Secrets: []string{""}}},
		{"all is pending without a table", nil, []string{"infra.host"}, Use{Sources: []string{"infra"}, Pending: []string{"infra"}}},
	} {
		t.Run(tc.name, func(t *testing.T) {
			reader := tc.table.Reader(&redact.Mask{})
			for _, name := range tc.asks {
				if _, _, err := reader.Read(name); err != nil {
					t.Fatal(err)
				}
			}
			if got := reader.Use(); !reflect.DeepEqual(got, tc.want) {
				t.Errorf("got %+v, want %+v", got, tc.want)
			}
		})
	}
}

func TestASourceIsPendingUntilItsOutputsAreSet(t *testing.T) {
	table := newTable()
	table.Set("unnamed", nil)
	for source, want := range map[string]bool{"infra": false, "unnamed": false, "named": true, "absent": true} {
		if got := table.IsPending(source); got != want {
			t.Errorf("%s: got %t, want %t", source, got, want)
		}
	}
}

func TestRevealLeavesItsArgumentMarked(t *testing.T) {
	marked := func() Values { return Values{"list": []any{Secret{Values{"inner": Secret{"hunter2"}}}}} }
	value := marked()
	plain, _, err := Reveal(value)
	if want := (Values{"list": []any{Values{"inner": "hunter2"}}}); err != nil || !reflect.DeepEqual(plain, want) {
		t.Errorf("got %v and %v, want %v", plain, err, want)
	}
	if !reflect.DeepEqual(value, marked()) {
		t.Errorf("the argument became %v", value)
	}
}

func TestAnOutputThatQuotesASecretIsSecret(t *testing.T) {
	table := &Table{}
	table.Set("app", Values{"url": "db://app:hunter22@db", "host": "db.internal"})
	table.AddSecrets("hunter22")
	for name, isSecret := range map[string]bool{"app.url": true, "app.host": false} {
		reader := table.Clone().Reader(&redact.Mask{})
		value, _, err := reader.Read(name)
		if err != nil || (reader.Use().Secrets != nil) != isSecret || (reader.PublicIn(value.(string)) == nil) != isSecret {
			t.Errorf("%s: %v, and the use is %+v", name, err, reader.Use())
		}
	}
}

func TestPulumiGetsLargeIntegersAsText(t *testing.T) {
	got, changed := ForPulumi(Values{"ids": []any{int64(1 << 53), int64(1<<53 + 1), -(1<<53 + 1)}})
	if want := (Values{"ids": []any{int64(1 << 53), "9007199254740993", "-9007199254740993"}}); !changed || !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	if _, changed := ForPulumi(Values{"port": int64(80), "ratio": 1e20}); changed {
		t.Error("numbers that Pulumi can hold were changed")
	}
}
