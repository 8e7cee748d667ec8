package ready

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestAPodThatARolloutHasStoppedHasNotCrashed(t *testing.T) {
	killed := corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{ExitCode: 137}}
	for _, test := range []struct {
		policy  corev1.RestartPolicy
		deleted *metav1.Time
		crashed bool
	}{
		{corev1.RestartPolicyAlways, &metav1.Time{}, false},
		{corev1.RestartPolicyAlways, nil, true},
		{corev1.RestartPolicyNever, &metav1.Time{}, true},
	} {
		pod := &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{DeletionTimestamp: test.deleted},
			Spec:       corev1.PodSpec{RestartPolicy: test.policy},
			Status:     corev1.PodStatus{Phase: corev1.PodFailed, ContainerStatuses: []corev1.ContainerStatus{{Name: "main", State: killed}}},
		}
		if crashed(pod) != test.crashed {
			t.Errorf("%+v: the problem is %+v", test, problemOf(pod))
		}
	}
}
