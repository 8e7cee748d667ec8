package plan

import (
	"maps"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/internal/redact"
)

// Body is a new object's manifest for a report: masked, and without a CRD's schemas, which can be megabytes.
func Body(manifest *unstructured.Unstructured, mask *redact.Mask) map[string]any {
	id, fields := object.IDOf(manifest), maps.Clone(manifest.Object)
	for _, key := range []string{"data", "stringData"} {
		if id.IsSecret() && fields[key] != nil {
			fields[key] = hide(fields[key])
		}
	}
	if spec, isMap := fields["spec"].(map[string]any); isMap && id.IsCRD() {
		fields["spec"] = withoutSchemas(spec)
	}
	body, _ := mask.Value(fields).(map[string]any)
	return body
}

func withoutSchemas(crdSpec map[string]any) map[string]any {
	versions, _ := crdSpec["versions"].([]any)
	bare := make([]any, len(versions))
	for i, item := range versions {
		version, _ := item.(map[string]any)
		version = maps.Clone(version)
		delete(version, "schema")
		bare[i] = version
	}
	crdSpec = maps.Clone(crdSpec)
	crdSpec["versions"] = bare
	return crdSpec
}
