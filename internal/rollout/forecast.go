package rollout

import (
	"slices"
	"sync"
)

// forecast knows which sources the run is about to change, and so whose outputs and lookups cannot be trusted yet.
// It is safe for concurrent use.
type forecast struct {
	mu sync.Mutex
	// needs includes the sources whose outputs are used.
	needs   map[string][]string
	changes map[string]bool
}

func newForecast() *forecast {
	return &forecast{needs: map[string][]string{}, changes: map[string]bool{}}
}

func (f *forecast) setNeeds(source string, needs []string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.needs[source] = slices.Compact(slices.Sorted(slices.Values(needs)))
}

func (f *forecast) needsOf(source string) []string {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.needs[source]
}

func (f *forecast) markChanging(source string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.changes[source] = true
}

// unsettled returns those of the sources that change, or that come after one that does.
func (f *forecast) unsettled(sources ...string) []string {
	return slices.DeleteFunc(slices.Clone(sources), func(source string) bool {
		return !f.reaches(source, func(name string) bool { return f.changes[name] })
	})
}

// reaches reports whether matches is true of the source, or of any that it needs however indirectly.
func (f *forecast) reaches(source string, matches func(string) bool) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	seen := map[string]bool{source: true}
	for queue := []string{source}; len(queue) > 0; queue = queue[1:] {
		if matches(queue[0]) {
			return true
		}
		for _, need := range f.needs[queue[0]] {
			if !seen[need] {
				seen[need], queue = true, append(queue, need)
			}
		}
	}
	return false
}

// depths gives the length of the longest chain of sources before each.
func (f *forecast) depths() map[string]int {
	f.mu.Lock()
	defer f.mu.Unlock()
	depths := map[string]int{}
	// The rounds are limited, since a config that is only destroyed has not been checked for cycles.
	for range len(f.needs) {
		for source, needs := range f.needs {
			for _, need := range needs {
				depths[source] = max(depths[source], depths[need]+1)
			}
		}
	}
	return depths
}
