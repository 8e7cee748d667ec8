package expand

import (
	"errors"
	"strings"
	"testing"
)

func bracketed(ref Ref) (string, error) { return "<" + ref.String() + ">", nil }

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
		"${{ secrets.TOKEN }} ${{ vars }}":    "${{ secrets.TOKEN }} ${{ vars }}",
		"${{ $labels.x }} ${{ environment }}": "${{ $labels.x }} ${{ environment }}",
	} {
		if got, failures := Text(text, bracketed); got != want || failures != nil {
			t.Errorf("Text(%q) = %q, %v; want %q", text, got, failures, want)
		}
	}
}

func TestValuesAreNotExpandedAgain(t *testing.T) {
	got, _ := Text("${{ env.A }}${{ env.A }}", func(Ref) (string, error) { return "${{ env.B }}$", nil })
	if want := "${{ env.B }}$${{ env.B }}$"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestEveryFailureHasItsLine(t *testing.T) {
	text := "ok\n${{ vars.open\n\n${{ env. }} ${{ vars.a || 'b' }}\n${{ env.UNSET }}"
	got, failures := Text(text, func(Ref) (string, error) { return "", errors.New("unset") })
	want := []string{"line 2: ${{ vars.… is not closed", "line 4: ${{ env. }} lacks a name", "line 4: an expression holds one name", "line 5: unset"}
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
	for _, seed := range []string{"${{ vars.a }}", "$${{ env.B }}\n${{ file.x y }}", "${{ secret.", "${{${{ .V }}}}$", "${{ vars.a }} "} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		escaped := strings.ReplaceAll(text, "${{", "$${{")
		if got, failures := Text(escaped, bracketed); got != text || failures != nil {
			t.Errorf("escaping %q gives %q, %v", text, got, failures)
		}
		got, failures := Text(text, bracketed)
		for _, failure := range failures {
			if failure.Line < 1 || failure.Line > strings.Count(text, "\n")+1 {
				t.Errorf("%q has no line %d", text, failure.Line)
			}
		}
		if ref, whole := Whole(text); whole && got != "<"+ref.String()+">" {
			t.Errorf("Whole(%q) = %v, but Text gives %q", text, ref, got)
		}
	})
}
