// Package live reads the outputs of a Kubernetes source from the cluster.
package live

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/kdeploy/kdeploy/config"
	"github.com/kdeploy/kdeploy/internal/kube"
	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/internal/object/fieldpath"
	"github.com/kdeploy/kdeploy/internal/output"
)

// missingError says what an output still lacks.
type missingError struct{ error }

func (e missingError) Unwrap() error { return e.error }

// Reader reads a source's outputs.
type Reader struct {
	Client *kube.Client
	Source config.Source
	// SecretPaths returns the fields in which an object's manifest has had a secret.
	SecretPaths func(object.ID) []string
}

// Read returns the outputs as they are now. Those without a value are pending.
func (r Reader) Read(ctx context.Context) (output.Values, error) {
	values := output.Values{}
	for _, name := range slices.Sorted(maps.Keys(r.Source.Outputs)) {
		value, err := r.read(ctx, name)
		if errors.As(err, &missingError{}) {
			value = output.Pending()
		} else if err != nil {
			return nil, err
		}
		values[name] = value
	}
	return values, nil
}

// Await returns the outputs once each has a value. At ctx's deadline it says what is missing.
func (r Reader) Await(ctx context.Context, waiting func(error)) (output.Values, error) {
	values := output.Values{}
	for _, name := range slices.Sorted(maps.Keys(r.Source.Outputs)) {
		err := kube.Retry(ctx, waiting, func() (again bool, err error) {
			values[name], err = r.read(ctx, name)
			if kube.IsUnknownKind(err) {
				_, _ = r.Client.Refresh(ctx) // the next try reports what is still missing
			}
			return errors.As(err, &missingError{}), err
		})
		if err != nil {
			return nil, err
		}
	}
	return values, nil
}

func (r Reader) read(ctx context.Context, name string) (any, error) {
	client, wanted := r.Client, r.Source.Outputs[name]
	kind, err := findKind(client.Catalog().Kinds(), wanted)
	id := object.ID{Group: kind.Group, Kind: kind.Kind, Name: wanted.Name}
	if served, _ := client.Catalog().Kind(kind.GroupKind()); served.Namespaced {
		id.Namespace = cmp.Or(wanted.Namespace, r.Source.Namespace, "default")
	}
	var u *unstructured.Unstructured
	if err == nil {
		u, err = client.Get(ctx, id, kind.Version, kube.FullObject)
	}
	switch {
	case kube.IsUnknownKind(err) || kube.IsWebhookDown(err):
		return nil, missingError{fmt.Errorf("output %s: %w", name, err)}
	case err != nil:
		return nil, fmt.Errorf("output %s: %w", name, err)
	case u == nil:
		return nil, missingError{fmt.Errorf("output %s: %s does not exist", name, id)}
	}
	if value := valueAt(u, fieldpath.MustParse(wanted.Path), r.SecretPaths(id)); value != nil { // the config has checked the path
		return value, nil
	}
	return nil, missingError{fmt.Errorf("output %s: %s has no %s", name, id, wanted.Path)}
}

// valueAt returns a field as an output, marked if it is secret. It returns nil if the field has no value yet.
func valueAt(u *unstructured.Unstructured, path fieldpath.Path, secretPaths []string) any {
	isSecret := object.IDOf(u).IsSecret()
	if isSecret {
		decodeData(u)
	}
	value, _ := path.First(u.Object)
	overlaps := func(text string) bool {
		secret, err := fieldpath.Parse(text)
		return err != nil || secret.MayOverlap(path)
	}
	switch {
	case value == nil || value == "":
		return nil
	case isSecret && !isPublicMetadata(path), slices.ContainsFunc(secretPaths, overlaps):
		return output.Secret{Value: value}
	default:
		return value
	}
}

// isPublicMetadata leaves out annotations, where kubectl keeps a copy of a Secret's data.
func isPublicMetadata(path fieldpath.Path) bool {
	return path[0].Key == "metadata" && !path.MayOverlap(fieldpath.MustParse("metadata.annotations"))
}

func decodeData(secret *unstructured.Unstructured) {
	data, _ := secret.Object["data"].(map[string]any)
	for key, value := range data {
		text, _ := value.(string)
		decoded, _ := base64.StdEncoding.DecodeString(text) // the server stores nothing else
		data[key] = string(decoded)
	}
}

// findKind prefers a built-in kind to a custom one of the same name.
func findKind(kinds map[schema.GroupKind]kube.Kind, wanted config.Output) (schema.GroupVersionKind, error) {
	kind := schema.FromAPIVersionAndKind(wanted.APIVersion, wanted.Kind)
	if wanted.APIVersion != "" {
		return kind, nil
	}
	var groups []string
	for served := range kinds {
		if served.Kind == wanted.Kind {
			groups = append(groups, served.Group)
		}
	}
	slices.Sort(groups)
	switch builtIn := slices.IndexFunc(groups, scheme.Scheme.IsGroupRegistered); {
	case len(groups) == 0:
		return kind, kube.UnknownKindError{GroupVersionKind: kind}
	case builtIn < 0 && len(groups) > 1:
		return kind, fmt.Errorf("%s is a kind of %s; give the output an apiVersion", wanted.Kind, strings.Join(groups, " and "))
	default:
		kind.Group = groups[max(builtIn, 0)]
		return kind, nil
	}
}
