package render

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"path/filepath"
	"runtime/debug"
	"slices"

	"github.com/kdeploy/kdeploy/config"
	"github.com/kdeploy/kdeploy/internal/source/render/worker"
)

// buildOrReuse takes an unchanged kustomization's resources from the cache, which spares the start of the worker.
func (e Env) buildOrReuse(ctx context.Context, src config.Source, j *kustomizeJob, answer worker.Answer) ([][]byte, error) {
	// JSON has no line break of its own.
	separator := []byte("\n")
	location, inputs := e.abs(src.Kustomize), j.digest()
	if e.Fetcher != nil {
		if cached, err := e.Fetcher.CachedBuild(location, inputs); err == nil {
			return bytes.Split(cached, separator), nil
		}
	}
	built, err := e.run(ctx, e.budget(src), job{Kustomize: j}, answer)
	if e.Fetcher != nil && !e.Temporary && !j.holdsSecrets && built.Cacheable && len(built.Resources) > 0 {
		_ = e.Fetcher.CacheBuild(location, inputs, bytes.Join(built.Resources, separator)) // without it the next run builds again
	}
	return built.Resources, err
}

// digest covers the job, and the versions of the code that runs it.
func (j *kustomizeJob) digest() [sha256.Size]byte {
	hash := sha256.New()
	versions, _ := debug.ReadBuildInfo()
	hash.Write(fmt.Appendln(nil, versions, j.Substitute))
	for _, path := range slices.Sorted(maps.Keys(j.Files)) {
		name, _ := filepath.Rel(j.Dir, path) // both are absolute
		hash.Write(fmt.Appendf(nil, "%q %d\n", name, len(j.Files[path])))
		hash.Write(j.Files[path])
		for _, objects := range j.Charts[path] {
			hash.Write(fmt.Appendln(nil, len(objects)))
			hash.Write(objects)
		}
	}
	return [sha256.Size]byte(hash.Sum(nil))
}

// usesPlugins reports whether a kustomization may configure a built-in plugin, which can download files itself.
func usesPlugins(kustomization []byte) bool {
	return slices.ContainsFunc([]string{"generators", "transformers", "validators"}, func(field string) bool {
		return bytes.Contains(bytes.ToLower(kustomization), []byte(field))
	})
}
