// Package spell finds the word that a typo was meant to be.
package spell

import (
	"fmt"
	"strings"

	"github.com/agext/levenshtein"
)

// Closest returns the candidate that word is probably a typo of, or "".
func Closest(word string, candidates []string) string {
	best, bestDistance := "", max(len(word)/3, min(len(word)/2, 2))+1
	for _, candidate := range candidates {
		if gap := len(word) - len(candidate); max(gap, -gap) >= bestDistance || len(word) > 100 {
			continue
		}
		if distance := levenshtein.Distance(strings.ToLower(word), strings.ToLower(candidate), nil); distance < bestDistance {
			best, bestDistance = candidate, distance
		}
	}
	return best
}

// Suggest returns the advice at the end of a message about an unknown word.
func Suggest(word string, candidates []string) string {
	if match := Closest(word, candidates); match != "" {
		return fmt.Sprintf("did you mean %q?", match)
	}
	if len(candidates) > 25 {
		return "check its spelling"
	}
	return "expected one of " + strings.Join(candidates, ", ")
}
