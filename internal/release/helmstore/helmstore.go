// Package helmstore reads the releases that Helm has stored in Secrets. helmfile, Flux and Terraform store theirs the same way.
package helmstore

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"

	releasecommon "helm.sh/helm/v4/pkg/release/common"
	release "helm.sh/helm/v4/pkg/release/v1"
	"helm.sh/helm/v4/pkg/storage/driver"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/validate/content"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/kdeploy/kdeploy/internal/kube"
	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/internal/source/manifest"
)

const ownerSelector = "owner=helm"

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
		decoded, err := driver.NewSecrets(withContext{client.Typed.CoreV1().Secrets(secret.GetNamespace()), ctx}).Get(secret.GetName())
		if err != nil {
			return nil, fmt.Errorf("read Helm's %s: %w", object.IDOf(secret), err)
		}
		if stored, ok := decoded.(*release.Release); ok && stored.Chart != nil && stored.Chart.Metadata != nil && stored.Info != nil {
			releases = append(releases, stored)
		}
	}
	return releases, nil
}

// withContext lets an interrupt reach the requests of Helm's driver, which takes no context.
type withContext struct {
	typedcorev1.SecretInterface
	ctx context.Context
}

func (w withContext) Get(_ context.Context, name string, opts metav1.GetOptions) (*corev1.Secret, error) {
	return w.SecretInterface.Get(w.ctx, name, opts)
}

// Objects decodes a release's manifest, which has no hooks.
func Objects(ctx context.Context, r *release.Release) ([]*object.Object, error) {
	return manifest.DecodeTemplate(ctx, "the manifest of "+r.Name, r.Manifest, nil)
}
