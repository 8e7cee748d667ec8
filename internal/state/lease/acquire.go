// Package lease lets one run at a time change a deployment. The lock is a Kubernetes Lease, which another run
// takes over once its holder has stopped renewing it.
//
// client-go's leaderelection does not fit a command: it waits for as long as the Lease is held, only logs errors
// such as a missing permission, recreates a Lease that was deleted, and does not stop a former leader's writes.
package lease

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"os/user"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/kdeploy/kdeploy/internal/retry"
)

// runAnnotation tells runs apart whose user, host and pid are the same, as they are in containers.
const runAnnotation = "kdeploy.io/run"

type timing struct {
	duration      time.Duration // how long others wait for a renewal before they take over
	renewDeadline time.Duration // how long the holder keeps writing without a renewal; less than duration
	renew         time.Duration // the interval between renewals
	poll          time.Duration // how often a waiting run reads the Lease
}

// HeldError says that another run is alive and holds the lock.
type HeldError struct {
	Deployment string
	Holder     string // user@host, pid and since when
}

func (e *HeldError) Error() string {
	return fmt.Sprintf("deployment %q is locked by %s; run again when that run has ended", e.Deployment, e.Holder)
}

// Identity returns user@host for this process.
func Identity() string {
	name := cmp.Or(os.Getenv("USER"), fmt.Sprint("uid-", os.Getuid()))
	if current, err := user.Current(); err == nil {
		name = current.Username
	}
	host, _ := os.Hostname()
	return name + "@" + cmp.Or(host, "unknown")
}

// Acquire locks a deployment, creating the namespace if it is missing. If the lock is held, Acquire calls
// waiting, which may be nil, and polls the Lease. If the holder renews it, Acquire returns a *HeldError. After
// 30 s without a renewal it takes the lock over.
//
// The lock is renewed until Release, even once ctx has ended, so that an interrupted run can save its state.
func Acquire(ctx context.Context, client kubernetes.Interface, namespace, deployment string, waiting func(holder string)) (*Lease, error) {
	return acquire(ctx, client, namespace, deployment, waiting, timing{
		duration:      30 * time.Second,
		renewDeadline: 25 * time.Second,
		renew:         2 * time.Second,
		poll:          500 * time.Millisecond,
	})
}

func acquire(ctx context.Context, client kubernetes.Interface, namespace, deployment string, waiting func(string), t timing) (*Lease, error) {
	l := &Lease{
		leases:     client.CoordinationV1().Leases(namespace),
		namespace:  namespace,
		name:       "kdeploy-" + deployment,
		deployment: deployment,
		holder:     fmt.Sprintf("%s (pid %d)", Identity(), os.Getpid()),
		run:        rand.Text(),
		timing:     t,
		lost:       make(chan struct{}),
		stopped:    make(chan struct{}),
	}
	err := l.claim(ctx, nil)
	if apierrors.IsNotFound(err) {
		missing := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace}}
		_, err = client.CoreV1().Namespaces().Create(ctx, missing, metav1.CreateOptions{})
		if err != nil && !apierrors.IsAlreadyExists(err) {
			return nil, fmt.Errorf("cannot create namespace %q for the lock: %w; create it, or name another with state.backend: kubernetes://NAMESPACE", namespace, err)
		}
		err = l.claim(ctx, nil)
	}
	var holder string
	if apierrors.IsAlreadyExists(err) {
		holder, err = l.waitForLease(ctx, waiting)
	}
	switch {
	case apierrors.IsForbidden(err) && !apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause):
		return nil, fmt.Errorf("cannot take the lock %s: %w; grant get, watch, create, update and delete on leases in that namespace", l, err)
	case err != nil:
		return nil, fmt.Errorf("cannot take the lock %s: %w", l, err)
	case holder != "":
		return nil, &HeldError{Deployment: deployment, Holder: holder}
	}
	ctx, l.stop = context.WithCancel(context.WithoutCancel(ctx))
	go func() {
		defer close(l.stopped)
		l.loseOnPanic(func() { l.renewLoop(ctx) })
	}()
	return l, nil
}

// claim creates the Lease, or overwrites an abandoned one unless that has changed since it was read.
func (l *Lease) claim(ctx context.Context, abandoned *coordinationv1.Lease) (err error) {
	l.renewed = time.Now()
	now := metav1.NewMicroTime(l.renewed)
	wanted := &coordinationv1.Lease{
		ObjectMeta: metav1.ObjectMeta{Name: l.name, Annotations: map[string]string{runAnnotation: l.run}},
		Spec: coordinationv1.LeaseSpec{
			HolderIdentity:       &l.holder,
			LeaseDurationSeconds: new(int32(l.timing.duration.Seconds())),
			AcquireTime:          &now,
			RenewTime:            &now,
		},
	}
	if abandoned == nil {
		l.object, err = l.leases.Create(ctx, wanted, metav1.CreateOptions{})
		return err
	}
	wanted.UID, wanted.ResourceVersion = abandoned.UID, abandoned.ResourceVersion
	l.object, err = l.leases.Update(ctx, wanted, metav1.UpdateOptions{})
	return err
}

// waitForLease polls a held Lease until this run has it, or until the holder renews it; then it returns the holder.
// It measures time on this machine's clock alone, because the holder's may be wrong.
func (l *Lease) waitForLease(ctx context.Context, waiting func(string)) (holder string, err error) {
	var first *coordinationv1.Lease
	var since time.Time
	err = retry.Do(ctx, retry.Every(l.timing.poll), func(int) (again bool, err error) {
		current, err := l.leases.Get(ctx, l.name, metav1.GetOptions{})
		switch {
		case apierrors.IsNotFound(err):
			err = l.claim(ctx, nil)
			return apierrors.IsAlreadyExists(err), err
		case err != nil:
			return false, err
		case l.owns(current): // our claim succeeded, but its response was lost
			l.object = current
			return false, nil
		case holderOf(current) != "" && first == nil:
			first, since = current, time.Now()
			if waiting != nil {
				waiting(describe(current))
			}
		case holderOf(current) != "" && !current.Spec.RenewTime.Equal(first.Spec.RenewTime):
			holder = describe(current)
			return false, nil
		case holderOf(current) == "" || time.Since(since) >= l.durationOf(current):
			err = l.claim(ctx, current)
			return apierrors.IsConflict(err), err
		}
		return true, nil
	})
	return holder, err
}

// durationOf returns the lease duration that the holder wrote, or else our own.
func (l *Lease) durationOf(object *coordinationv1.Lease) time.Duration {
	if seconds := object.Spec.LeaseDurationSeconds; seconds != nil {
		return time.Duration(*seconds) * time.Second
	}
	return l.timing.duration
}

func holderOf(object *coordinationv1.Lease) string {
	if object.Spec.HolderIdentity == nil {
		return ""
	}
	return *object.Spec.HolderIdentity
}

func describe(object *coordinationv1.Lease) string {
	since := object.CreationTimestamp.Time
	if object.Spec.AcquireTime != nil {
		since = object.Spec.AcquireTime.Time
	}
	return cmp.Or(holderOf(object), "nobody") + " since " + since.UTC().Format(time.DateTime) + " UTC"
}
