package ui

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/kdeploy/kdeploy/stacks/report"
)

// imageChange has an empty side for a container that is added or removed.
type imageChange struct{ old, new string }

// imagesIn finds the images that a field changes: the field itself, or those inside a container or a list that changes whole.
func imagesIn(field report.Field) (changes []imageChange) {
	if isSchemaField(field) {
		return nil
	}
	key := field.Path[strings.LastIndex(field.Path, ".")+1:]
	before, after := imagesUnder(key, field.Old), imagesUnder(key, field.New)
	gone := slices.DeleteFunc(slices.Clone(before), func(image string) bool { return slices.Contains(after, image) })
	added := slices.DeleteFunc(after, func(image string) bool { return slices.Contains(before, image) })
	if len(gone) == 1 && len(added) == 1 {
		return []imageChange{{gone[0], added[0]}}
	}
	for _, image := range added {
		change := imageChange{new: image}
		if i := slices.IndexFunc(gone, func(old string) bool { return repositoryOf(old) == repositoryOf(image) }); i >= 0 {
			change.old = gone[i]
			gone = slices.Delete(gone, i, i+1)
		}
		changes = append(changes, change)
	}
	for _, image := range gone {
		changes = append(changes, imageChange{old: image})
	}
	return changes
}

func imagesUnder(key string, value any) (images []string) {
	switch value := value.(type) {
	case string:
		if key == "image" || key == "imageName" {
			return []string{value}
		}
	case []any:
		for _, item := range value {
			images = append(images, imagesUnder("", item)...)
		}
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			images = append(images, imagesUnder(key, value[key])...)
		}
	}
	return images
}

func repositoryOf(image string) string {
	name, _, _ := strings.Cut(image, "@")
	if colon := strings.LastIndex(name, ":"); colon > strings.LastIndex(name, "/") {
		return name[:colon]
	}
	return name
}

// String names the repository once if it stays, and shortens digests.
func (c imageChange) String() string {
	short := func(image string) string {
		const digestLength = len("sha256:") + 12
		name, digest, hasDigest := strings.Cut(image, "@")
		if hasDigest {
			name += "@" + digest[:min(len(digest), digestLength)]
		}
		return cmp.Or(name, "(none)")
	}
	repository := repositoryOf(c.new)
	if repository != repositoryOf(c.old) {
		return short(c.old) + " => " + short(c.new)
	}
	version := func(image string) string {
		return cmp.Or(strings.TrimLeft(short(image)[len(repository):], ":@"), "latest")
	}
	return repository + " " + version(c.old) + " => " + version(c.new)
}
