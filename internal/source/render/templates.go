package render

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"helm.sh/helm/v4/pkg/chart/common"
	commonutil "helm.sh/helm/v4/pkg/chart/common/util"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/engine"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/kdeploy/kdeploy/internal/source/render/worker"
)

// templatesJob has the worker run a chart's templates.
type templatesJob struct {
	Chart packedChart
	// Values are JSON.
	Values       []byte
	Release      common.ReleaseOptions
	Capabilities *common.Capabilities
	// Now is the same in all renderings that are compared.
	Now time.Time
	// Offers and Vary are as in generators.
	Offers []Generated
	Vary   int
	// FixedHashes makes every checksum the same, so that one of all the values does not change with each of them.
	FixedHashes bool
}

// packedChart is a chart on its way to the worker. Helm's own type hides its dependencies from an encoder.
type packedChart struct {
	// Metadata and Values are JSON.
	Metadata, Values, Schema []byte
	Templates, Files         []*common.File
	Dependencies             []packedChart
}

func packChart(c *chart.Chart) (packedChart, error) {
	metadata, metadataErr := json.Marshal(c.Metadata)
	values, valuesErr := json.Marshal(c.Values)
	packed := packedChart{Metadata: metadata, Values: values, Schema: c.Schema, Templates: c.Templates, Files: c.Files}
	for _, dependency := range c.Dependencies() {
		inner, err := packChart(dependency)
		if err != nil {
			return packed, err
		}
		packed.Dependencies = append(packed.Dependencies, inner)
	}
	return packed, errors.Join(metadataErr, valuesErr)
}

func (p packedChart) unpack() (*chart.Chart, error) {
	c := &chart.Chart{Schema: p.Schema, Templates: p.Templates, Files: p.Files}
	for _, file := range c.Templates {
		// The two tests agree on all of Helm's values, but only the second takes a largeFloat for a float64.
		file.Data = bytes.ReplaceAll(file.Data, []byte(`typeIs "float64"`), []byte(`kindIs "float64"`))
	}
	for _, dependency := range p.Dependencies {
		inner, err := dependency.unpack()
		if err != nil {
			return nil, err
		}
		c.AddDependency(inner)
	}
	return c, errors.Join(json.Unmarshal(p.Metadata, &c.Metadata), json.Unmarshal(p.Values, &c.Values))
}

func (j *templatesJob) run(ask worker.Ask) (result, error) {
	cluster := &lookupClient{ask: ask, answers: map[query][]byte{}}
	var firstErr error
	for _, convert := range largeNumberTypes() {
		converted := false
		random := &generators{offers: j.Offers, vary: j.Vary}
		printed, err := j.execute(cluster, random, func(n int64) any {
			converted = true
			return convert(n)
		})
		if err == nil {
			// Decoded here first, so that text which takes too much memory to read never reaches the parent.
			_, err = (&Rendering{Helm: helmMajor, Templates: manifestsIn(printed)}).objects(context.Background(), "", "")
			return result{Printed: printed, Generated: random.returned}, err
		}
		if firstErr = cmp.Or(firstErr, err); !converted {
			break
		}
	}
	return result{}, errors.New(explain(strings.TrimSpace(firstErr.Error())))
}

func (j *templatesJob) execute(cluster *lookupClient, random *generators, convert func(int64) any) (map[string]string, error) {
	loaded, err := j.Chart.unpack()
	if err != nil {
		return nil, err
	}
	var given map[string]any
	if err := utiljson.Unmarshal(j.Values, &given); err != nil {
		return nil, err
	}
	helmNumbers(given)
	values, err := commonutil.ToRenderValues(loaded, given, j.Release, j.Capabilities)
	if err != nil {
		return nil, err
	}
	// This follows the check against the schema, which knows only JSON's own types.
	convertIntegers(values["Values"], convert)
	funcs := random.funcs()
	funcs["lookup"], funcs["now"] = cluster.lookup, j.Now.Local
	if j.FixedHashes {
		for name, length := range map[string]int{"adler32sum": 10, "sha1sum": 40, "sha256sum": 64, "sha512sum": 128} {
			funcs[name] = func(string) string { return strings.Repeat("a", length) }
		}
	}
	return engine.Engine{CustomTemplateFuncs: funcs}.RenderWithContext(context.Background(), loaded, values)
}

// manifestsIn leaves out the notes, and the templates that printed nothing.
func manifestsIn(printed map[string]string) map[string]string {
	manifests := maps.Clone(printed)
	maps.DeleteFunc(manifests, func(name, text string) bool {
		return strings.HasSuffix(name, "NOTES.txt") || strings.TrimSpace(text) == ""
	})
	return manifests
}

// explain shortens Helm's error, and adds advice where Helm gives none.
func explain(message string) string {
	// Helm puts each call on lines of its own, unless a function returned the error.
	message = shorten(shorten(message, ": template: "), "\n    error calling include:\n")
	switch {
	case strings.Contains(message, "nested reference name"):
		return message + "; a template includes itself without end"
	case strings.Contains(message, "external schema $ref resolution is not supported"):
		return message + "; values.schema.json cannot refer to another file or a URL, so copy what it needs under its $defs"
	default:
		return message
	}
}

// shorten keeps the first and last calls of a long chain, such as that of a recursive include. It cuts only
// between calls, since a secret that is cut in two would not be masked.
func shorten(message, separator string) string {
	const keptAtEachEnd = 2
	calls := strings.Split(message, separator)
	omitted := len(calls) - 2*keptAtEachEnd
	if omitted <= keptAtEachEnd {
		return message
	}
	kept := slices.Replace(calls, keptAtEachEnd, keptAtEachEnd+omitted, fmt.Sprintf("(%d more calls)", omitted))
	return strings.Join(kept, separator)
}
