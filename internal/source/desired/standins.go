package desired

import (
	"fmt"

	"github.com/kdeploy/kdeploy/internal/sandbox"
)

// standInsOf returns a sandbox's stand-ins in a source that has been loaded, as far as that went. A login is no part of what it renders.
func (p *shortSecretProbe) standInsOf(source *Source) []string {
	settings := source.Config
	texts := []any{settings.Files, settings.Kustomize, settings.Chart, settings.Repo, settings.Version, settings.Release, settings.ValuesFiles, settingsOf(p.config), source.Secrets}
	if source.chart != nil {
		texts = append(texts, source.chart.Secrets())
	}
	for standIn := range p.standIns.Range {
		texts = append(texts, standIn)
	}
	return sandbox.StandInsIn(fmt.Sprintln(texts...))
}
