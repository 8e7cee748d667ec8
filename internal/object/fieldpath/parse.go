package fieldpath

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// A key or an item's name that holds one of these must be quoted.
const (
	nameDelimiters = `[]"'\* `
	keyDelimiters  = nameDelimiters + "."
)

// Parse reads a path such as spec.containers[*].image,
// spec.containers[name=app].ports[0] or metadata.labels["example.com/tier"].
func Parse(text string) (Path, error) {
	if text == "" {
		return nil, errors.New("the field path is empty; write one such as spec.replicas")
	}
	var path Path
	for rest := text; rest != ""; {
		step, after, err := cutStep(rest, len(path) == 0)
		if err != nil {
			column := utf8.RuneCountInString(text[:len(text)-len(rest)]) + 1
			return nil, fmt.Errorf("field path %#q, column %d: %w", text, column, err)
		}
		path, rest = append(path, step), after
	}
	return path, nil
}

// MustParse is Parse for paths that are constants of the program.
func MustParse(text string) Path {
	path, err := Parse(text)
	if err != nil {
		panic(err)
	}
	return path
}

func cutStep(text string, first bool) (step Step, rest string, err error) {
	switch {
	case text[0] == '[':
		return cutBracket(text[1:])
	case first:
		return cutKey(text)
	case text[0] == '.':
		return cutKey(text[1:])
	default:
		return Step{}, "", errors.New(`expected "." or "[" after "]"`)
	}
}

func cutKey(text string) (step Step, rest string, err error) {
	end := strings.IndexAny(text, ".[")
	if end < 0 {
		end = len(text)
	}
	switch key := text[:end]; {
	case key == "":
		return Step{}, "", errors.New("a key is missing; remove the dot, or put a key next to it")
	case key == "*":
		return Step{}, "", errors.New("write [*] for every item or key")
	case !isBare(key, keyDelimiters):
		return Step{}, "", errors.New(`the key has special characters; write it in brackets and quotes, as in ["example.com/key"]`)
	default:
		return Step{Kind: Field, Key: key}, text[end:], nil
	}
}

// cutBracket reads what follows an opening bracket, up to the closing one.
func cutBracket(text string) (step Step, rest string, err error) {
	text, named := strings.CutPrefix(text, "name=")
	inside, rest, quoted, err := cutInside(text)
	switch {
	case err != nil:
		return Step{}, "", err
	case named && (quoted || isBare(inside, nameDelimiters)):
		return Step{Kind: Named, Key: inside, Index: -1}, rest, nil
	case quoted:
		return Step{Kind: Field, Key: inside}, rest, nil
	case !named && inside == "*":
		return Step{Kind: Every}, rest, nil
	}
	index, err := strconv.ParseUint(inside, 10, 31)
	if err != nil {
		return Step{}, "", errors.New(`brackets must hold a position, a name, a quoted key or a star: [0], [name=app], ["example.com/key"], [*]`)
	}
	return Step{Kind: Index, Index: int(index)}, rest, nil
}

func cutInside(text string) (inside, rest string, quoted bool, err error) {
	var closed bool
	switch {
	case strings.HasPrefix(text, `"`):
		literal, err := strconv.QuotedPrefix(text)
		if err != nil {
			return "", "", false, errors.New(`the quoted text has no closing quote, or a bad \ escape`)
		}
		inside, _ = strconv.Unquote(literal) // QuotedPrefix has checked it.
		rest, closed = strings.CutPrefix(text[len(literal):], "]")
		quoted = true
	case strings.HasPrefix(text, "'"):
		inside, rest, closed = strings.Cut(text[1:], "']")
		quoted = true
	default:
		inside, rest, closed = strings.Cut(text, "]")
	}
	if !closed {
		return "", "", false, errors.New(`the bracket is not closed; add "]"`)
	}
	return inside, rest, quoted, nil
}

func isBare(word, delimiters string) bool {
	return word != "" && !strings.ContainsFunc(word, func(r rune) bool {
		return r == utf8.RuneError || !unicode.IsPrint(r) || strings.ContainsRune(delimiters, r)
	})
}
