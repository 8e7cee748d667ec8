package lease

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"

	"github.com/kdeploy/kdeploy/internal/testing/kubetest"
	"github.com/kdeploy/kdeploy/internal/testing/teststore"
)

var cluster teststore.Cluster

func TestMain(m *testing.M) { os.Exit(cluster.Run(m)) }

const often = 20 * time.Millisecond

var (
	renewing    = timing{duration: time.Hour, renewDeadline: time.Minute, renew: often, poll: often}
	notRenewing = timing{duration: time.Hour, renewDeadline: time.Minute, renew: time.Hour, poll: often}
	expiring    = timing{duration: time.Second, renewDeadline: time.Minute, renew: time.Hour, poll: often}
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func hold(t *testing.T, client kubernetes.Interface, namespace string, with timing) *Lease {
	t.Helper()
	l, err := acquire(t.Context(), client, namespace, "app", nil, with)
	must(t, err)
	t.Cleanup(l.stop)
	return l
}

func stored(t *testing.T, namespace string) (*coordinationv1.Lease, error) {
	return cluster.Admin.CoordinationV1().Leases(namespace).Get(t.Context(), "kdeploy-app", metav1.GetOptions{})
}

func wantGone(t *testing.T, namespace string) {
	t.Helper()
	if _, err := stored(t, namespace); !apierrors.IsNotFound(err) {
		t.Errorf("the Lease is not gone: %v", err)
	}
}

func wantLost(t *testing.T, l *Lease, reason string) {
	t.Helper()
	select {
	case <-l.Lost():
	case <-time.After(30 * time.Second):
		t.Fatal("the loss went unnoticed")
	}
	if err := l.Check(); err == nil || !strings.Contains(err.Error(), reason) {
		t.Errorf("Check returned %v, want %q", err, reason)
	}
}

// awaitRenewal returns once the server holds a renewal that was sent after the call.
func awaitRenewal(t *testing.T, l *Lease) {
	t.Helper()
	for start := time.Now(); ; time.Sleep(often) {
		must(t, l.Check())
		if object, err := stored(t, l.namespace); err == nil && object.Spec.RenewTime.After(start) {
			return
		}
	}
}

func TestAFreeLockIsTakenAndReleasedWithOneRequestEach(t *testing.T) {
	namespace := cluster.Namespace(t)
	var requests atomic.Int32
	client := cluster.Through(t, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		if r.Method != http.MethodPut && !r.URL.Query().Has("watch") {
			requests.Add(1)
		}
		server.ServeHTTP(w, r)
	})
	l := hold(t, client, namespace, notRenewing)
	must(t, l.Check())
	must(t, l.Release(t.Context()))
	if n := requests.Load(); n != 2 {
		t.Errorf("%d requests", n)
	}
	wantGone(t, namespace)
	if l.Check() == nil {
		t.Error("a released lock allows writes")
	}
	must(t, l.Release(t.Context()))
}

func TestAMissingNamespaceIsCreated(t *testing.T) {
	namespace := teststore.NewName()
	l, err := Acquire(t.Context(), cluster.Admin, namespace, "app", nil)
	must(t, err)
	object, err := stored(t, namespace)
	must(t, err)
	if seconds := *object.Spec.LeaseDurationSeconds; seconds != 30 {
		t.Errorf("the duration is %d s", seconds)
	}
	must(t, l.Release(t.Context()))
}

func TestANamespaceRoleIsEnough(t *testing.T) {
	namespace := cluster.Namespace(t)
	l := hold(t, cluster.Limited(t, namespace, coordinationv1.GroupName, "leases", "get", "create", "update", "delete"), namespace, renewing)
	awaitRenewal(t, l)
	must(t, l.Release(t.Context()))
	wantGone(t, namespace)

	_, err := Acquire(t.Context(), cluster.Limited(t, namespace, "", "pods", "get"), namespace, "app", nil)
	if err == nil || !strings.Contains(err.Error(), "grant get, watch, create, update and delete on leases") {
		t.Errorf("without the Role: %v", err)
	}
}

func TestALivingHolderIsNamed(t *testing.T) {
	namespace := cluster.Namespace(t)
	first := hold(t, cluster.Admin, namespace, renewing)
	var waitedFor []string
	_, err := Acquire(t.Context(), cluster.Admin, namespace, "app", func(holder string) { waitedFor = append(waitedFor, holder) })
	held, ok := errors.AsType[*HeldError](err)
	if !ok || !strings.Contains(err.Error(), fmt.Sprintf("%s (pid %d) since 20", Identity(), os.Getpid())) {
		t.Fatalf("got %v", err)
	}
	if len(waitedFor) != 1 || waitedFor[0] != held.Holder {
		t.Errorf("waited for %q", waitedFor)
	}
	must(t, first.Check())
}

func TestOneOfManyGetsAFreeOrAbandonedLock(t *testing.T) {
	abandoned := cluster.Namespace(t)
	hold(t, cluster.Admin, abandoned, expiring)
	for _, namespace := range []string{teststore.NewName(), abandoned} {
		var winners atomic.Int32
		var group sync.WaitGroup
		for range 5 {
			group.Go(func() {
				l, err := acquire(t.Context(), cluster.Admin, namespace, "app", nil, renewing)
				if err == nil {
					winners.Add(1)
					t.Cleanup(l.stop)
				} else if _, held := errors.AsType[*HeldError](err); !held {
					t.Error(err)
				}
			})
		}
		group.Wait()
		if n := winners.Load(); n != 1 {
			t.Errorf("%d runs got the lock", n)
		}
	}
}

func TestAReplacedHolderStopsAndLeavesTheLockAlone(t *testing.T) {
	namespace := cluster.Namespace(t)
	old := hold(t, cluster.Admin, namespace, expiring)
	successor := hold(t, cluster.Admin, namespace, renewing)
	wantLost(t, old, "it is held by "+Identity())
	must(t, old.Release(t.Context()))
	awaitRenewal(t, successor)
}

func TestAWaiterTrustsOnlyItsOwnClockAndCanBeInterrupted(t *testing.T) {
	namespace := cluster.Namespace(t)
	first := hold(t, cluster.Admin, namespace, notRenewing)
	_, err := first.leases.Patch(t.Context(), first.name, types.MergePatchType,
		[]byte(`{"spec": {"renewTime": "2001-01-01T00:00:00.000000Z"}}`), metav1.PatchOptions{})
	must(t, err)
	ctx, cancel := context.WithTimeout(t.Context(), 20*often)
	defer cancel()
	if _, err := acquire(ctx, cluster.Admin, namespace, "app", nil, renewing); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v", err)
	}
}

func TestAWaiterGetsALockThatIsReleased(t *testing.T) {
	namespace := cluster.Namespace(t)
	first := hold(t, cluster.Admin, namespace, notRenewing)
	second, err := acquire(t.Context(), cluster.Admin, namespace, "app", func(string) { must(t, first.Release(t.Context())) }, renewing)
	must(t, err)
	must(t, second.Release(t.Context()))
}

func TestADeletedLeaseIsLostAndNotMadeAgain(t *testing.T) {
	namespace := cluster.Namespace(t)
	withoutWatch := cluster.Limited(t, namespace, coordinationv1.GroupName, "leases", "get", "create", "update", "delete")
	for client, with := range map[kubernetes.Interface]timing{cluster.Admin: notRenewing, withoutWatch: renewing} {
		l := hold(t, client, namespace, with)
		must(t, l.leases.Delete(t.Context(), l.name, metav1.DeleteOptions{}))
		wantLost(t, l, "it was deleted")
		wantGone(t, namespace)
		must(t, l.Release(t.Context()))
	}
}

func TestLostRepliesDoNotCostTheLock(t *testing.T) {
	namespace := cluster.Namespace(t)
	var writes atomic.Int32
	client := cluster.Through(t, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		if r.Method == http.MethodGet || !slices.Contains([]int32{1, 3, 6}, writes.Add(1)) {
			server.ServeHTTP(w, r)
			return
		}
		server.ServeHTTP(httptest.NewRecorder(), r)
		w.Header().Set("Retry-After", "0") // client-go then sends it again
		w.WriteHeader(http.StatusServiceUnavailable)
	})
	l := hold(t, client, namespace, renewing)
	for range 4 {
		awaitRenewal(t, l)
	}
	must(t, l.Release(t.Context()))
	wantGone(t, namespace)
}

func TestAHolderThatCannotRenewGivesUp(t *testing.T) {
	client := cluster.Through(t, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		if r.Method == http.MethodPost {
			server.ServeHTTP(w, r)
			return
		}
		<-r.Context().Done()
	})
	shortDeadline := renewing
	shortDeadline.renewDeadline = time.Second
	wantLost(t, hold(t, client, cluster.Namespace(t), shortDeadline), "it was not renewed for")
}

func TestAHolderThatGivesUpSaysWhatTheServerAnswered(t *testing.T) {
	var refused atomic.Bool
	client := cluster.Through(t, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		switch {
		case r.Method == http.MethodPost:
			server.ServeHTTP(w, r)
		case r.Method == http.MethodPut && !refused.Swap(true):
			kubetest.Refuse(w, http.StatusInternalServerError, "etcdserver: no leader")
		default:
			_, _ = io.Copy(io.Discard, r.Body) // only then does the server notice that the client has gone
			<-r.Context().Done()
		}
	})
	shortDeadline := renewing
	shortDeadline.renewDeadline = time.Second
	wantLost(t, hold(t, client, cluster.Namespace(t), shortDeadline), "etcdserver: no leader")
}

func TestASuspendedHolderFailsItsFirstCheck(t *testing.T) {
	l := hold(t, cluster.Admin, cluster.Namespace(t), notRenewing)
	l.mu.Lock()
	l.renewed = l.renewed.Add(-notRenewing.renewDeadline)
	l.mu.Unlock()
	if l.Check() == nil {
		t.Error("it may still write")
	}
	wantLost(t, l, "it was not renewed for")
}

func TestTheLockOutlastsAnInterruptAndAnAPIServerRestart(t *testing.T) {
	namespace := cluster.Namespace(t)
	ctx, interrupt := context.WithCancel(t.Context())
	l, err := acquire(ctx, cluster.Admin, namespace, "app", nil, renewing)
	interrupt()
	must(t, err)
	must(t, cluster.RestartAPIServer(t.Context()))
	awaitRenewal(t, l)
	must(t, l.Release(ctx))
	wantGone(t, namespace)
}
