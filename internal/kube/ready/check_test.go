package ready

import (
	"strings"
	"testing"
	"time"

	"github.com/kdeploy/kdeploy/config"
	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/internal/testing/kubetest"
)

func TestCheckJudgesEachKind(t *testing.T) {
	const (
		job      = "apiVersion: batch/v1, kind: Job, "
		pod      = "apiVersion: v1, kind: Pod, "
		claim    = "apiVersion: v1, kind: PersistentVolumeClaim, "
		balancer = "apiVersion: v1, kind: Service, spec: {type: LoadBalancer}, "
		deploy   = "apiVersion: apps/v1, kind: Deployment, metadata: {generation: 2}, "
		set      = "apiVersion: apps/v1, kind: StatefulSet, metadata: {generation: 2}, spec: {replicas: 2, updateStrategy: {type: OnDelete}}, "
		daemons  = "apiVersion: apps/v1, kind: DaemonSet, metadata: {generation: 2}, spec: {updateStrategy: {type: OnDelete}}, "
		widget   = "apiVersion: example.com/v1, kind: Widget, "
		deleted  = "metadata: {deletionTimestamp: '2026-01-01T00:00:00Z'}, "
		oldPods  = "updates on delete: 2 of 2 pods keep the old template until they are deleted"
	)
	for name, test := range map[string]struct {
		fields string
		want   Status
	}{
		"running Job":                 {job + "status: {startTime: '2026-01-01T00:00:00Z', active: 1}", Status{Reason: "0/1 completions"}},
		"complete Job being removed":  {job + deleted + "status: {conditions: [{type: Complete, status: 'True'}]}", Status{Ready: true}},
		"failed Job":                  {job + "status: {conditions: [{type: Failed, status: 'True', reason: Late, message: too slow}]}", Status{Failed: true, Reason: "Late: too slow"}},
		"suspended Job":               {job + "spec: {suspend: true}", Status{Ready: true, Note: "is suspended"}},
		"failed Pod":                  {pod + "status: {phase: Failed}", Status{Failed: true, Reason: "phase Failed"}},
		"ready Pod":                   {pod + "status: {phase: Running, conditions: [{type: Ready, status: 'True'}]}", Status{Ready: true}},
		"Pod with no node":            {pod + "status: {phase: Pending, conditions: [{type: PodScheduled, status: 'False', reason: Unschedulable}]}", Status{Reason: "phase Pending"}},
		"claim with no consumer":      {claim + "spec: {storageClassName: a}", Status{Ready: true, Note: "gets its volume when a pod first uses it"}},
		"claim with a consumer":       {claim + "spec: {storageClassName: a}, metadata: {annotations: {volume.kubernetes.io/selected-node: n1}}", Status{Reason: "not bound to a volume: phase Pending"}},
		"claim with no class":         {claim, Status{Reason: "not bound to a volume: phase Pending"}},
		"balancer with no address":    {balancer, Status{Ready: true, Note: "has no load balancer address yet"}},
		"balancer with an address":    {balancer + "status: {loadBalancer: {ingress: [{ip: 192.0.2.1}]}}", Status{Ready: true}},
		"paused Deployment":           {deploy + "spec: {replicas: 2, paused: true}", Status{Ready: true, Note: "is paused, so changes are not rolled out"}},
		"unobserved Deployment":       {deploy + "spec: {replicas: 1}, status: {observedGeneration: 1, availableReplicas: 1}", Status{Reason: "its controller has not seen the latest change"}},
		"Deployment with old pods":    {deploy + "spec: {replicas: 2}, status: {observedGeneration: 2, replicas: 3, availableReplicas: 2, updatedReplicas: 1}", Status{Reason: "1/2 replicas updated"}},
		"OnDelete set short of pods":  {set + "status: {observedGeneration: 2, readyReplicas: 1}", Status{Reason: "1/2 replicas"}},
		"OnDelete set with old pods":  {set + "status: {observedGeneration: 2, readyReplicas: 2}", Status{Ready: true, Note: oldPods}},
		"OnDelete daemons, old pods":  {daemons + "status: {observedGeneration: 2, desiredNumberScheduled: 2, numberAvailable: 2}", Status{Ready: true, Note: oldPods}},
		"resource with no status":     {widget, Status{Ready: true}},
		"resource that is not Ready":  {widget + "status: {conditions: [{type: Ready, status: 'False', reason: NoKey}]}", Status{Reason: "NoKey"}},
		"resource being deleted":      {widget + deleted, Status{Reason: "is being deleted"}},
		"resource with an odd status": {widget + "status: {conditions: fine}", Status{Ready: true, Note: "has a status that follows no convention, so its health is unknown"}},
	} {
		t.Run(name, func(t *testing.T) {
			if got := Check((&kubetest.Space{T: t}).Parse("{"+test.fields+"}"), nil); got != test.want {
				t.Errorf("got %+v, want %+v", got, test.want)
			}
		})
	}
}

func TestConditionsMustHoldForTheLatestGeneration(t *testing.T) {
	live := (&kubetest.Space{T: t}).Parse(`{apiVersion: example.com/v1, kind: Widget, metadata: {name: a, generation: 2}, status: {conditions: [
		{type: Synced, status: "True"}, {type: Degraded, status: "False", reason: AllWell}, {type: Healthy, status: "True", observedGeneration: 1}]}}`)
	for wanted, reason := range map[string]string{
		"Synced":           "",
		"synced=true":      "",
		"Degraded = False": "",
		"Degraded":         "condition Degraded is False, not True: AllWell",
		"Healthy":          "condition Healthy is from before the latest change",
		"Ready":            "condition Ready is not reported",
	} {
		got := Check(live, []config.Condition{{Kind: "Widget", Condition: wanted}, {Kind: "Gadget", Condition: "Never"}})
		if want := (Status{Ready: reason == "", Reason: reason}); got != want {
			t.Errorf("%s: got %+v, want %+v", wanted, got, want)
		}
	}
}

func TestConditionsMatchByKindAndGlob(t *testing.T) {
	for c, want := range map[config.Condition]bool{
		{Kind: "Widget"}: true, {Kind: "widget", Name: "web-*"}: true, {Kind: "Widget", Name: "web-1"}: true,
		{Kind: "Gadget"}: false, {Kind: "Widget", Name: "web"}: false, {Kind: "Widget", Name: "["}: false,
	} {
		if got := Matches(c, object.ID{Kind: "Widget", Name: "web-1"}); got != want {
			t.Errorf("%+v: got %t", c, got)
		}
	}
}

func TestTimeLimitsReadAsTyped(t *testing.T) {
	for _, typed := range []string{"10m", "10s", "1m30s", "1h", "1h10m", "500ms"} {
		if limit, _ := time.ParseDuration(typed); AfterTimeout(limit) != "after "+typed {
			t.Errorf("%s: got %q", typed, AfterTimeout(limit))
		}
	}
}

func TestClusterTextStaysOnOneShortLine(t *testing.T) {
	if got := new(waiter).oneLine("a\x1b[2J\r\nb\n"); got != "a [2J  b" {
		t.Errorf("got %q", got)
	}
	if got := new(waiter).oneLine(strings.Repeat("é", 2*maxLineLength)); got != strings.Repeat("é", maxLineLength)+"…" {
		t.Errorf("got %q", got)
	}
}
