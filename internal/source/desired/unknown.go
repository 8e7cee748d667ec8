package desired

import (
	"slices"

	"github.com/kdeploy/kdeploy/internal/validate"
)

// leftToServer reports whether a problem is a field that the cluster may know, because it is newer than kdeploy.
// The plan then asks it. A hook gets no dry run, and the server drops what it does not know, so there it is a warning.
func (b *builder) leftToServer(problem validate.Problem) bool {
	if !problem.UnknownField || b.live == nil || !validate.IsNewerAPI(b.live.Client.Version.GitVersion) {
		return false
	}
	problem.Object.HasUnknownFields = true
	if source := b.Source(problem.Source); slices.Contains(hookObjects(source), problem.Object) {
		b.warn(source, problem.Err.Error())
	}
	return true
}
