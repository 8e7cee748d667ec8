package outdated

import (
	"context"
	"slices"

	"github.com/kdeploy/kdeploy/config"
)

// otherEnvironments has nil for an environment that cannot be read.
func otherEnvironments(ctx context.Context, cfg *config.Config) map[string]*config.Config {
	others := map[string]*config.Config{}
	for _, name := range cfg.Environments {
		if name != cfg.Environment {
			others[name], _ = cfg.SourcesOfEnvironment(ctx, name)
		}
	}
	return others
}

// movedWith names the environments that an update of the chart moves too. They share the text of an exact version, or
// the pin of a range in cluster.lock. One that cannot be read is named, since it may.
func movedWith(cfg *config.Config, c *Chart, others map[string]*config.Config) (names []string) {
	for _, name := range cfg.Environments {
		other, isOther := others[name]
		shares := func(s config.Source) bool {
			if c.isExact {
				return placeOf(other, s.Name) == placeOf(cfg, c.Source)
			}
			return s.Repo == c.source.Repo && s.Chart == c.source.Chart && s.Version == c.Version
		}
		if isOther && (other == nil || slices.ContainsFunc(other.Sources, shares)) {
			names = append(names, name)
		}
	}
	return names
}
