// Package helmstore reads the releases that Helm has stored in Secrets. helmfile, Flux and Terraform store theirs the same way.
package helmstore

import (
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"

	releasecommon "helm.sh/helm/v4/pkg/release/common"
	release "helm.sh/helm/v4/pkg/release/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/validate/content"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kdeploy/kdeploy/internal/kube"
	"github.com/kdeploy/kdeploy/internal/limited"
	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/internal/source/manifest"
)

const (
	ownerSelector = "owner=helm"
	// maxRecord is for the decompressed record. A Secret holds 1 MiB, and a real chart compresses by far less than this.
	maxRecord limited.Size = 64 << 20
)

// List returns the latest revision of each release that is stored in a namespace, or for "" in any. It leaves out the uninstalled ones.
func List(ctx context.Context, client *kube.Client, namespace string) ([]*release.Release, error) {
	return list(ctx, client, namespace, ownerSelector)
}

// Find returns nil for a release that Helm does not have, or that may not be read.
func Find(ctx context.Context, client *kube.Client, namespace, name string) (*release.Release, error) {
	if len(content.IsLabelValue(name)) > 0 {
		return nil, nil
	}
	// Flux can store a release in another namespace than its objects.
	for _, storedIn := range []string{namespace, ""} {
		found, err := list(ctx, client, storedIn, ownerSelector+",name="+name)
		if err != nil && !apierrors.IsForbidden(err) {
			return nil, err
		}
		if i := slices.IndexFunc(found, func(r *release.Release) bool { return r.Namespace == namespace }); i >= 0 {
			return found[i], nil
		}
	}
	return nil, nil
}

func list(ctx context.Context, client *kube.Client, namespace, selector string) ([]*release.Release, error) {
	secrets, err := client.List(ctx, kube.Query{Kind: corev1.SchemeGroupVersion.WithKind("Secret"), Namespace: namespace, Labels: selector, Detail: kube.Metadata})
	if err != nil {
		return nil, fmt.Errorf("list Helm's releases: %w", err)
	}
	revision := func(secret *unstructured.Unstructured) int {
		number, _ := strconv.Atoi(secret.GetLabels()["version"]) // anything else comes first
		return number
	}
	slices.SortFunc(secrets, func(a, b *unstructured.Unstructured) int { return cmp.Compare(revision(a), revision(b)) })
	latest := map[string]*unstructured.Unstructured{}
	for _, secret := range secrets {
		latest[secret.GetLabels()["name"]+" "+secret.GetNamespace()] = secret
	}
	var releases []*release.Release
	for _, key := range slices.Sorted(maps.Keys(latest)) {
		secret := latest[key]
		if secret.GetLabels()["status"] == string(releasecommon.StatusUninstalled) {
			continue
		}
		stored, err := read(ctx, client, secret)
		if err != nil {
			return nil, fmt.Errorf("read Helm's %s: %w", object.IDOf(secret), err)
		}
		if stored.Chart != nil && stored.Chart.Metadata != nil && stored.Info != nil {
			releases = append(releases, stored)
		}
	}
	return releases, nil
}

// read stands in for Helm's driver, which decompresses without a limit and takes no context.
func read(ctx context.Context, client *kube.Client, listed *unstructured.Unstructured) (*release.Release, error) {
	secret, err := client.Typed.CoreV1().Secrets(listed.GetNamespace()).Get(ctx, listed.GetName(), metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	data, err := base64.StdEncoding.DecodeString(string(secret.Data["release"]))
	if isGzip := bytes.HasPrefix(data, []byte("\x1f\x8b")); err == nil && isGzip {
		data, err = maxRecord.Gunzip(data)
	}
	var stored release.Release
	if err == nil {
		err = json.Unmarshal(data, &stored)
	}
	if err != nil {
		return nil, fmt.Errorf("its record cannot be used: %w; repair or delete that Secret", err)
	}
	return &stored, nil
}

// Objects decodes a release's manifest, which has no hooks.
func Objects(ctx context.Context, r *release.Release) ([]*object.Object, error) {
	return manifest.DecodeTemplate(ctx, "the manifest of "+r.Name, r.Manifest, nil)
}
