package desired

import (
	"encoding/json"
	"fmt"

	"github.com/kdeploy/kdeploy/internal/sandbox"
)

// standInsOf returns a sandbox's stand-ins in a source that has been loaded, as far as that went. A login is no part of what it renders.
func (p *shortSecretProbe) standInsOf(source *Source) []string {
	settings := source.Config
	texts := []any{settings.Files, settings.Kustomize, settings.Chart, settings.Repo, settings.Version, settings.Release, settings.ValuesFiles, source.Secrets}
	inObjects, _ := json.Marshal([]any{settings.Namespace, settings.Values, settings.Transforms, source.transforms}) // what has no JSON fails when it is loaded
	texts = append(texts, string(inObjects))
	if source.chart != nil {
		texts = append(texts, source.chart.Secrets())
	}
	for standIn := range p.standIns.Range {
		texts = append(texts, standIn)
	}
	return sandbox.StandInsIn(fmt.Sprintln(texts...))
}
