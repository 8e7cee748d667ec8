package model

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

const stateNamespace = "kdeploy-system"

// object is what the invariants need of a live object.
type object struct {
	uid      string
	version  string
	password string
	// content is a hash of the data, and digest is a workload's digest of its config.
	content, digest string
	// owned says that the object has the deployment's owner label.
	owned bool
}

// snapshot leaves out hooks, objects that are being deleted, and the Job that removes itself.
type snapshot map[key]object

func (s snapshot) has(k key) bool { _, found := s[k]; return found }

func (d *deployment) snapshot() snapshot {
	resources := []schema.GroupVersionResource{
		{Version: "v1", Resource: "configmaps"}, {Version: "v1", Resource: "secrets"}, {Version: "v1", Resource: "pods"},
		{Version: "v1", Resource: "persistentvolumeclaims"}, {Group: "batch", Version: "v1", Resource: "jobs"},
		{Group: "apps", Version: "v1", Resource: "deployments"},
	}
	crds := schema.GroupVersionResource{Group: "apiextensions.k8s.io", Version: "v1", Resource: "customresourcedefinitions"}
	if d.scenario.hasCRD {
		resources = append(resources, crds, schema.GroupVersionResource{Group: d.id + ".example.com", Version: "v1", Resource: "widgets"})
	}
	live := snapshot{}
	for _, resource := range resources {
		namespace := d.id
		if resource == crds {
			namespace = ""
		}
		list, err := d.client.Resource(resource).Namespace(namespace).List(d.t.Context(), metav1.ListOptions{LabelSelector: "model=" + d.id})
		if apierrors.IsNotFound(err) && resource.Resource == "widgets" {
			continue
		}
		must(d.t, err)
		for _, item := range list.Items {
			if _, isMap, _ := unstructured.NestedMap(item.Object, "spec", "limits"); item.GetKind() == "Widget" && !isMap {
				d.t.Fatalf("the Widget's limits are no map: %v", item.Object["spec"])
			}
			if k := keyOf(item.GetKind(), item.GetName()); item.GetDeletionTimestamp() == nil && k != expiringKey {
				password, _, _ := unstructured.NestedString(item.Object, "data", "password")
				digest, _, _ := unstructured.NestedString(item.Object, "spec", "template", "metadata", "annotations", "kdeploy.io/config-digest")
				labels, content := item.GetLabels(), fmt.Sprintf("%.4x", sha256.Sum256(fmt.Append(nil, item.Object["data"])))
				live[k] = object{string(item.GetUID()), labels["version"], password, content, digest, labels["kdeploy.io/deployment"] == d.name}
			}
		}
	}
	if store, exists := d.store(); exists {
		live[storeKey] = store
	}
	if stash, found := d.stash(); found {
		live[stashKey] = stash
	}
	return live
}

func (d *deployment) hooksLeftBy(chart slot) (left []key) {
	list, err := cluster.Admin.CoreV1().ConfigMaps(d.id).List(d.t.Context(), metav1.ListOptions{LabelSelector: "kdeploy.io/hook-of"})
	must(d.t, err)
	for _, item := range list.Items {
		k := keyOf("ConfigMap", item.Name)
		if owner, _, _ := k.hook(); owner == chart {
			left = append(left, k)
		}
	}
	return left
}

// stash reads the Pulumi project's resource from its checkpoint. Its version is encrypted there.
func (d *deployment) stash() (_ object, found bool) {
	data, err := os.ReadFile(filepath.Join(d.dir, "stacks/.pulumi/stacks/infra", d.id+".json"))
	if errors.Is(err, fs.ErrNotExist) {
		return object{}, false
	}
	must(d.t, err)
	var stored struct {
		Checkpoint struct {
			Latest struct{ Resources []struct{ Type, ID string } }
		}
	}
	must(d.t, json.Unmarshal(data, &stored))
	for _, resource := range stored.Checkpoint.Latest.Resources {
		if strings.HasSuffix(resource.Type, ":Stash") {
			return object{uid: resource.ID, owned: true}, true
		}
	}
	return object{}, false
}

func (d *deployment) stateSelector() metav1.ListOptions {
	return metav1.ListOptions{LabelSelector: "kdeploy.io/state-of=" + d.name}
}

func (d *deployment) deleteState() {
	must(d.t, cluster.Admin.CoreV1().Secrets(stateNamespace).DeleteCollection(d.t.Context(), metav1.DeleteOptions{}, d.stateSelector()))
}

// deleteLock saves the next command the 30 seconds that the lock of a killed one lasts.
func (d *deployment) deleteLock() {
	for _, name := range []string{d.name, d.name + otherSuffix} {
		if err := cluster.Admin.CoordinationV1().Leases(stateNamespace).Delete(d.t.Context(), "kdeploy-"+name, metav1.DeleteOptions{}); !apierrors.IsNotFound(err) {
			must(d.t, err)
		}
	}
}

// stored returns the state's records, and every file in the user's folder, home and TMPDIR.
func (d *deployment) stored() map[string][]byte {
	all := map[string][]byte{}
	secrets, err := cluster.Admin.CoreV1().Secrets(stateNamespace).List(d.t.Context(), d.stateSelector())
	must(d.t, err)
	for _, secret := range secrets.Items {
		reader, err := gzip.NewReader(bytes.NewReader(secret.Data["gzip"]))
		must(d.t, err)
		all[secret.Name], err = io.ReadAll(reader)
		must(d.t, err)
	}
	must(d.t, filepath.WalkDir(d.dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			all[path], err = os.ReadFile(path)
		}
		if errors.Is(err, fs.ErrNotExist) { // the engine of a killed command is still cleaning up
			return nil
		}
		return err
	}))
	return all
}
