package ready

import (
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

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
		changed  = widget + "metadata: {generation: 2}, "
		api      = "apiVersion: apiregistration.k8s.io/v1, kind: APIService, "
		oldPods  = "updates on delete: 2 of 2 pods keep the old template until they are deleted"
	)
	for name, test := range map[string]struct {
		fields string
		want   Status
	}{
		"running Job":                  {job + "status: {startTime: '2026-01-01T00:00:00Z', active: 1}", Status{Reason: "0/1 completions"}},
		"complete Job being removed":   {job + deleted + "status: {conditions: [{type: Complete, status: 'True'}]}", Status{Ready: true}},
		"failed Job":                   {job + "status: {conditions: [{type: Failed, status: 'True', reason: Late, message: too slow}]}", Status{Failed: true, Reason: "Late: too slow"}},
		"suspended Job":                {job + "spec: {suspend: true}", Status{Ready: true, Note: "is suspended"}},
		"failed Pod":                   {pod + "status: {phase: Failed}", Status{Failed: true, Reason: "phase Failed"}},
		"ready Pod":                    {pod + "status: {phase: Running, conditions: [{type: Ready, status: 'True'}]}", Status{Ready: true}},
		"Pod with no node":             {pod + "status: {phase: Pending, conditions: [{type: PodScheduled, status: 'False', reason: Unschedulable}]}", Status{Reason: "phase Pending"}},
		"claim with no consumer":       {claim + "spec: {storageClassName: a}", Status{Ready: true, Note: "gets its volume when a pod first uses it"}},
		"claim with a consumer":        {claim + "spec: {storageClassName: a}, metadata: {annotations: {volume.kubernetes.io/selected-node: n1}}", Status{Reason: "not bound to a volume: phase Pending"}},
		"claim with no class":          {claim, Status{Reason: "not bound to a volume: phase Pending"}},
		"balancer with no address":     {balancer, Status{Ready: true, Note: "has no load balancer address yet"}},
		"balancer with an address":     {balancer + "status: {loadBalancer: {ingress: [{ip: 192.0.2.1}]}}", Status{Ready: true}},
		"paused Deployment":            {deploy + "spec: {replicas: 2, paused: true}", Status{Ready: true, Note: "is paused, so changes are not rolled out"}},
		"unobserved Deployment":        {deploy + "spec: {replicas: 1}, status: {observedGeneration: 1, availableReplicas: 1}", Status{Reason: "its controller has not seen the latest change"}},
		"Deployment with old pods":     {deploy + "spec: {replicas: 2}, status: {observedGeneration: 2, replicas: 3, availableReplicas: 2, updatedReplicas: 1}", Status{Reason: "1/2 replicas updated"}},
		"OnDelete set short of pods":   {set + "status: {observedGeneration: 2, readyReplicas: 1}", Status{Reason: "1/2 replicas"}},
		"OnDelete set with old pods":   {set + "status: {observedGeneration: 2, readyReplicas: 2}", Status{Ready: true, Note: oldPods}},
		"OnDelete daemons, old pods":   {daemons + "status: {observedGeneration: 2, desiredNumberScheduled: 2, numberAvailable: 2}", Status{Ready: true, Note: oldPods}},
		"resource with no status":      {widget, Status{Ready: true}},
		"resource that is not Ready":   {widget + "status: {conditions: [{type: Ready, status: 'False', reason: NoKey}]}", Status{Reason: "NoKey"}},
		"APIService with no backend":   {api + "status: {conditions: [{type: Available, status: 'False', reason: MissingEndpoints}]}", Status{Reason: "condition Available is False, not True: MissingEndpoints"}},
		"new APIService":               {api, Status{Reason: "condition Available is not reported"}},
		"available APIService":         {api + "status: {conditions: [{type: Available, status: 'True'}]}", Status{Ready: true}},
		"Ready from before the change": {changed + "status: {conditions: [{type: Ready, status: 'True', observedGeneration: 1}]}", Status{Reason: notObservedReason}},
		"only Ready is from before":    {changed + "status: {conditions: [{type: Ready, status: 'True', observedGeneration: 1}, {type: Issuing, status: 'True', observedGeneration: 2}]}", Status{Reason: "condition Ready is from before the latest change"}},
		"status speaks for conditions": {changed + "status: {observedGeneration: 2, conditions: [{type: Ready, status: 'True', observedGeneration: 1}]}", Status{Ready: true}},
		"Gateway that is refused":      {changed + "status: {conditions: [{type: Accepted, status: 'False', reason: Invalid, observedGeneration: 2}]}", Status{Reason: "condition Accepted is False, not True: Invalid"}},
		"Gateway with its defaults":    {changed + "status: {conditions: [{type: Accepted, status: Unknown, lastTransitionTime: '1970-01-01T00:00:00Z'}]}", Status{Ready: true}},
		"route that is refused":        {changed + "status: {parents: [{conditions: [{type: Accepted, status: 'True', observedGeneration: 2}]}, {conditions: [{type: Accepted, status: 'False', observedGeneration: 2}]}]}", Status{Reason: "condition Accepted is False, not True"}},
		"route with a former parent":   {changed + "status: {parents: [{conditions: [{type: Accepted, status: 'True', observedGeneration: 2}]}, {conditions: [{type: Accepted, status: 'False', observedGeneration: 1}]}]}", Status{Ready: true}},
		"route from before":            {changed + "status: {parents: [{conditions: [{type: Accepted, status: 'True', observedGeneration: 1}]}]}", Status{Reason: notObservedReason}},
		"Provider that is unhealthy":   {widget + "status: {conditions: [{type: Installed, status: 'True'}, {type: Healthy, status: Unknown}]}", Status{Reason: "condition Healthy is Unknown, not True"}},
		"resource being deleted":       {widget + deleted, Status{Reason: "is being deleted"}},
		"resource with an odd status":  {widget + "status: {conditions: fine}", Status{Ready: true, Note: "has a status that follows no convention, so its health is unknown"}},
	} {
		t.Run(name, func(t *testing.T) {
			if got := health((&kubetest.Space{T: t}).Parse("{" + test.fields + "}")); got != test.want {
				t.Errorf("got %+v, want %+v", got, test.want)
			}
		})
	}
}

func TestConditionsMustHoldForTheLatestGeneration(t *testing.T) {
	live := (&kubetest.Space{T: t}).Parse(`{apiVersion: example.com/v1, kind: Widget, metadata: {name: a, generation: 2}, status: {conditions: [
		{type: Synced, status: "True", observedGeneration: 2}, {type: Degraded, status: "False", reason: AllWell}, {type: Backed, status: "True", observedGeneration: 1}]}}`)
	for wanted, reason := range map[string]string{
		"Synced":           "",
		"synced=true":      "",
		"Degraded = False": "",
		"Degraded":         "condition Degraded is False, not True: AllWell",
		"Backed":           "condition Backed is from before the latest change",
		"Ready":            "condition Ready is not reported",
	} {
		got := compile([]config.Condition{{Kind: "Widget", Condition: wanted}, {Kind: "Gadget", Condition: "Never"}}).check(live)
		if want := (Status{Ready: reason == "", Reason: reason}); got != want {
			t.Errorf("%s: got %+v, want %+v", wanted, got, want)
		}
	}
}

func TestExpressionsDecideReadinessAndFailure(t *testing.T) {
	const running, broken = "self.status.phase == 'Running'", "self.status.phase == 'Broken'"
	both := []config.Condition{{Kind: "Widget", Ready: running, Failed: broken}}
	const rejected = "conditions: [{type: Ready, status: 'False', reason: NoKey}]"
	for name, test := range map[string]struct {
		wait   []config.Condition
		status string
		want   Status
	}{
		"ready":                       {both, "phase: Running", Status{Ready: true}},
		"not yet":                     {both, "phase: Starting, message: 1 of 3", Status{Reason: running + " is false: 1 of 3"}},
		"a missing field":             {both, "", Status{Reason: running + " is not true yet: no such key: phase"}},
		"failed":                      {both, "phase: Broken", Status{Failed: true, Reason: broken + " is true"}},
		"ready before the change":     {both, "phase: Running, observedGeneration: 1", Status{Reason: notObservedReason}},
		"failed before the change":    {both, "phase: Broken, observedGeneration: 1", Status{Reason: notObservedReason}},
		"ready replaces the built-in": {both, "phase: Running, " + rejected, Status{Ready: true}},
		"failed alone leaves it":      {[]config.Condition{{Kind: "Widget", Failed: broken}}, rejected, Status{Reason: "NoKey"}},
		"every entry must hold":       {append(both, config.Condition{Kind: "Widget", Condition: "Synced"}), "phase: Running", Status{Reason: "condition Synced is not reported"}},
		"an opt-out wins":             {append(both, config.Condition{Kind: "Widget", Name: "a", Ready: "true"}), "phase: Broken, observedGeneration: 1, " + rejected, Status{Ready: true}},
		"another's opt-out":           {[]config.Condition{{Kind: "Widget", Name: "b", Ready: "true"}}, rejected, Status{Reason: "NoKey"}},
		"numbers of two types":        {[]config.Condition{{Kind: "Widget", Ready: "self.status.done >= 0.5"}}, "done: 1", Status{Ready: true}},
		"text as the result": {[]config.Condition{{Kind: "Widget", Ready: "self.status.phase"}}, "phase: Running",
			Status{Failed: true, Reason: "correct the expression self.status.phase: its result has the type string, and must be true or false"}},
	} {
		t.Run(name, func(t *testing.T) {
			live := (&kubetest.Space{T: t}).Parse("{apiVersion: example.com/v1, kind: Widget, metadata: {name: a, generation: 2}, status: {" + test.status + "}}")
			if got := compile(test.wait).check(live); got != test.want {
				t.Errorf("got %+v, want %+v", got, test.want)
			}
		})
	}
}

func TestOnlyAPodOfThePresentTemplateIsIncurable(t *testing.T) {
	const root = "container has runAsNonRoot and image will run as root"
	specOf := func(image string, nonRoot bool) corev1.PodSpec {
		return corev1.PodSpec{Containers: []corev1.Container{{Name: "main", Image: image, SecurityContext: &corev1.SecurityContext{RunAsNonRoot: &nonRoot}}}}
	}
	for name, test := range map[string]struct {
		waiting  corev1.ContainerStateWaiting
		template corev1.PodSpec
		want     bool
	}{
		"an invalid name":      {corev1.ContainerStateWaiting{Reason: "InvalidImageName"}, specOf("app", true), true},
		"a corrected name":     {corev1.ContainerStateWaiting{Reason: "InvalidImageName"}, specOf("other", true), false},
		"a missing image":      {corev1.ContainerStateWaiting{Reason: "ImagePullBackOff"}, specOf("app", true), false},
		"an image of root":     {corev1.ContainerStateWaiting{Reason: "CreateContainerConfigError", Message: root}, specOf("app", true), true},
		"root is allowed now":  {corev1.ContainerStateWaiting{Reason: "CreateContainerConfigError", Message: root}, specOf("app", false), false},
		"a Secret yet to come": {corev1.ContainerStateWaiting{Reason: "CreateContainerConfigError", Message: `secret "a" not found`}, specOf("app", true), false},
	} {
		pod := &corev1.Pod{Spec: specOf("app", true)}
		pod.Status.ContainerStatuses = []corev1.ContainerStatus{{Name: "main", State: corev1.ContainerState{Waiting: &test.waiting}}}
		if got := incurableIn(pod, corev1.PodTemplateSpec{Spec: test.template}).severity == incurable; got != test.want {
			t.Errorf("%s: got %t", name, got)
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
	if got := new(Waiter).oneLine("a\x1b[2J\r\nb\n"); got != "a [2J  b" {
		t.Errorf("got %q", got)
	}
	if got := new(Waiter).oneLine(strings.Repeat("é", 2*maxLineLength)); got != strings.Repeat("é", maxLineLength)+"…" {
		t.Errorf("got %q", got)
	}
}
