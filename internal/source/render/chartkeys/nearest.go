package chartkeys

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/kdeploy/kdeploy/internal/text/spell"
)

// nearest returns the known key that an unknown one was probably meant to be, or nil.
func (t *tree) nearest(path Path) Path {
	parent, key := path[:len(path)-1], path[len(path)-1]
	siblings := slices.Sorted(maps.Keys(t.find(parent).children))
	if meant := spell.Closest(key, siblings); meant != "" {
		return parent.with(meant)
	}
	// Splitting finds image.tag written as one key.
	if moved := t.atOtherLevel(parent.with(strings.Split(key, ".")...)); moved != nil {
		return moved
	}
	// A longer or shorter name, such as replicaCount for replicas.
	const leastShared = 5
	var best Path
	longest := leastShared - 1
	for _, sibling := range siblings {
		if shared := sharedStart([]byte(strings.ToLower(key)), []byte(strings.ToLower(sibling))); shared > longest && 2*shared > len(key) {
			best, longest = parent.with(sibling), shared
		}
	}
	return best
}

// atOtherLevel returns the key of that name whose path differs least.
func (t *tree) atOtherLevel(path Path) Path {
	namesakes := slices.DeleteFunc(t.paths(nil), func(other Path) bool { return !strings.EqualFold(other[len(other)-1], path[len(path)-1]) })
	if len(namesakes) == 0 {
		return nil
	}
	distance := func(other Path) int {
		lacking := slices.DeleteFunc(slices.Clone(path), func(key string) bool { return slices.Contains(other, key) })
		return len(other) - len(path) + 2*len(lacking)
	}
	return slices.MinFunc(namesakes, func(a, b Path) int {
		return cmp.Or(distance(a)-distance(b), sharedStart(b, path)-sharedStart(a, path))
	})
}

func sharedStart[T comparable](a, b []T) (length int) {
	for length < min(len(a), len(b)) && a[length] == b[length] {
		length++
	}
	return length
}
