package transform

import (
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/kdeploy/kdeploy/internal/fault"
	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/internal/object/fieldpath"
)

// images replaces the start of image references.
type images struct {
	rewrite  map[string]string
	prefixes []string
}

func newImages(rewrite map[string]string) (transformer, error) {
	if len(rewrite) == 0 {
		return nil, errors.New("rewrite is empty; write rewrite: {docker.io: mirror.example.com}")
	}
	prefixes := slices.Sorted(maps.Keys(rewrite))
	for _, prefix := range prefixes {
		for _, side := range []string{prefix, rewrite[prefix]} {
			if strings.Trim(side, "/") == "" || strings.Contains(side, "://") || strings.ContainsAny(side, "* ") {
				return nil, fmt.Errorf("rewrite: %q is not the start of an image name; write one such as quay.io/argoproj, with no scheme or wildcard", side)
			}
		}
	}
	return images{rewrite: rewrite, prefixes: prefixes}, nil
}

func (t images) apply(_ *applyState, o *object.Object) error {
	if o.ID().IsCRD() {
		return nil
	}
	return t.walk(o, o.Object, nil)
}

// walk visits every field, because a custom resource can have a pod template anywhere.
func (t images) walk(o *object.Object, value any, at fieldpath.Path) error {
	var errs []error
	switch value := value.(type) {
	case []any:
		for i, item := range value {
			errs = append(errs, t.walk(o, item, at.Item(item, i)))
		}
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			if image, isText := value[key].(string); !isText {
				errs = append(errs, t.walk(o, value[key], at.Key(key)))
			} else if holdsImage(at, key) {
				errs = append(errs, t.edit(o, value, at.Key(key), image))
			}
		}
	}
	return fault.Join(errs...)
}

// holdsImage reports whether the key is a container's or a volume's image.
func holdsImage(at fieldpath.Path, key string) bool {
	n := len(at)
	switch {
	case key == "image" && n >= 2 && at[n-1].Kind != fieldpath.Field:
		return slices.Contains([]string{"containers", "initContainers", "ephemeralContainers"}, at[n-2].Key)
	case key == "reference" && n >= 3:
		return at[n-3].Key == "volumes" && at[n-1].Key == "image"
	default:
		return false
	}
}

func (t images) edit(o *object.Object, parent map[string]any, at fieldpath.Path, image string) error {
	prefix, rest := t.longestPrefix(image)
	if prefix == "" {
		return nil
	}
	start := strings.TrimSuffix(t.rewrite[prefix], "/")
	if rest != "" && !canAppend(start, rest) {
		return fmt.Errorf("%s: %q would become %q; remove the tag from the new prefix, or give the whole image as the old one", at, image, start+rest)
	}
	if start+rest != image {
		parent[at[len(at)-1].Key] = start + rest
		mark(&o.Edited, "images", at)
	}
	return nil
}

// canAppend reports whether start+rest is a valid image reference.
func canAppend(start, rest string) bool {
	hasTag := strings.Contains(path.Base(start), ":")
	switch rest[0] {
	case '/': // A colon before the first slash starts a port.
		return !hasTag || !strings.Contains(start, "/")
	case '@':
		return !strings.Contains(start, "@")
	default:
		return !hasTag
	}
}

// longestPrefix returns the longest configured prefix that matches the image, and what follows it.
func (t images) longestPrefix(image string) (best, bestRest string) {
	for _, prefix := range t.prefixes {
		if rest, ok := cutImagePrefix(image, prefix); ok && (best == "" || len(rest) < len(bestRest)) {
			best, bestRest = prefix, rest
		}
	}
	return best, bestRest
}

// cutImagePrefix tries every spelling of a Docker Hub image.
func cutImagePrefix(image, prefix string) (rest string, ok bool) {
	name, onHub := dockerHubName(image)
	if !onHub {
		return cutAtBoundary(image, prefix)
	}
	short, official := strings.CutPrefix(name, "library/")
	for _, host := range []string{"", "docker.io/", "index.docker.io/", "registry-1.docker.io/"} {
		if rest, ok := cutAtBoundary(host+name, prefix); ok {
			return rest, true
		}
		if rest, ok := cutAtBoundary(host+short, prefix); ok && official {
			return rest, true
		}
	}
	return "", false
}

// dockerHubName turns nginx:1 and docker.io/nginx:1 into library/nginx:1.
func dockerHubName(image string) (name string, onHub bool) {
	host, name, hasSlash := strings.Cut(image, "/")
	switch {
	case image == "":
		return "", false
	case host == "docker.io" || host == "index.docker.io" || host == "registry-1.docker.io":
	case hasSlash && (strings.ContainsAny(host, ".:") || host == "localhost"):
		return "", false
	default:
		name = image
	}
	if !strings.Contains(name, "/") {
		name = "library/" + name
	}
	return name, true
}

// cutAtBoundary cuts the prefix only where a part of the name ends: quay.io/argo does not
// match quay.io/argoproj/cd, and example.com does not match example.com:5000/app.
func cutAtBoundary(image, prefix string) (rest string, ok bool) {
	prefix, isFolder := strings.CutSuffix(prefix, "/")
	rest, ok = strings.CutPrefix(image, prefix)
	if isFolder || strings.Contains(rest, "/") {
		return rest, ok && strings.HasPrefix(rest, "/")
	}
	return rest, ok && (rest == "" || rest[0] == ':' || rest[0] == '@')
}
