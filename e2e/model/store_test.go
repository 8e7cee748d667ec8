package model

import (
	"context"
	"strconv"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
)

// The StatefulSet has one pod, whose template never changes. Its version ends with the size of its claim, as in v0-2Gi.
// A resize gives it another UID, so a snapshot has the UID of its pod.

// sizeIn returns the size in a version, in GiB.
func sizeIn(version string) int64 {
	size, _ := strconv.ParseInt(strings.TrimSuffix(version[strings.LastIndex(version, "-")+1:], "Gi"), 10, 64) // 0 for no version
	return size
}

// liveStore is the StatefulSet with its pod and its claim. Each is nil if it does not exist.
type liveStore struct {
	set   *appsv1.StatefulSet
	pod   *corev1.Pod
	claim *corev1.PersistentVolumeClaim
}

func (s liveStore) isOrphaned() bool {
	return s.set == nil && s.pod != nil && len(s.pod.OwnerReferences) == 0
}

// isSettled reports whether the controllers have done all that a command has left to them.
func (s liveStore) isSettled() bool {
	if s.set == nil {
		return s.pod == nil || s.isOrphaned()
	}
	return s.set.DeletionTimestamp == nil && s.set.Status.ReadyReplicas == 1 && s.pod != nil && metav1.IsControlledBy(s.pod, s.set) &&
		s.claim != nil && s.claim.Status.Phase == corev1.ClaimBound
}

func (d *deployment) settledStore() (s liveStore) {
	must(d.t, wait.PollUntilContextTimeout(d.t.Context(), 100*time.Millisecond, commandTimeout, true, func(ctx context.Context) (bool, error) {
		set, err := cluster.Admin.AppsV1().StatefulSets(d.id).Get(ctx, "store", metav1.GetOptions{})
		s.set = found(d, set, err)
		pod, err := cluster.Admin.CoreV1().Pods(d.id).Get(ctx, "store-0", metav1.GetOptions{})
		s.pod = found(d, pod, err)
		claim, err := cluster.Admin.CoreV1().PersistentVolumeClaims(d.id).Get(ctx, "data-store-0", metav1.GetOptions{})
		s.claim = found(d, claim, err)
		return s.isSettled(), nil
	}))
	return s
}

func found[T any](d *deployment, live *T, err error) *T {
	if apierrors.IsNotFound(err) {
		return nil
	}
	must(d.t, err)
	return live
}

// store returns the StatefulSet for a snapshot. While a stopped resize has left only the pod, that is the one last seen.
func (d *deployment) store() (_ object, exists bool) {
	s := d.settledStore()
	if s.set != nil {
		version, size := s.set.Labels["version"], s.set.Spec.VolumeClaimTemplates[0].Spec.Resources.Requests.Storage()
		if !strings.HasSuffix(version, "-"+size.String()) {
			version += "-" + size.String()
		}
		d.lastStore = object{uid: string(s.pod.UID), version: version, owned: s.set.Labels["kdeploy.io/deployment"] == d.name}
	}
	return d.lastStore, s.pod != nil
}

// shrinksStore reports whether an up asks for a smaller claim than the StatefulSet has.
func (r *run) shrinksStore() bool {
	declared, isDeclared := r.declared[storeKey]
	return r.verb == up && isDeclared && r.selects(declared.source) && sizeIn(declared.version) < sizeIn(r.before[storeKey].version)
}

func (d *deployment) checkStore(r *run) {
	s := d.settledStore()
	declared, isDeclared := r.declared[storeKey]
	applied := r.exitCode == 0 && r.verb == up && isDeclared && r.selects(declared.source)
	switch {
	case s.isOrphaned() && (applied || r.exitCode == 0 && r.verb == up && r.only == nil):
		d.failf("invariant 7: the command succeeded, and the pod of %s has no controller", storeKey)
	case s.set != nil && s.claim.Spec.Resources.Requests.Storage().Cmp(*s.set.Spec.VolumeClaimTemplates[0].Spec.Resources.Requests.Storage()) < 0:
		d.failf("invariant 7: the claim of %s is smaller than its template", storeKey)
	case applied && r.shrinksStore():
		d.failf("invariant 7: a smaller claim for %s was not refused", storeKey)
	}
	for _, w := range r.writes {
		if w.orphans && w.landed() {
			d.totals.add("resizes", 1)
			if !strings.Contains(r.stderr, "update StatefulSet/") && !strings.Contains(r.stderr, "adopt StatefulSet/") {
				d.failf("invariant 1: %s was deleted without its pods, and no plan showed that", w.key)
			}
		}
	}
	if s.isOrphaned() {
		d.totals.add("commands that ended with a resize half done", 1)
	}
}
