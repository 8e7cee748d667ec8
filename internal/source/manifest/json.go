package manifest

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"

	kubejson "sigs.k8s.io/json"
)

var errTooDeep = fmt.Errorf("nested deeper than the limit of %d levels", maxDepth)

// parseJSON returns nothing for text that does not start as JSON, which may still be YAML.
func parseJSON(doc document, lastKeyWins bool) ([]document, *parseError) {
	if !strings.HasPrefix(strings.TrimSpace(doc.text), "{") {
		return nil, nil
	}
	var docs []document
	line, counted := doc.line, 0
	lineAt := func(offset int) int {
		line += strings.Count(doc.text[counted:offset], "\n")
		counted = offset
		return line
	}
	decoder := json.NewDecoder(strings.NewReader(doc.text))
	for {
		var raw json.RawMessage
		switch err := decoder.Decode(&raw); {
		case errors.Is(err, io.EOF):
			return docs, nil
		case err != nil && len(docs) <= 1:
			return nil, nil
		case err != nil:
			return nil, &parseError{line: lineAt(int(decoder.InputOffset())), cause: "what follows is not valid JSON: " + err.Error()}
		}
		end := int(decoder.InputOffset())
		next := document{text: doc.text[end-len(raw) : end], line: lineAt(end - len(raw))}
		duplicates, err := kubejson.UnmarshalStrict(raw, &next.value, kubejson.DisallowDuplicateFields)
		if err == nil && len(duplicates) > 0 && !lastKeyWins {
			if _, problem := parseYAML(next, false); problem != nil && strings.HasPrefix(problem.cause, "duplicate") {
				return nil, problem // unlike the JSON decoder's error, it has the line
			}
			err = duplicates[0]
		}
		if err == nil {
			next.value, err = normalize(next.value, 0)
		}
		if err != nil {
			return nil, &parseError{line: next.line, cause: err.Error()}
		}
		docs = append(docs, next)
	}
}

// normalize limits the depth, and makes 1.0 an integer, as it is when it comes from YAML.
func normalize(value any, depth int) (any, error) {
	if depth > maxDepth {
		return nil, errTooDeep
	}
	var err error
	switch v := value.(type) {
	case map[string]any:
		for key, item := range v {
			if v[key], err = normalize(item, depth+1); err != nil {
				return nil, err
			}
		}
	case []any:
		for i, item := range v {
			if v[i], err = normalize(item, depth+1); err != nil {
				return nil, err
			}
		}
	case float64:
		if v == math.Trunc(v) {
			if whole, err := strconv.ParseInt(strconv.FormatFloat(v, 'f', -1, 64), 10, 64); err == nil {
				return whole, nil
			}
		}
	}
	return value, nil
}
