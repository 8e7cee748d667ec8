package render

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/kdeploy/kdeploy/internal/sandbox"
	"github.com/kdeploy/kdeploy/internal/source/manifest"
)

// withoutDecrypting is decrypt for a sandbox. Each encrypted string gets a stand-in, which changes with it.
func withoutDecrypting(ctx context.Context, name, text string) (string, []string, error) {
	docs, err := manifest.Documents(ctx, name, []byte(text))
	if err != nil || !slices.ContainsFunc(docs, hasSOPSMetadata) {
		return text, nil, err
	}
	var plain strings.Builder
	for _, doc := range slices.DeleteFunc(docs, onlyMetadata) {
		fields, _ := doc.(map[string]any)
		delete(fields, "sops")
		metadata, _ := fields["metadata"].(map[string]any)
		if strings.Contains(fmt.Sprint(fields["apiVersion"], fields["kind"], metadata["name"], metadata["namespace"]), sopsPrefix) {
			return "", nil, fmt.Errorf("%s: %w", name, sandbox.Denied("an object's kind or name needs a SOPS key"))
		}
		data, err := json.Marshal(withSOPSStandIns(doc))
		if err != nil {
			return "", nil, fmt.Errorf("%s: %w", name, err)
		}
		fmt.Fprintf(&plain, "---\n%s\n", data)
	}
	// A number or a boolean can decide which objects there are.
	if strings.Contains(plain.String(), sopsPrefix) {
		return "", nil, fmt.Errorf("%s: %w", name, sandbox.Denied("a value that is no string needs a SOPS key"))
	}
	return plain.String(), sandbox.StandInsIn(plain.String()), nil
}

// withSOPSStandIns edits a document in place. It leaves encrypted values of other types than string as they are.
func withSOPSStandIns(value any) any {
	switch value := value.(type) {
	case map[string]any:
		for key, child := range value {
			value[key] = withSOPSStandIns(child)
		}
	case []any:
		value = slices.DeleteFunc(value, func(item any) bool { return isEncrypted(item, "comment") })
		for i, item := range value {
			value[i] = withSOPSStandIns(item)
		}
		return value
	case string:
		if isEncrypted(value, "str") {
			return sandbox.SecretStandIn(value)
		}
	}
	return value
}
