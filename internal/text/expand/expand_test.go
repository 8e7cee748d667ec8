package expand

import (
	"errors"
	"strings"
	"testing"
)

func bracketed(e *Expression) (string, error) { return "<" + e.Source + ">", nil }

func TestTextReplacesOnlyItsOwnExpressions(t *testing.T) {
	for text, want := range map[string]string{
		"${{ vars.a }}":                       "<vars.a>",
		"${{vars.a}}-${{\tenv.B_1  }}":        "<vars.a>-<env.B_1>",
		"${{ secret.X }}}":                    "<secret.X>}",
		"${{ file.../my certs/é.pem }}":       "<file.../my certs/é.pem>",
		"$${{ vars.a }} $${{ .Value }}":       "${{ vars.a }} ${{ .Value }}",
		"$$${{ vars.a }}":                     "$${{ vars.a }}",
		"${{ .Value }} ${{ vars.a }}":         "${{ .Value }} <vars.a>",
		"${{ ${{ vars.a }} }}":                "${{ <vars.a> }}",
		"${env:X} $X $$ {{ vars.a }} ${{":     "${env:X} $X $$ {{ vars.a }} ${{",
		"${{ secrets.TOKEN }} ${{ vars }}":    "${{ secrets.TOKEN }} <vars>",
		"${{ $labels.x }} ${{ environment }}": "${{ $labels.x }} <environment>",
		"${{ {'a': {'b': '}}'}}}}}":           "<{'a': {'b': '}}'}}>}",
	} {
		if got, failures := NewParser().Replace(text, bracketed); got != want || failures != nil {
			t.Errorf("Text(%q) = %q, %v; want %q", text, got, failures, want)
		}
	}
}

func TestValuesAreNotExpandedAgain(t *testing.T) {
	got, _ := NewParser().Replace("${{ env.A }}${{ env.A }}", func(*Expression) (string, error) { return "${{ env.B }}$", nil })
	if want := "${{ env.B }}$${{ env.B }}$"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestEveryFailureHasItsLine(t *testing.T) {
	text := "ok\n${{ vars.open\n\n${{ env. }} ${{ vars.a | 'b' }}\n${{ env.UNSET }}"
	got, failures := NewParser().Replace(text, func(*Expression) (string, error) { return "", errors.New("unset") })
	want := []string{"line 2, column 1: the expression is not closed", "line 4, column 1: ${{ env. }} lacks a name", "line 4, column 13: the expression is not valid CEL", "line 5, column 1: unset"}
	if got != "" || len(failures) != len(want) {
		t.Fatalf("got %q, %v", got, failures)
	}
	for i, failure := range failures {
		if !strings.HasPrefix(failure.Error(), want[i]) {
			t.Errorf("got %q, want %q…", failure, want[i])
		}
	}
}

func FuzzText(f *testing.F) {
	for _, seed := range []string{"${{ vars.a }}", "$${{ env.B }}\n${{ file.x y }}", "${{ secret.", "${{${{ .V }}}}$", "${{ vars.a }} ", "$${{ (1) }}${{ outputs.db.a }}${{ secret.A }}"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		escaped := strings.ReplaceAll(text, "${{", "$${{")
		if got, failures := NewParser().Replace(escaped, bracketed); got != text || failures != nil {
			t.Errorf("escaping %q gives %q, %v", text, got, failures)
		}
		got, failures := NewParser().Replace(text, bracketed)
		for _, failure := range failures {
			if failure.Line < 1 || failure.Line > strings.Count(text, "\n")+1 {
				t.Errorf("%q has no line %d", text, failure.Line)
			}
		}
		parser := NewParser().WithSources([]string{"db"})
		if e := Whole(NewParser().Split(text)); e != nil && got != "<"+e.Source+">" {
			t.Errorf("Whole(%q) = %v, but Replace gives %q", text, e, got)
		}
		if escaped := parser.Escape(text); parser.IsDeferred(escaped) || parser.Unescape(escaped) != text {
			t.Errorf("%q is escaped as %q, which does not give it back", text, escaped)
		}
	})
}
