package lease

import (
	"context"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/kdeploy/kdeploy/internal/kube"
	"github.com/kdeploy/kdeploy/internal/retry"
)

const (
	// A holder that misses two renewals counts as dead.
	renewalWait = 5 * time.Second
	renewalPoll = 250 * time.Millisecond
)

// IsRenewedBy reports whether a live run of that Identity holds a deployment's lock. It waits to see a renewal,
// because a killed run leaves its Lease behind, and the holder's clock may be wrong.
func IsRenewedBy(ctx context.Context, client kubernetes.Interface, namespace, deployment, identity string) (renewed bool, err error) {
	var first *metav1.MicroTime
	started := time.Now()
	err = retry.Do(ctx, retry.Every(renewalPoll), func(attempt int) (again bool, err error) {
		current, err := client.CoordinationV1().Leases(namespace).Get(ctx, "kdeploy-"+deployment, metav1.GetOptions{})
		switch {
		case kube.IsObjectNotFound(err):
			renewed = attempt > 1 // it was released just now
			return false, nil
		case err != nil || !strings.HasPrefix(holderOf(current), identity+" "):
			return false, err
		case attempt == 1:
			first = current.Spec.RenewTime
		}
		renewed = !current.Spec.RenewTime.Equal(first)
		return !renewed && time.Since(started) < renewalWait, nil
	})
	return renewed, err
}
