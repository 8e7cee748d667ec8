package render

import (
	"context"
	"fmt"
	"slices"

	release "helm.sh/helm/v4/pkg/release/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kdeploy/kdeploy/internal/fields"
	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/internal/object/fieldpath"
	"github.com/kdeploy/kdeploy/internal/source/manifest"
)

// The transforms run on what an adoption returns. Helm's manifest may already have their changes, from a handover
// or from the post-renderer that they replace. So an object that would be changed twice is taken from the chart instead.

// helmDocument is one document of a release's manifest or hooks.
type helmDocument struct {
	template string
	// text is empty if the objects are not as Helm has stored them.
	text string
	// objects leave out the tests.
	objects []*object.Object
}

// beforeTransforms returns the documents of a release that has the same chart and values.
// After a handover all their objects are the chart's, since that record has the result of the transforms of that time.
func (r *renderer) beforeTransforms(ctx context.Context, deployed *release.Release, isHandedOver bool) ([]helmDocument, error) {
	var documents []helmDocument
	mayChangeTwice := map[*object.Object]bool{}
	for template, text := range documentsOf(deployed) {
		objects, err := manifest.DecodeTemplate(ctx, template, text, hookPreparer(r.releaseName(), isDeployed))
		if err != nil {
			return nil, fmt.Errorf("the manifest that Helm has stored: %w", err)
		}
		documents = append(documents, helmDocument{template, text, objects})
		for _, o := range objects {
			if isHandedOver || r.env.ChangesEveryTime != nil && r.env.ChangesEveryTime(o) {
				mayChangeTwice[o] = true
			}
		}
	}
	if len(mayChangeTwice) == 0 {
		return documents, nil
	}
	replay, err := r.Replay(ctx, r.env, deployed)
	if err != nil {
		return nil, err
	}
	if isHandedOver {
		documents = slices.DeleteFunc(documents, func(document helmDocument) bool { return len(document.objects) > 0 })
		for _, printed := range replay.Printed {
			o := withGeneratedOf(printed, r.twinOf(printed, replay.InHelm))
			documents = append(documents, helmDocument{template: printed.Origin, objects: []*object.Object{o}})
		}
		return documents, nil
	}
	for i, document := range documents {
		for j, o := range document.objects {
			if printed := r.twinOf(o, replay.Printed); printed != nil && mayChangeTwice[o] {
				documents[i].text, document.objects[j] = "", withGeneratedOf(printed, o)
			}
		}
	}
	return documents, nil
}

// withGeneratedOf gives a replayed object Helm's texts in the fields that no rendering repeats, such as one with the time. InHelm may be nil.
func withGeneratedOf(printed, inHelm *object.Object) *object.Object {
	if inHelm == nil {
		return printed
	}
	result := printed.Object
	for _, path := range printed.Generated {
		result = fields.Rewrite(result, inHelm.Object, path, presentText)
	}
	return &object.Object{Unstructured: &unstructured.Unstructured{Object: result}}
}

// presentText replaces a field only by a text. A map or a list may have the server's defaults, or a transform's changes.
func presentText(_ fieldpath.Path, own, present any) any {
	if text, isText := present.(string); isText && own != nil {
		return text
	}
	return own
}
