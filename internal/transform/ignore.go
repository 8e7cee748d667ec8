package transform

import (
	"errors"
	"fmt"

	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/internal/object/fieldpath"
)

// ignore marks the fields that the user names as ignored.
type ignore struct{ paths []fieldpath.Path }

func newIgnore(texts []string) (transformer, error) {
	if len(texts) == 0 {
		return nil, errors.New("paths is empty; list the fields to ignore, such as spec.replicas")
	}
	var t ignore
	for _, text := range texts {
		path, err := fieldpath.Parse(text)
		if err != nil {
			return nil, err
		}
		for _, identity := range []string{"apiVersion", "kind", "metadata.name", "metadata.namespace"} {
			if path.Covers(fieldpath.MustParse(identity)) {
				return nil, fmt.Errorf("field path %#q covers %s, which identifies the object; name the fields to ignore one by one", text, identity)
			}
		}
		t.paths = append(t.paths, path)
	}
	return t, nil
}

func (t ignore) apply(_ *applyState, o *object.Object) error {
	mark(&o.Ignored, "ignore", t.paths...)
	return nil
}
