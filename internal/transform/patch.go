package transform

import (
	"errors"
	"fmt"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/internal/object/fieldpath"
)

// patch holds either a merge patch or RFC 6902 operations.
type patch struct {
	merge      []byte
	operations jsonpatch.Patch
}

func newPatch(merge map[string]any, operations []map[string]any) (transformer, error) {
	if (len(merge) == 0) == (len(operations) == 0) {
		return nil, errors.New("give it exactly one of merge and json")
	}
	if len(merge) > 0 {
		encoded, err := json.Marshal(merge)
		if err != nil {
			return nil, fmt.Errorf("merge: %w", err)
		}
		return patch{merge: encoded}, nil
	}
	var t patch
	for i, operation := range operations {
		encoded, err := json.Marshal([]any{operation})
		if err != nil {
			return nil, fmt.Errorf("json[%d]: %w", i, err)
		}
		// The library's message repeats the operation, whose value may be secret.
		decoded, err := jsonpatch.DecodePatch(encoded)
		if err != nil {
			return nil, fmt.Errorf("json[%d] needs a path and an op: add, replace or test with a value, move or copy with a from, or remove", i)
		}
		t.operations = append(t.operations, decoded...)
	}
	return t, nil
}

func (t patch) apply(_ *applyState, o *object.Object) error {
	document, err := json.Marshal(o.Object)
	if err != nil {
		return err
	}
	if t.merge != nil {
		document, err = t.applyMerge(o, document)
	} else {
		document, err = t.applyOperations(document)
	}
	if err != nil {
		return err
	}
	var patched unstructured.Unstructured
	err = json.Unmarshal(document, &patched.Object)
	lostName := (patched.GetName() == "" && o.GetName() != "") || (patched.GetNamespace() == "" && o.GetNamespace() != "")
	if err != nil || patched.GetAPIVersion() == "" || patched.GetKind() == "" || lostName {
		return errors.New("it leaves the object without its apiVersion, kind, namespace or name; to drop an object, use exclude")
	}
	for _, change := range fieldpath.Diff(o.Object, patched.Object) {
		mark(&o.Edited, "patch", change.Path)
	}
	o.Object = patched.Object
	return nil
}

func (t patch) applyMerge(o *object.Object, document []byte) (patched []byte, err error) {
	builtIn, err := scheme.Scheme.New(o.GroupVersionKind())
	// Helm registers the CRD kind in client-go's global scheme. CRDs must get a JSON merge
	// patch whether or not it has done so.
	if err != nil || o.ID().IsCRD() {
		return jsonpatch.MergePatch(document, t.merge)
	}
	// Strategic merge panics on a null list item, and on a merge key that is a
	// map. Its errors quote parts of the object.
	defer func() {
		if recover() != nil || (err != nil && o.ID().IsSecret()) {
			err = errors.New("merge does not fit the object; look in both for a wrong type or an empty list item")
		}
	}()
	if patched, err = strategicpatch.StrategicMergePatch(document, t.merge, builtIn); err != nil {
		return nil, fmt.Errorf("merge does not fit the object: %w", err)
	}
	return patched, nil
}

// applyOperations goes one by one, to name the operation that fails.
func (t patch) applyOperations(document []byte) (patched []byte, err error) {
	for i, operation := range t.operations {
		if document, err = (jsonpatch.Patch{operation}).Apply(document); err != nil {
			path, _ := operation.Path() // DecodePatch has checked it.
			return nil, fmt.Errorf("json[%d] (%s %s): %w; correct the path, or narrow the match", i, operation.Kind(), path, err)
		}
	}
	return document, nil
}
