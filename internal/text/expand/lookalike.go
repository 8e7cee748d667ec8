package expand

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/agext/levenshtein"
)

var (
	lookalike = regexp.MustCompile(`(\$?)\$\{\{[ \t]*([A-Za-z]+)([.:])([^\s{}]+)[ \t]*\}\}`)
	// workflow recognises a GitHub Actions workflow, which has its own vars, env and secrets.
	workflow = regexp.MustCompile(`(?m)^\s*runs-on:|\$\{\{[^}]*\b(secrets\.GITHUB_TOKEN|(github|steps|matrix|needs|runner)\.)`)
)

// Lookalike is text that was probably meant as an expression.
type Lookalike struct {
	Written string
	Meant   Ref
	// Misspelt is false for a correct expression.
	Misspelt bool
	Line     int // in the text, from 1
}

// Warning words a misspelling for the user.
func (l Lookalike) Warning() string {
	return fmt.Sprintf("%s is not an expression, and stays as it is; did you mean ${{ %s }}?", l.Written, l.Meant)
}

// Lookalikes finds the expressions in one value whose scope is kdeploy's, or nearly so. It skips those escaped as $${{.
func Lookalikes(text string) []Lookalike {
	if !strings.Contains(text, opening) || workflow.MatchString(text) {
		return nil
	}
	var found []Lookalike
	line, counted := 1, 0
	for _, match := range lookalike.FindAllStringSubmatchIndex(text, -1) {
		part := func(i int) string { return text[match[2*i]:match[2*i+1]] }
		line, counted = line+strings.Count(text[counted:match[0]], "\n"), match[0]
		meant := Ref{Scope: nearestScope(part(2)), Name: part(4)}
		if part(1) == "" && meant.Scope != "" && (meant.Scope == File || IsName(meant.Name)) {
			found = append(found, Lookalike{Written: part(0), Meant: meant, Misspelt: !hasScope(part(2) + part(3)), Line: line})
		}
	}
	return found
}

// nearestScope allows only one typo, since other tools' scopes, such as args and values, are two from vars.
func nearestScope(word string) Scope {
	word = strings.ToLower(word)
	switch word {
	case "variable", "variables":
		return Vars
	case "environment":
		return Env
	}
	for _, scope := range []Scope{Vars, Env, File, Secret} {
		if levenshtein.Distance(word, string(scope), nil) <= 1 || isSwapOf(word, string(scope)) {
			return scope
		}
	}
	return ""
}

func isSwapOf(word, other string) bool {
	for i := 0; i+1 < len(word); i++ {
		if word[:i]+word[i+1:i+2]+word[i:i+1]+word[i+2:] == other {
			return true
		}
	}
	return false
}
