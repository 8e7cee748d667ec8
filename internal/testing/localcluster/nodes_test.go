package localcluster

import (
	"fmt"
	"testing"
)

func testFates(t *testing.T, c *Cluster) {
	const status = `-o=jsonpath={.status.phase} {.status.conditions[?(@.type=="Ready")].status} ` +
		`{.status.containerStatuses[0].state..reason}{.status.containerStatuses[0].state..exitCode}`
	for i, test := range []struct{ fate, restart, want string }{
		{"", "Always", "Running True "},
		{"", "Never", "Succeeded False Completed0"},
		{"", "OnFailure", "Succeeded False Completed0"},
		{"image-pull", "Always", "Pending False ImagePullBackOff"},
		{"fail", "Never", "Failed False Error1"},
		{"fail", "Always", "Running False CrashLoopBackOff"},
		{"hang", "Never", "Running False "},
	} {
		name := fmt.Sprintf("fate-%d", i)
		args := []string{"run", name, "--image=app", "--restart=" + test.restart}
		if test.fate != "" {
			args = append(args, "--labels="+FateLabel+"="+test.fate)
		}
		mustKubectl(t, c, "", args...)
		eventually(t, c, test.want, "get", "pod", name, status)
	}
	if got := mustKubectl(t, c, "", "logs", "fate-4"); got != PodLog {
		t.Errorf("got the log %q, want %q", got, PodLog)
	}
}

func testClaims(t *testing.T, c *Cluster) {
	const claim = `
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: data}
spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 8Gi}}}
`
	const consumer = `
apiVersion: v1
kind: Pod
metadata: {name: consumer}
spec:
  containers: [{name: app, image: app}]
  volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]
`
	mustKubectl(t, c, claim, "create", "-f-")
	eventually(t, c, "WaitForFirstConsumer", "get", "events", "--field-selector=involvedObject.name=data", "-o=jsonpath={.items[0].reason}")
	mustKubectl(t, c, consumer, "create", "-f-")
	eventually(t, c, "Running Bound", "get", "pod/consumer", "pvc/data", "-o=jsonpath={.items[*].status.phase}")
	mustKubectl(t, c, "", "delete", "pod/consumer", "pvc/data")
	eventually(t, c, "", "get", "pv", "-o=name")
}
