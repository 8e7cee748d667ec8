package lease

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	coordinationclient "k8s.io/client-go/kubernetes/typed/coordination/v1"

	"github.com/kdeploy/kdeploy/internal/fault"
	"github.com/kdeploy/kdeploy/internal/kube"
	"github.com/kdeploy/kdeploy/internal/retry"
)

// requestTimeout keeps one hung request from using up the whole renew deadline.
const requestTimeout = 10 * time.Second

// Lease is a lock that this process took. It is safe for concurrent use.
type Lease struct {
	leases          coordinationclient.LeaseInterface
	namespace, name string
	deployment      string
	holder, run     string
	timing          timing

	object  *coordinationv1.Lease // as last written; renewLoop owns it until stopped is closed
	stop    context.CancelFunc
	stopped chan struct{}
	lost    chan struct{}

	mu       sync.Mutex
	renewed  time.Time // when the last successful renewal was sent
	renewErr error     // of the last renewal, or of an earlier one if the last got no answer
	endErr   error     // why the lock is no longer held
}

// String names the Lease object.
func (l *Lease) String() string { return "Lease/" + l.namespace + "/" + l.name }

// Check returns an error, from then on, once this process may no longer write: the Lease was taken, deleted or
// released, or no renewal has succeeded for 25 s. It sends no request.
func (l *Lease) Check() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	// The monotonic clock stands still while a machine sleeps, and the wall clock can be set back.
	if elapsed := max(time.Since(l.renewed), time.Since(l.renewed.Round(0))); elapsed >= l.timing.renewDeadline {
		reason := fmt.Sprintf("it was not renewed for %s", elapsed.Round(time.Second))
		if l.renewErr != nil {
			reason += fmt.Sprintf(" (%v)", l.renewErr)
		}
		l.loseLocked(reason)
	}
	return l.endErr
}

// Lost is closed when the lock is lost. Release does not close it.
func (l *Lease) Lost() <-chan struct{} { return l.lost }

// Release stops the renewals and deletes the Lease if it is still ours. It works after ctx has ended too.
func (l *Lease) Release(ctx context.Context) error {
	l.mu.Lock()
	if l.endErr == nil {
		l.endErr = errors.New("the lock " + l.String() + " was released")
	}
	l.mu.Unlock()
	l.stop()
	<-l.stopped

	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), requestTimeout)
	defer cancel()
	object := l.object
	err := retryConflicts(ctx, func() (err error) {
		if object == nil {
			if object, err = l.leases.Get(ctx, l.name, metav1.GetOptions{}); err != nil || !l.owns(object) {
				return err
			}
		}
		unchanged := &metav1.Preconditions{UID: &object.UID, ResourceVersion: &object.ResourceVersion}
		object = nil
		return l.leases.Delete(ctx, l.name, metav1.DeleteOptions{Preconditions: unchanged})
	})
	if err != nil && !kube.IsObjectNotFound(err) {
		return fmt.Errorf("cannot release the lock %s: %w; the next run takes it over after %s", l, err, l.timing.duration)
	}
	return nil
}

func (l *Lease) owns(object *coordinationv1.Lease) bool {
	return holderOf(object) == l.holder && object.Annotations[runAnnotation] == l.run
}

func (l *Lease) lose(reason string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.loseLocked(reason)
}

func (l *Lease) loseLocked(reason string) {
	if l.endErr == nil {
		l.endErr = fmt.Errorf("this run lost the lock %s and stopped writing: %s; run again", l, reason)
		close(l.lost)
	}
}

// loseOnPanic stops the run, where a panic in a goroutine of the lock would end the whole program.
func (l *Lease) loseOnPanic(work func()) {
	if err := fault.CatchPanic(func() error { work(); return nil }); err != nil {
		l.lose(err.Error())
	}
}

// renewLoop renews the Lease until it is lost or ctx ends.
func (l *Lease) renewLoop(ctx context.Context) {
	var watching sync.WaitGroup
	defer watching.Wait()
	defer l.stop()
	renewNow := make(chan struct{}, 1)
	version := l.object.ResourceVersion
	watching.Go(func() { l.loseOnPanic(func() { l.watch(ctx, version, renewNow) }) })

	ticker := time.NewTicker(l.timing.renew)
	defer ticker.Stop()
	for l.Check() == nil {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		case <-renewNow:
		}
		if l.Check() != nil {
			return
		}
		sent := time.Now()
		err := l.renew(ctx, sent)
		l.mu.Lock()
		if err == nil {
			l.renewed = sent
		}
		if l.renewErr == nil || !errors.Is(err, context.DeadlineExceeded) {
			l.renewErr = err
		}
		l.mu.Unlock()
	}
}

func (l *Lease) renew(ctx context.Context, now time.Time) error {
	ctx, cancel := context.WithTimeout(ctx, min(requestTimeout, l.timing.renewDeadline-now.Sub(l.renewed)))
	defer cancel()
	return retryConflicts(ctx, func() error {
		// The UID in the object keeps this update from creating a deleted Lease anew.
		wanted := l.object.DeepCopy()
		wanted.Spec.RenewTime = new(metav1.NewMicroTime(now))
		updated, err := l.leases.Update(ctx, wanted, metav1.UpdateOptions{})
		if err == nil {
			l.object = updated
			return nil
		}
		current, readErr := l.leases.Get(ctx, l.name, metav1.GetOptions{})
		switch {
		case kube.IsObjectNotFound(readErr):
			l.lose("it was deleted")
			return readErr
		case readErr != nil && ctx.Err() != nil:
			return err // the update has used up the time
		case readErr != nil:
			return readErr
		case !l.owns(current):
			l.lose("it is held by " + describe(current))
			return l.Check()
		}
		l.object = current
		return err
	})
}

// watch triggers an immediate renewal when the Lease is deleted or taken. It only saves time: where a
// watch is not allowed or has ended, the next regular renewal notices the loss.
func (l *Lease) watch(ctx context.Context, version string, renewNow chan<- struct{}) {
	watcher, err := l.leases.Watch(ctx, metav1.SingleObject(metav1.ObjectMeta{Name: l.name, ResourceVersion: version}))
	if err != nil {
		return
	}
	defer watcher.Stop()
	for event := range watcher.ResultChan() {
		if object, ok := event.Object.(*coordinationv1.Lease); ok && (event.Type == watch.Deleted || !l.owns(object)) {
			renewNow <- struct{}{}
			return
		}
	}
}

// retryConflicts stands in for client-go's RetryOnConflict, which returns nil for a request that timed out.
func retryConflicts(ctx context.Context, try func() error) error {
	const maxAttempts = 5
	return retry.Do(ctx, retry.Every(0), func(attempt int) (again bool, err error) {
		err = try()
		return attempt < maxAttempts && apierrors.IsConflict(err), err
	})
}
