package saved

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/kdeploy/kdeploy/internal/fault"
	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/internal/object/fieldpath"
	"github.com/kdeploy/kdeploy/stacks/report"
)

// CheckTarget fails if the plan is for something else.
func (p *Plan) CheckTarget(now Target) error {
	switch {
	case p.Deployment != now.Deployment:
		return fmt.Errorf("it is for the deployment %q, and this is %q", p.Deployment, now.Deployment)
	case p.Environment != now.Environment:
		return fmt.Errorf("it is for the environment %q, and this is %q", p.Environment, now.Environment)
	case p.RollbackTo != now.RollbackTo && p.RollbackTo == 0:
		return errors.New("it is for kdeploy up")
	case p.RollbackTo != now.RollbackTo:
		return fmt.Errorf("it is for kdeploy rollback %d", p.RollbackTo)
	case p.Server == "" || now.Server == "":
		return nil
	case p.Cluster != "" && now.Cluster != "" && p.Cluster != now.Cluster, (p.Cluster == "" || now.Cluster == "") && p.Server != now.Server:
		return fmt.Errorf("it is for the cluster that was at %s, and the one at %s is another", p.Server, now.Server)
	default:
		return nil
	}
}

// Deletes reports whether the plan deletes the object. One with a secret name is known by its UID.
func (p *Plan) Deletes(id object.ID, uid types.UID) bool {
	return slices.ContainsFunc(p.Changes, func(c Change) bool {
		return (c.ID == id || uid != "" && c.UID == uid) && c.Action == string(report.Delete)
	})
}

// Has reports whether the plan has that action for the item.
func (p *Plan) Has(item Item, d Digests) bool {
	if p.Key == "" {
		d.Keyed = nil
	}
	id := d.listedID(item)
	return slices.ContainsFunc(p.Changes, func(c Change) bool { return c.ID == id && c.Source == item.Source && c.Action == item.Action })
}

// CheckDeferred fails for each deletion, replacement or adoption in a deferred source, since nobody could review it.
func (p *Plan) CheckDeferred(items []Item) error {
	var errs []error
	for _, item := range items {
		if slices.Contains(p.Deferred, item.Source) && slices.Contains([]report.Action{report.Delete, report.Replace, report.Adopt}, report.Action(item.Action)) {
			errs = append(errs, fault.WithSource(item.Source, fmt.Errorf(
				"%s: a saved plan cannot %s it, since its source is deferred; first apply what the source waits for, with --only", item.ID, item.Action)))
		}
	}
	return fault.Join(errs...)
}

// Compare returns an error for each item that differs from the plan. It skips the sources for which ignores is true.
func (p *Plan) Compare(items []Item, d Digests, ignores func(source string) bool) error {
	if p.Key == "" {
		d.Keyed = nil
	} else if p.Key != d.key() {
		return errors.New("the deployment's state is not the one that the plan was made with")
	}
	type place struct {
		object.ID
		template string
		hook     bool
	}
	unmatched := map[place][]*Change{}
	for i, change := range p.Changes {
		at := place{change.ID, change.Template, change.Hook}
		unmatched[at] = append(unmatched[at], &p.Changes[i])
	}
	matched := map[*Change]bool{}
	var errs []error
	for _, item := range items {
		at := place{item.ID, "", item.Hook}
		if len(unmatched[at]) == 0 { // an earlier release has saved a secret name as it is
			at.ID = d.listedID(item)
		}
		if len(unmatched[at]) == 0 && item.changes() {
			at.Name, at.template = "", item.Origin
		}
		// Two Pulumi projects may have a resource of the same name, and a hook may run twice.
		i := slices.IndexFunc(unmatched[at], func(c *Change) bool { return c.Action == item.Action && c.Source == item.Source })
		if i < 0 && item.Group != report.PulumiResource && len(unmatched[at]) > 0 {
			i = 0
		}
		var planned *Change
		if i >= 0 {
			planned = unmatched[at][i]
			matched[planned], unmatched[at] = true, slices.Delete(unmatched[at], i, i+1)
		}
		if difference := d.difference(planned, item); difference != "" && !ignores(item.Source) {
			errs = append(errs, fault.WithSource(item.Source, fmt.Errorf("%s: %s", item.ID, difference)))
		}
	}
	for i, change := range p.Changes {
		if change.Name = cmp.Or(change.Name, "*"); !matched[&p.Changes[i]] && !ignores(change.Source) {
			errs = append(errs, fault.WithSource(change.Source, fmt.Errorf("%s: the plan has %s, and now there is nothing to do", change.ID, change.describe())))
		}
	}
	return fault.Join(errs...)
}

func (s Subject) describe() string {
	switch {
	case s.Hook:
		return "it as a " + s.Action + " hook"
	case s.changes():
		return "to " + s.Action + " it"
	default:
		return "to leave it as it is"
	}
}

// difference is empty if the item is as planned. Planned is nil where the plan has no change of it.
func (d Digests) difference(planned *Change, item Item) string {
	if planned == nil {
		if item.changes() {
			return "the plan has no change of it, and the run now has " + item.describe()
		}
		return ""
	}
	// An update that the server could not check may turn out to be none.
	estimated := !planned.Verified && planned.Action == string(report.Update) && item.Action == string(report.Same)
	// An earlier release planned to generate values anew that now stay.
	kept := len(planned.Unpinned) > 0 && planned.Action == string(report.Update) && item.Action == string(report.Same)
	if planned.Action != item.Action && !estimated && !kept {
		return fmt.Sprintf("the plan has %s, and the run now has %s", planned.describe(), item.describe())
	}
	var unpinned []fieldpath.Path
	for _, text := range planned.Unpinned {
		path, err := fieldpath.Parse(text)
		if err != nil {
			return fmt.Sprintf("the plan is damaged: %v", err)
		}
		unpinned = append(unpinned, path)
	}
	switch declared, live := d.digests(item, unpinned); {
	case declared != planned.Declared:
		return "the config gives it other content than it did for the plan"
	case planned.UID == "": // it did not exist, or the preview could not read it
		return ""
	case item.UID != planned.UID:
		return "it has been made anew since the plan"
	case live != planned.Live && !kept:
		return "fields that this run would set have changed in the cluster since the plan"
	default:
		return ""
	}
}
