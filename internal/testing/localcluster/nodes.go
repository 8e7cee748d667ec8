package localcluster

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
)

const nodeCount = 3

//go:embed kwok.yaml
var kwokConfig []byte

func (c *Cluster) startNodes(ctx context.Context) error {
	if err := errors.Join(c.writeFile("kwok.yaml", kwokConfig), c.writeFile("pod.log", containerLog())); err != nil {
		return err
	}
	for i := range nodeCount {
		if _, err := c.client.CoreV1().Nodes().Create(ctx, node(i), metav1.CreateOptions{}); err != nil {
			return err
		}
	}
	if _, err := c.client.StorageV1().StorageClasses().Create(ctx, defaultStorageClass(), metav1.CreateOptions{}); err != nil {
		return err
	}
	running, stop := context.WithCancel(context.WithoutCancel(ctx))
	c.onStop(stop)
	go wait.UntilWithContext(running, c.removePods, time.Second)
	// KWOK 0.8 now and then crashes on its first node.
	var err error
	for range 3 {
		if err = c.startKubelets(ctx); err == nil || c.processes.failure() == nil {
			break
		}
		c.processes.kill("kwok")
	}
	return err
}

func (c *Cluster) startKubelets(ctx context.Context) error {
	err := c.processes.start("kwok",
		"--kubeconfig="+c.path(controllersConfig),
		"--config="+c.path("kwok.yaml"),
		"--manage-all-nodes",
		"--node-lease-duration-seconds=0",
		"--cidr=10.244.0.1/16",
		"--node-ip=127.0.0.1",
		"--node-port="+strconv.Itoa(c.ports.kubelet),
		"--server-address="+loopback(c.ports.kubelet),
		"--tls-cert-file="+certFile,
		"--tls-private-key-file="+keyFile,
	)
	if err != nil {
		return err
	}
	return c.await(ctx, "the nodes and controllers", c.readyForPods)
}

// removePods deletes terminating pods by UID, as a kubelet does, until a request fails. KWOK deletes by name,
// which can hit the pod's successor.
func (c *Cluster) removePods(ctx context.Context) {
	events, err := c.client.CoreV1().Pods(metav1.NamespaceAll).Watch(ctx, metav1.ListOptions{})
	if err != nil {
		return
	}
	defer events.Stop()
	for event := range events.ResultChan() {
		pod, ok := event.Object.(*corev1.Pod)
		if !ok || pod.DeletionGracePeriodSeconds == nil || *pod.DeletionGracePeriodSeconds == 0 {
			continue
		}
		err := c.client.CoreV1().Pods(pod.Namespace).Delete(ctx, pod.Name, metav1.DeleteOptions{
			GracePeriodSeconds: new(int64(0)),
			Preconditions:      &metav1.Preconditions{UID: &pod.UID},
		})
		if err != nil && !apierrors.IsNotFound(err) && !apierrors.IsConflict(err) {
			return
		}
	}
}

func (c *Cluster) readyForPods(ctx context.Context) error {
	nodes, err := c.client.CoreV1().Nodes().List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	for _, node := range nodes.Items {
		if node.Status.Phase != corev1.NodeRunning {
			return fmt.Errorf("%s is not running", node.Name)
		}
	}
	_, err = c.client.CoreV1().ServiceAccounts(metav1.NamespaceDefault).Get(ctx, "default", metav1.GetOptions{})
	return err
}

func node(index int) *corev1.Node {
	name := fmt.Sprintf("node-%d", index)
	capacity := corev1.ResourceList{
		corev1.ResourceCPU:              resource.MustParse("1000"),
		corev1.ResourceMemory:           resource.MustParse("4Ti"),
		corev1.ResourceEphemeralStorage: resource.MustParse("4Ti"),
		corev1.ResourcePods:             resource.MustParse("2000"),
	}
	return &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{
			corev1.LabelHostname:     name,
			corev1.LabelOSStable:     "linux",
			corev1.LabelArchStable:   "amd64", // what the Autopilot stand-in tolerates
			corev1.LabelTopologyZone: fmt.Sprintf("zone-%d", index),
		}},
		Status: corev1.NodeStatus{Capacity: capacity, Allocatable: capacity},
	}
}

func defaultStorageClass() *storagev1.StorageClass {
	return &storagev1.StorageClass{
		ObjectMeta: metav1.ObjectMeta{
			Name:        "standard",
			Annotations: map[string]string{"storageclass.kubernetes.io/is-default-class": "true"},
		},
		Provisioner:          "kdeploy.test/simulated",
		VolumeBindingMode:    new(storagev1.VolumeBindingWaitForFirstConsumer),
		AllowVolumeExpansion: new(true),
	}
}

// containerLog is PodLog as a container runtime stores it.
func containerLog() []byte {
	var log []byte
	for line := range strings.Lines(PodLog) {
		log = fmt.Appendf(log, "%s stdout F %s", time.Now().UTC().Format(time.RFC3339Nano), line)
	}
	return log
}
