package manifest

import (
	"context"
	"fmt"
)

// Values returns the documents of a Helm values file. As in Helm, the last of two equal keys
// wins; duplicate then describes the first such pair.
func Values(ctx context.Context, origin string, data []byte) (layers []map[string]any, duplicate string, err error) {
	docs, strictErr := read(ctx, origin, data)
	if strictErr != nil {
		text, err := Text(origin, data)
		if err == nil {
			docs, err = parseAll(ctx, origin, split(text), true)
		}
		if err != nil {
			return nil, "", err
		}
		duplicate = strictErr.Error()
	}
	for _, doc := range docs {
		if layer, ok := doc.value.(map[string]any); ok {
			layers = append(layers, layer)
		} else if doc.value != nil {
			return nil, "", fmt.Errorf("%s: a values file must be a map of keys and values", formatOrigin(origin, doc.start()))
		}
	}
	return layers, duplicate, nil
}
