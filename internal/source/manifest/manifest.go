// Package manifest reads YAML and JSON the way Kubernetes does, and says where
// and why when it cannot.
package manifest

import (
	"context"
	"fmt"
	"runtime"
	"strings"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kdeploy/kdeploy/internal/object"
)

const (
	// MaxSize is the most bytes that one input may have.
	MaxSize = 256 << 20
	// maxDepth is several times the nesting of the deepest known CRDs.
	maxDepth = 200
	// maxAliasGrowth is how many bytes aliases may add to one document.
	maxAliasGrowth = 16 << 20
	// maxStreamAliasGrowth is how many they may add to all documents of one input.
	maxStreamAliasGrowth = 2 * maxAliasGrowth
)

// Decode returns the objects in a stream of YAML or JSON documents, with Lists
// flattened. The origin names the input in errors and in each object's Origin.
func Decode(ctx context.Context, origin string, data []byte) ([]*object.Object, error) {
	text, err := Text(origin, data)
	if err != nil {
		return nil, err
	}
	return DecodeText(ctx, origin, text)
}

// DecodeText is Decode for an input that has been through Text.
func DecodeText(ctx context.Context, origin, text string) ([]*object.Object, error) {
	docs, err := readText(ctx, origin, text)
	if err != nil {
		return nil, err
	}
	return objectsOf(origin, docs, nil)
}

// DecodeTemplate is Decode for what a chart's template printed, by Helm's looser
// rules: text may follow a separator directly, and the last duplicate key wins.
// Objects for which skip is true are left out unchecked.
func DecodeTemplate(ctx context.Context, name, output string, skip func(*unstructured.Unstructured) bool) ([]*object.Object, error) {
	origin := name + " (as rendered)"
	text, err := Text(origin, []byte(output))
	if err != nil {
		return nil, err
	}
	docs, err := parseAll(ctx, origin, splitLikeHelm(text), true)
	if err != nil {
		return nil, err
	}
	objects, err := objectsOf(origin, docs, skip)
	for _, o := range objects {
		o.Origin = name // without a line: the output's lines do not match the template's
	}
	return objects, err
}

// Documents returns the value of each document that is not empty, whether or
// not it is a Kubernetes object.
func Documents(ctx context.Context, origin string, data []byte) ([]any, error) {
	docs, err := read(ctx, origin, data)
	var values []any
	for _, doc := range docs {
		if doc.value != nil {
			values = append(values, doc.value)
		}
	}
	return values, err
}

// Object checks a value that is already decoded, and returns it as objects:
// one, or a List's items.
func Object(origin string, value any) ([]*object.Object, error) {
	value, err := normalize(value, 0)
	if err != nil {
		return nil, &parseError{origin: origin, cause: err.Error()}
	}
	return objectsOf(origin, []document{{value: value}}, nil)
}

func read(ctx context.Context, origin string, data []byte) ([]document, error) {
	text, err := Text(origin, data)
	if err != nil {
		return nil, err
	}
	return readText(ctx, origin, text)
}

func readText(ctx context.Context, origin, text string) ([]document, error) {
	if strings.HasPrefix(strings.TrimSpace(text), "<") && !strings.HasPrefix(strings.TrimSpace(text), "<<") {
		return nil, &parseError{origin, 1, "this is an HTML or XML page, not YAML; use the address of the raw file, and check that it needs no login"}
	}
	return parseAll(ctx, origin, split(text), false)
}

// parseAll parses documents in parallel, and reports the first one that is wrong.
func parseAll(ctx context.Context, origin string, chunks []document, lastKeyWins bool) ([]document, error) {
	parsed := make([][]document, len(chunks))
	problems := make([]*parseError, len(chunks))
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	var aliasGrowth atomic.Int64
	for i, chunk := range chunks {
		chunk.streamGrowth = &aliasGrowth
		group.Go(func() error {
			if ctx.Err() == nil && aliasGrowth.Load() <= maxStreamAliasGrowth {
				parsed[i], problems[i] = parse(chunk, lastKeyWins)
			}
			return ctx.Err()
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	if aliasGrowth.Load() > maxStreamAliasGrowth {
		return nil, &parseError{origin: origin, cause: fmt.Sprintf("aliases expand its documents by more than the limit of %d MiB", maxStreamAliasGrowth>>20)}
	}
	var docs []document
	for i, problem := range problems {
		if problem != nil {
			problem.origin = origin
			return nil, problem
		}
		docs = append(docs, parsed[i]...)
	}
	return docs, nil
}

// parse returns several documents only for JSON values that follow each other.
func parse(doc document, lastKeyWins bool) ([]document, *parseError) {
	if docs, problem := parseJSON(doc, lastKeyWins); docs != nil || problem != nil {
		return docs, problem
	}
	var ok bool
	if doc.value, ok = parseBlock(doc.text); ok {
		return []document{doc}, nil
	}
	var problem *parseError
	doc.value, problem = parseYAML(doc, lastKeyWins)
	return []document{doc}, problem
}

// parseError is a problem at a line of an input. It never quotes a value, which may be a secret.
type parseError struct {
	origin string
	line   int
	cause  string
}

func (e *parseError) Error() string { return formatOrigin(e.origin, e.line) + ": " + e.cause }

func formatOrigin(origin string, line int) string {
	if line == 0 {
		return origin
	}
	return fmt.Sprintf("%s:%d", origin, line)
}
