package config_test

import (
	"fmt"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/kdeploy/kdeploy/config"
)

func TestSavedFormsGiveTheCleanResult(t *testing.T) {
	const clean = header + `sources:
  - name: app
    chart: oci://example.com/app
    values:
      motd: |
        grüß
        dich 🙂
      url: a/b
`
	utf16 := func(order unicode.Endianness) string {
		text, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(clean, "\n", "\r\n"))
		if err != nil {
			t.Fatal(err)
		}
		return text
	}
	want := mustLoad(t, config.LoadOptions{}, clean).Sources
	wantEqual(t, want[0].Values["motd"], "grüß\ndich 🙂\n")
	for name, text := range map[string]string{
		"BOM":             "\ufeff" + clean,
		"CRLF":            strings.ReplaceAll(clean, "\n", "\r\n"),
		"UTF-16LE":        utf16(unicode.LittleEndian),
		"UTF-16BE":        utf16(unicode.BigEndian),
		"empty documents": "---\n# a comment\n---\n" + clean + "---\n...\n",
		"JSON": "{\n\t\"apiVersion\":\"kdeploy/v1\",\n\t\"name\":\"demo\",\n\t\"sources\":[{\"name\":\"app\",\"chart\":\"oci://example.com/app\"," +
			`"values":{"motd":"gr\u00fcß\ndich \ud83d\ude42\n","url":"a\/b"}}]}`,
		"anchors": header + `
x-first: &first {chart: oci://example.com/app, name: overridden}
x-second: &second {chart: weaker, values: {motd: "grüß\ndich 🙂\n", url: a/b}}
sources:
  - name: app
    <<: [*first, *second]
`,
	} {
		t.Run(name, func(t *testing.T) {
			wantEqual(t, mustLoad(t, config.LoadOptions{}, text).Sources, want)
		})
	}
}

func TestUnreadableFileGetsPlaceAndCause(t *testing.T) {
	for name, c := range map[string]struct{ text, message string }{
		"tab":             {header + "cluster:\n\tcontext: a\n", "a.yaml:4:1: a tab indents this line"},
		"tab after text":  {header + "cluster:\n  context: a\n\tkubeVersion: b\n", "a.yaml:5:1: a tab indents this line"},
		"duplicate key":   {header + oneSource + "name: again\n", `a.yaml:4:1: duplicate key "name", first on line 2`},
		"second document": {header + "---\n" + oneSource, "a.yaml:4:1: a second YAML document"},
		"open quote":      {header + "timeout: \"1m\nwait: true\n", "a.yaml:5:1: invalid YAML: found unexpected end of stream, while scanning a quoted scalar that starts on line 3"},
		"no colon":        {header + "wait\ntimeout: 1m\n", "a.yaml:3:1: invalid YAML: could not find expected ':'"},
		"indentation":     {header + "cluster:\n    context: a\n  kubeVersion: b\n", "a.yaml:5:3: invalid YAML"},
		"bare expression": {header + "sources: [{name: a, files: ${{ vars.a }}}]", "a.yaml:3:29: invalid YAML: inside [ ] or { } an expression needs quotes"},
		"after accents":   {"# éèê🙂\nname: [é, b}\n", "a.yaml:2:12: invalid YAML"},
		"no anchor":       {header + "vars: *gone\n", "a.yaml:3:7: invalid YAML: unknown anchor"},
		"tab elsewhere":   {"{\n\t\"a\": 1 \"b\": 2}", "a.yaml:2:12: invalid YAML: did not find expected ','"},
		"code fence":      {"```yaml\n" + header + "```\n", "a.yaml:1:1: this line is a Markdown code fence"},
		"pasted space":    {"apiVersion:\u00a0kdeploy/v1\nname: demo\n", "a.yaml:1:1: this line has a no-break space"},
		"pasted indent":   {header + "vars:\n  a:\n  \u00a0\u00a0b: c\n", "a.yaml:5:3: this line has a no-break space"},
		"no dollar":       {header + oneSource + "vars:\n  a: {{ env.A }}\n", "a.yaml:5:7: a key must be text"},
		"tag":             {header + oneSource + "timeout: !env T\n", `a.yaml:4:10: the YAML tag "!env" means nothing here`},
		"HTML":            {"<html><body>Sign in</body></html>", "a.yaml:1:1: this is not a kdeploy config"},
		"Latin-1":         {header + "# caf\xe9\n", "a.yaml: the file is not UTF-8 text"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := load(t, config.LoadOptions{}, c.text)
			wantProblems(t, err, c.message)
		})
	}
}

func TestInputPastALimitIsRefused(t *testing.T) {
	// bomb makes variables of which each holds the one before it nine times.
	bomb := func(line, reference string) string {
		text := "vars:\n  v0: &v0 lol\n"
		for i := 1; i < 30; i++ {
			text += fmt.Sprintf(line, i, strings.Repeat(fmt.Sprintf(reference, i-1), 9))
		}
		return text
	}
	for name, c := range map[string]struct{ text, message string }{
		"size":        {strings.Repeat("# padding\n", 1<<20), "larger than the limit of 8 MiB"},
		"nesting":     {"vars: " + strings.Repeat("[", 200) + strings.Repeat("]", 200), "deeper than the limit of 100"},
		"endless":     {"vars: " + strings.Repeat("[", 1<<20), "exceeded max depth"},
		"own anchor":  {"vars: &a {b: *a, c: *a}", "an anchor contains itself"},
		"alias bomb":  {bomb("  v%[1]d: &v%[1]d [%[2]s]\n", "*v%d,"), "expand to more than 64 MiB"},
		"list bomb":   {bomb("  v%d: [%s]\n", `"${{ vars.v%d }}",`), "expand to more than 64 MiB"},
		"string bomb": {bomb("  v%d: %s\n", "${{ vars.v%d }}"), "expand to more than 64 MiB"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := load(t, config.LoadOptions{}, header+oneSource+c.text)
			wantProblems(t, err, "a.yaml:")
			if !strings.Contains(err.Error(), c.message) {
				t.Errorf("got %v, want %q", err, c.message)
			}
		})
	}
}
