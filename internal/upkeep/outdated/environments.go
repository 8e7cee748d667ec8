package outdated

import (
	"context"
	"slices"

	"github.com/kdeploy/kdeploy/config"
)

// otherEnvironments returns those that are not among the configs. It has nil for one that cannot be read.
func otherEnvironments(ctx context.Context, configs []*config.Config) map[string]*config.Config {
	others := map[string]*config.Config{}
	for _, name := range configs[0].Environments {
		if !slices.ContainsFunc(configs, func(cfg *config.Config) bool { return cfg.Environment == name }) {
			others[name], _ = configs[0].SourcesOfEnvironment(ctx, name)
		}
	}
	return others
}

// movedWith names the environments that an update of the chart moves too. They share the text of an exact version, or
// the pin of a range in cluster.lock. One that cannot be read is named, since it may.
func movedWith(c *Chart, others map[string]*config.Config) (names []string) {
	for _, name := range c.Config.Environments {
		other, isOther := others[name]
		shares := func(s config.Source) bool {
			if c.isExact {
				return placeOf(other, s.Name) == c.place()
			}
			return s.Repo == c.source.Repo && s.Chart == c.source.Chart && s.Version == c.Version
		}
		if isOther && (other == nil || slices.ContainsFunc(other.Sources, shares)) {
			names = append(names, name)
		}
	}
	return names
}
