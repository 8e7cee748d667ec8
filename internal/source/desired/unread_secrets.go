package desired

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/kdeploy/kdeploy/internal/fault"
	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/internal/object/fieldpath"
	"github.com/kdeploy/kdeploy/internal/sandbox"
	"github.com/kdeploy/kdeploy/internal/secretstore"
	"github.com/kdeploy/kdeploy/internal/source/fetch"
)

// A source that is not deployed needs no secret. It is rendered with stand-ins for those that are not at hand,
// which shows what objects it has, and most mistakes. If a stand-in may be why it fails, it is left unrendered.

// secretNeed says which secrets the set requires for a source.
func (b *builder) secretNeed(source *Source) secretstore.Need {
	if !source.Selected || source.HandedOver != nil {
		return secretstore.None
	}
	return b.opts.Secrets
}

// LacksSecrets reports whether stand-ins have taken the place of some of the source's secrets.
func (s *Source) LacksSecrets() bool { return len(s.unreadSecrets) > 0 }

// UnreadSecrets says which those are, and why.
func (s *Source) UnreadSecrets() string {
	var reasons []string
	for _, err := range s.unreadSecrets {
		reasons = append(reasons, err.Error())
	}
	return strings.Join(reasons, "; ")
}

// mayFailForSecrets reports whether a stand-in may have caused an error. It gives the benefit of the doubt,
// unless the operation is there to find the source's mistakes: one without a cluster, for a source that is selected.
func (b *builder) mayFailForSecrets(s *Source, err error) bool {
	if !s.LacksSecrets() || s.Waiting || errors.Is(err, errDeclaredTwice) {
		return false
	}
	_, isFetch := errors.AsType[*fetch.Error](err)
	message := strings.ToLower(err.Error())
	return !s.Selected || b.live != nil || isFetch || errors.Is(err, errAddressUnknown) || len(sandbox.StandInsIn(message)) > 0 || slices.ContainsFunc(s.keysWithStandIns(), func(key string) bool {
		return regexp.MustCompile(`\b` + regexp.QuoteMeta(strings.ToLower(key)) + `\b`).MatchString(message)
	})
}

// keysWithStandIns returns the keys of a chart's values that hold one. A chart that refuses a value usually names its key.
func (s *Source) keysWithStandIns() (keys []string) {
	if s.chart == nil {
		return nil
	}
	fieldpath.Walk(s.chart.Values(), func(at fieldpath.Path, value any) bool {
		if text, _ := value.(string); len(sandbox.StandInsIn(text)) > 0 && at[len(at)-1].Key != "" {
			keys = append(keys, at[len(at)-1].Key)
		}
		return true
	})
	return keys
}

var errAddressUnknown = errors.New("its address has a secret in it")

// checkNamesKnown fails for a source in which an object's name comes from a stand-in, since the run could then prune the real object.
func (b *builder) checkNamesKnown(context.Context) error {
	hasStandIn := func(o *object.Object) bool { return len(sandbox.StandInsIn(o.ID().String())) > 0 }
	var errs []error
	for _, source := range b.work {
		if b.live == nil || !source.LacksSecrets() {
			continue
		}
		if i := slices.IndexFunc(source.Objects, hasStandIn); i >= 0 {
			errs = append(errs, fault.WithSource(source.Name, fmt.Errorf("the name of %s comes from a secret", source.Objects[i].ID())))
		}
	}
	return fault.Join(errs...)
}

// blockersForSecrets returns, by source, those of the errors joined in err that a stand-in may have caused.
func (b *builder) blockersForSecrets(err error) map[string]*Blocker {
	blockers := map[string]*Blocker{}
	for name, own := range fault.BySource(err) {
		if source := b.Source(name); source != nil && b.mayFailForSecrets(source, own) {
			blockers[name] = &Blocker{Err: own, LacksSecrets: true}
		}
	}
	return blockers
}

// withStandInHints adds to the errors that stand. A chart's template may refuse a stand-in without naming it.
func (b *builder) withStandInHints(err error) error {
	errs, bySource := []error{err}, fault.BySource(err)
	for _, source := range b.Sources {
		if bySource[source.Name] != nil && source.LacksSecrets() && source.chart != nil {
			errs = append(errs, fault.WithSource(source.Name, fmt.Errorf("it was rendered with a stand-in, since %s; if that is the cause, check it with kdeploy render", source.UnreadSecrets())))
		}
	}
	if len(errs) == 1 {
		return err
	}
	return fault.Join(errs...)
}
