package model

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	corev1 "k8s.io/client-go/applyconfigurations/core/v1"
)

// The operator is a further release of the chart, which ends up with another tool. Its objects have a label of their own,
// so only invariant 10 sees them. The commands and the faults that it goes through are those of all the other sources.

const helmRecordKey key = "Secret/operator-helm-record"

// operatorPhase never goes back within a scenario.
type operatorPhase int

const (
	notYetDeclared operatorPhase = iota
	managed
	handedOver
	removed
)

type operatorConfig struct {
	phase                     operatorPhase
	version                   int
	toHelm, deferred, renamed bool
}

func (c operatorConfig) isPresent() bool { return c.phase == managed || c.phase == handedOver }

func (c operatorConfig) name() string {
	if c.renamed {
		return "operator-renamed"
	}
	return "operator"
}

func (c operatorConfig) handover() string {
	switch {
	case c.phase != handedOver:
		return "false"
	case c.toHelm:
		return "helm"
	default:
		return "true"
	}
}

func (c operatorConfig) String() string {
	if !c.isPresent() {
		return ""
	}
	return fmt.Sprintf("[%s=v%d handover=%s deferred=%t]", c.name(), c.version, c.handover(), c.deferred)
}

// operatorSource returns its line in cluster.yaml. It needs db, and no source needs it, so a run can fail before its turn or after it.
func (c config) operatorSource(id string) string {
	if !c.operator.isPresent() {
		return ""
	}
	version, needs := fmt.Sprint("v", c.operator.version), ""
	if c.operator.deferred {
		version += "-${{ outputs." + c.name(base) + ".version }}"
	}
	if c.sources[db].present {
		needs = c.name(db)
	}
	return fmt.Sprintf("  - {name: %s, namespace: %s, needs: [%s], chart: ./chart, release: operator, handover: %s, values: {version: '%s', token: '${{ secret.CANARY }}'}}\n",
		c.operator.name(), id, needs, c.operator.handover(), version)
}

// drawOperator has its own random numbers, so the rest of a scenario does not depend on it.
func drawOperator(seed uint64, steps []step) {
	g := &generator{Rand: rand.New(rand.NewPCG(seed, 1))}
	c := operatorConfig{toHelm: g.chance(50), deferred: g.chance(30)}
	for i := range steps {
		switch {
		case c.phase == notYetDeclared && g.chance(30):
			c.phase = pick(g, managed, handedOver)
		case c.phase == managed && g.chance(35), c.phase == handedOver && g.chance(8):
			c.phase++
		}
		if g.chance(25) {
			c.version++
		}
		c.renamed = c.renamed != g.chance(8)
		steps[i].config.operator, steps[i].selectsOperator = c, g.chance(50)
	}
}

// operatorMemory is what the test has seen of the handover.
type operatorMemory struct {
	// letGo holds the objects as they were when the first of them had lost its label.
	letGo snapshot
	// isTheirs is set once an up has finished the handover. From then on kdeploy may write nothing of the source.
	isTheirs bool
}

// allows keeps the source in the config until its handover has finished.
func (m operatorMemory) allows(c operatorConfig) operatorConfig {
	if c.phase == removed && !m.isTheirs {
		c.phase = handedOver
	}
	return c
}

func splitOffOperator(all []write) (others, operators []write) {
	isOperators := func(w write) bool { return strings.HasPrefix(strings.TrimPrefix(w.key.name(), "hook-"), "operator") }
	return slices.DeleteFunc(slices.Clone(all), isOperators), slices.DeleteFunc(all, func(w write) bool { return !isOperators(w) })
}

// operatorObjects also names those, hooks included, that have a label or a field manager of kdeploy's.
func (d *deployment) operatorObjects() (live snapshot, marked []key) {
	live = snapshot{}
	for _, resource := range []string{"configmaps", "secrets"} {
		list, err := d.client.Resource(schema.GroupVersionResource{Version: "v1", Resource: resource}).Namespace(d.id).List(d.t.Context(), metav1.ListOptions{})
		must(d.t, err)
		for _, item := range list.Items {
			k, labels := keyOf(item.GetKind(), item.GetName()), item.GetLabels()
			if labels["operator"] != "" {
				password, _, _ := unstructured.NestedString(item.Object, "data", "password")
				live[k] = object{uid: string(item.GetUID()), version: labels["version"], password: password, owned: labels["kdeploy.io/deployment"] != ""}
			}
			isManaged := slices.ContainsFunc(item.GetManagedFields(), func(entry metav1.ManagedFieldsEntry) bool { return strings.HasPrefix(entry.Manager, "kdeploy") })
			if strings.Contains(item.GetName(), "operator") && (isManaged || labels["kdeploy.io/deployment"]+labels["kdeploy.io/hook-of"] != "") {
				marked = append(marked, k)
			}
		}
	}
	return live, marked
}

func (d *deployment) checkHandover(r *run) {
	c := r.config.operator
	if c.phase < handedOver {
		return
	}
	live, marked := d.operatorObjects()
	for k, before := range d.operator.letGo {
		if after := live[k]; after.uid != before.uid || after.version != before.version || after.password != before.password {
			d.failf("invariant 10: %s is %+v, and was handed over as %+v", k, after, before)
		}
	}
	if d.operator.letGo != nil && r.verb == up && slices.ContainsFunc(r.operatorWrites, write.created) {
		d.failf("invariant 10: something of the operator was created after its handover had begun")
	}
	if d.operator.letGo == nil && slices.ContainsFunc(slices.Collect(maps.Values(live)), func(o object) bool { return !o.owned }) {
		d.operator.letGo = live
	}
	if d.operator.isTheirs || r.verb != up || r.exitCode != 0 || r.only != nil && !r.selectsOperator {
		return
	}
	if len(live) != len(app.chartObjects()) || len(marked) > 0 {
		d.failf("invariant 10: after the handover the operator has %d objects, and %v have kdeploy's label or manager", len(live), marked)
	}
	d.operator.isTheirs = true
	d.totals.add("handovers with handover: "+c.handover(), 1)
	d.actAsNewOwner(c.toHelm)
	d.operator.letGo, _ = d.operatorObjects()
}

// actAsNewOwner changes the operator without forcing a conflict, and deletes one of its objects.
func (d *deployment) actAsNewOwner(isHelm bool) {
	core := cluster.Admin.CoreV1()
	if isHelm {
		d.helm("upgrade", "operator", "./chart", "--reuse-values", "--set", "version=theirs")
	} else {
		changed := corev1.ConfigMap("operator", d.id).WithLabels(map[string]string{"version": "theirs"})
		if _, err := core.ConfigMaps(d.id).Apply(d.t.Context(), changed, metav1.ApplyOptions{FieldManager: "gitops"}); err != nil {
			d.failf("invariant 10: another tool cannot take the operator over: %v", err)
		}
	}
	must(d.t, core.Secrets(d.id).Delete(d.t.Context(), "operator-random", metav1.DeleteOptions{}))
}
