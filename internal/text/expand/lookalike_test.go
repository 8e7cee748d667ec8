package expand_test

import (
	"strings"
	"testing"

	"github.com/kdeploy/kdeploy/internal/text/expand"
)

func TestOnlyWhatIsNearAScopeIsALookalike(t *testing.T) {
	for text, want := range map[string]string{
		"${{ secrets.DB }}": "secret.DB", "${{secert.DB}}": "secret.DB", "a${{ var.x }}b": "vars.x", "${{ variables.x }}": "vars.x",
		"${{ ENV.HOME }}": "env.HOME", "${{ env:HOME }}": "env.HOME", "${{ files.certs/ca.pem }}": "file.certs/ca.pem",

		"${{ vars.x }}": "", "$${{ secrets.DB }}": "", "{{ var.x }}": "", "${var.x}": "", "${env:HOME}": "", "${{ .Values.x }}": "",
		"${{ values.name }}": "", "${{ args.price }}": "", "${{inputs.parameters.x}}": "", "${{ item.x }}": "", "${{ event.x }}": "",
		"${{ secrets.GITHUB_TOKEN }}": "", "${{ secrets.A || secrets.B }}": "", "${{ secrets.DB }} ${{ matrix.os }}": "",
		"runs-on: linux\nenv: {A: '${{ secrets.DB }}'}": "",
	} {
		var got string
		for _, found := range expand.NewParser().Lookalikes(text) {
			got += strings.TrimSuffix(strings.TrimPrefix(found.Advice, "did you mean ${{ "), " }}?")
		}
		if got != want {
			t.Errorf("%q: suggested %q, want %q", text, got, want)
		}
	}
}
