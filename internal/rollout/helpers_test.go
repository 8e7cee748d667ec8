package rollout

import (
	"reflect"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kdeploy/kdeploy/config"
	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/internal/plan"
	"github.com/kdeploy/kdeploy/internal/redact"
	"github.com/kdeploy/kdeploy/internal/source/desired"
	"github.com/kdeploy/kdeploy/internal/state/inventory"
	"github.com/kdeploy/kdeploy/stacks/report"
)

// offline is a deployment named "shop" with no cluster and no state. Its one secret is "hunter2".
func offline(req Request) *Deployment {
	req.Config, req.Mask = &config.Config{Name: "shop"}, &redact.Mask{}
	req.Mask.Add("hunter2")
	return newDeployment(req)
}

func entryOf(source, name string) inventory.Entry {
	return inventory.Entry{ID: object.ID{Kind: "ConfigMap", Name: name}, Version: "v1", Source: source}
}

// planOf reads words such as "app:create:a", each a source, an action and the name of a ConfigMap.
func planOf(d *Deployment, changes string) *Plan {
	p := newPlan(d.previewing(commandUp))
	p.set = &desired.Set{}
	for word := range strings.FieldsSeq(changes) {
		parts := strings.Split(word, ":")
		entry, action := entryOf(parts[0], parts[2]), report.Action(parts[1])
		if action == report.Delete || action == report.Keep {
			p.objects.Removals = append(p.objects.Removals, &plan.Removal{Entry: entry, Action: action})
			continue
		}
		if p.set.Source(entry.Source) == nil {
			p.set.Sources = append(p.set.Sources, desired.NewSource(d.Config, config.Source{Name: entry.Source}))
		}
		p.objects.Steps = append(p.objects.Steps, &plan.Step{
			Object: &object.Object{Unstructured: &unstructured.Unstructured{}}, Entry: entry, Decision: plan.Decision{Action: action},
		})
	}
	p.sources = sourceUnitsOf(p.set)
	p.distributeSteps()
	return p
}

func expect[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s:\n got %+v\nwant %+v", what, got, want)
	}
}
