package expand

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/agext/levenshtein"
)

var (
	misspeltRef = regexp.MustCompile(`^([A-Za-z]+)([.:])([^\s{}]+)$`)
	// workflow recognises a GitHub Actions workflow, which has its own vars, env and secrets.
	workflow = regexp.MustCompile(`(?m)^\s*runs-on:|\$\{\{[^}]*\b(secrets\.GITHUB_TOKEN|(github|steps|matrix|needs|runner)\.)`)
	// ownName finds what only kdeploy's expressions have, among those of other tools.
	ownName = regexp.MustCompile(`(^|[^\w.$])((vars|each|secret)[.\[]|environment\b|omit\b|yaml\()`)
	// reservedVar is a typo that CEL takes for a keyword.
	reservedVar = regexp.MustCompile(`(^|[^\w.$])var\.`)
	outputLike  = regexp.MustCompile(`(\$?)\$\{\{[ \t]*((?i:outputs?))\.([A-Za-z0-9_-]+)`)
)

// Lookalike is text that was probably meant as an expression.
type Lookalike struct {
	Written string
	// Advice says what keeps it from being one. It is empty for a correct expression.
	Advice string
	Line   int // in the text, from 1
}

// Warning words a mistake for the user.
func (l Lookalike) Warning() string {
	return fmt.Sprintf("%s is not an expression, and stays as it is; %s", l.Written, l.Advice)
}

// Lookalikes finds the expressions in one value whose names are kdeploy's, or nearly so. It skips outputs, and those escaped as $${{.
func (p Parser) Lookalikes(text string) (found []Lookalike) {
	if !strings.Contains(text, opening) || workflow.MatchString(text) {
		return nil
	}
	line := 1
	for before, inside, more := strings.Cut(text, opening); more; before, inside, more = strings.Cut(inside, opening) {
		line += strings.Count(before, "\n")
		end, closed := endOf(inside)
		if !closed || strings.HasSuffix(before, "$") || outputStart.MatchString(inside) {
			continue
		}
		like := Lookalike{Written: opening + inside[:end] + closing, Line: line}
		e, _, err := p.cut(inside)
		if e == nil && err == nil {
			like.Advice = p.adviceFor(strings.TrimSpace(inside[:end]))
		}
		if like.Advice != "" || e != nil && (!e.IsCEL() || len(e.scopes) > 0) {
			found = append(found, like)
		}
	}
	return found
}

// adviceFor returns nothing for text that seems to be another tool's.
func (p Parser) adviceFor(source string) string {
	if match := misspeltRef.FindStringSubmatch(source); match != nil && (IsName(match[3]) || nearestScope(match[1]) == File) {
		scope := nearestScope(match[1])
		if scope == Environment {
			scope = Env
		}
		if !slices.Contains([]Scope{Vars, Env, File, Secret, Each}, scope) {
			return ""
		}
		return fmt.Sprintf("did you mean %s?", Reference(Ref{scope, match[3]}))
	}
	_, err := p.Parse(source)
	if err != nil && reservedVar.MatchString(source) {
		err = &unknownNameError{name: "var", meant: string(Vars)}
	}
	unknown, isUnknown := errors.AsType[*unknownNameError](err)
	// GitHub's secrets.A || secrets.B is one typo from ours.
	isTypo := isUnknown && !unknown.isFunction && unknown.meant != "" && !strings.Contains(source, "||")
	if err != nil && (isTypo || ownName.MatchString(source)) {
		return err.Error()
	}
	return ""
}

// nearestScope allows only one typo, since other tools' scopes, such as args and values, are two from vars.
func nearestScope(word string) Scope {
	word = strings.ToLower(word)
	if word == "variable" || word == "variables" {
		return Vars
	}
	for _, scope := range scopes() {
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

// OutputLookalike is the start of what may be meant as an output's expression.
type OutputLookalike struct{ Scope, Source string }

// OutputLookalikes finds them whatever their source, and skips those that are escaped.
func OutputLookalikes(text string) []OutputLookalike {
	var found []OutputLookalike
	for _, match := range outputLike.FindAllStringSubmatch(text, -1) {
		if match[1] == "" {
			found = append(found, OutputLookalike{Scope: match[2], Source: match[3]})
		}
	}
	return found
}
