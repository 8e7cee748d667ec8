// Package helmstore reads the releases that Helm has stored in Secrets. helmfile, Flux and Terraform store theirs the same way.
package helmstore

import (
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"
	releasecommon "helm.sh/helm/v4/pkg/release/common"
	release "helm.sh/helm/v4/pkg/release/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/validation"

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

// Release is the revision that Helm has deployed. If none has ever succeeded, it is the latest.
type Release struct {
	*release.Release
	// StoredIn is the namespace of the records. Flux can store a release in another namespace than its objects.
	StoredIn string
	// LastRevision and LastStatus are the latest revision's, which may have failed.
	LastRevision int
	LastStatus   releasecommon.Status
	// record is the Secret that holds the release.
	record *unstructured.Unstructured
	// unfinished are the Secrets of the other revisions that have failed or are pending.
	unfinished []*unstructured.Unstructured
}

// DamagedError is about a record that cannot be used, or may not be read.
type DamagedError struct {
	Secret object.ID
	// Release is the name in the Secret's label.
	Release string
	Err     error
}

func (e *DamagedError) Error() string {
	if apierrors.IsForbidden(e.Err) {
		return fmt.Sprintf("Helm's record in %s cannot be read: %v; use credentials that may get that Secret", e.Secret, e.Err)
	}
	return fmt.Sprintf("Helm's record in %s cannot be used: %v; repair or delete that Secret", e.Secret, e.Err)
}

func (e *DamagedError) Unwrap() error { return e.Err }

func damagedError(secret *unstructured.Unstructured, cause error) *DamagedError {
	return &DamagedError{Secret: object.IDOf(secret), Release: secret.GetLabels()["name"], Err: cause}
}

// Damaged returns the error for a release whose content turns out to be unusable.
func (r *Release) Damaged(cause error) *DamagedError { return damagedError(r.record, cause) }

// List returns the releases that are stored in a namespace, or for "" in any, without the uninstalled ones.
// If names are given, it reads no others. A release whose record is deleted meanwhile is left out.
func List(ctx context.Context, client *kube.Client, namespace string, names ...string) (releases []*Release, damaged []*DamagedError, _ error) {
	selector := ownerSelector
	if len(names) > 0 {
		names = slices.DeleteFunc(slices.Clone(names), func(name string) bool { return chartutil.ValidateReleaseName(name) != nil })
		if len(names) == 0 {
			return nil, nil, nil
		}
		selector += ",name in (" + strings.Join(names, ",") + ")"
	}
	secrets, err := client.List(ctx, kube.Query{Kind: corev1.SchemeGroupVersion.WithKind("Secret"), Namespace: namespace, Labels: selector, Detail: kube.Metadata})
	if err != nil {
		return nil, nil, fmt.Errorf("list Helm's releases: %w", err)
	}
	slices.SortFunc(secrets, func(a, b *unstructured.Unstructured) int { return cmp.Compare(revisionOf(b), revisionOf(a)) })
	histories := map[string][]*unstructured.Unstructured{}
	for _, secret := range secrets {
		key := secret.GetLabels()["name"] + " " + secret.GetNamespace()
		histories[key] = append(histories[key], secret)
	}
	for _, key := range slices.Sorted(maps.Keys(histories)) {
		if statusOf(histories[key][0]) == releasecommon.StatusUninstalled {
			continue
		}
		found, err := readDeployed(ctx, client, histories[key])
		if damage, isDamaged := errors.AsType[*DamagedError](err); isDamaged {
			damaged = append(damaged, damage)
		} else if err == nil {
			releases = append(releases, found)
		} else if !apierrors.IsNotFound(err) {
			return nil, nil, err
		}
	}
	return releases, damaged, nil
}

// Find returns nil for a release that Helm does not have, or that may not be read.
func Find(ctx context.Context, client *kube.Client, namespace, name string) (*Release, error) {
	for _, storedIn := range []string{namespace, ""} {
		found, damaged, err := List(ctx, client, storedIn, name)
		if err != nil && !apierrors.IsForbidden(err) {
			return nil, err
		}
		// A damaged record in another namespace is most likely another release's.
		if len(damaged) > 0 && storedIn != "" && !apierrors.IsForbidden(damaged[0]) {
			return nil, damaged[0]
		}
		if i := slices.IndexFunc(found, func(r *Release) bool { return r.Namespace == namespace }); i >= 0 {
			return found[i], nil
		}
	}
	return nil, nil
}

// revisionOf returns 0 for a label that is no number.
func revisionOf(secret *unstructured.Unstructured) int {
	number, _ := strconv.Atoi(secret.GetLabels()["version"])
	return number
}

func statusOf(secret *unstructured.Unstructured) releasecommon.Status {
	return releasecommon.Status(secret.GetLabels()["status"])
}

// readDeployed takes a release's Secrets with the latest first.
func readDeployed(ctx context.Context, client *kube.Client, history []*unstructured.Unstructured) (*Release, error) {
	deployed := max(0, slices.IndexFunc(history, func(secret *unstructured.Unstructured) bool { return statusOf(secret) == releasecommon.StatusDeployed }))
	stored, err := read(ctx, client, history[deployed])
	if err != nil {
		return nil, err
	}
	r := &Release{Release: stored, record: history[deployed], StoredIn: history[0].GetNamespace()}
	r.LastRevision, r.LastStatus = max(revisionOf(history[0]), stored.Version), statusOf(history[0])
	for i, secret := range history {
		if status := statusOf(secret); i != deployed && (status == releasecommon.StatusFailed || status.IsPending()) {
			r.unfinished = append(r.unfinished, secret)
		}
	}
	return r, nil
}

// read stands in for Helm's driver, which decompresses without a limit and takes no context.
func read(ctx context.Context, client *kube.Client, listed *unstructured.Unstructured) (*release.Release, error) {
	secret, err := client.Typed.CoreV1().Secrets(listed.GetNamespace()).Get(ctx, listed.GetName(), metav1.GetOptions{})
	if apierrors.IsForbidden(err) {
		return nil, damagedError(listed, err)
	} else if err != nil {
		return nil, fmt.Errorf("read Helm's %s: %w", object.IDOf(listed), err)
	}
	stored, err := decode(secret.Data["release"])
	if err != nil {
		return nil, damagedError(listed, err)
	}
	return stored, nil
}

// decode returns a release only if it has all the parts that its users rely on.
func decode(record []byte) (*release.Release, error) {
	data, err := base64.StdEncoding.DecodeString(string(record))
	if isGzip := bytes.HasPrefix(data, []byte("\x1f\x8b")); err == nil && isGzip {
		data, err = maxRecord.Gunzip(data)
	}
	var r release.Release
	if err == nil {
		err = utiljson.Unmarshal(data, &r) // keeps whole numbers exact
	}
	switch {
	case err != nil:
		return nil, err
	case r.Info == nil || r.Chart == nil || r.Chart.Metadata == nil:
		return nil, errors.New("it lacks the release's status or its chart")
	case slices.Contains(r.Hooks, nil) || slices.Contains(r.Chart.Metadata.Dependencies, nil) || slices.Contains(slices.Concat(r.Chart.Templates, r.Chart.Files), nil):
		return nil, errors.New("one of its hooks, dependencies or files is null")
	case chartutil.ValidateReleaseName(r.Name) != nil:
		return nil, fmt.Errorf("%.80q is not a release's name", r.Name)
	case len(validation.IsDNS1123Label(r.Namespace)) > 0:
		return nil, fmt.Errorf("%.80q is not a namespace's name", r.Namespace)
	}
	return &r, nil
}

// Objects decodes the release's manifest, which has no hooks.
func (r *Release) Objects(ctx context.Context) ([]*object.Object, error) {
	return objectsOf(ctx, r.Release)
}

// UnfinishedObjects returns the objects of the other revisions that have failed or are pending. Helm may have
// created any of them, and never deletes them. With an error it returns those that it could read.
func (r *Release) UnfinishedObjects(ctx context.Context, client *kube.Client) ([]*object.Object, error) {
	var all []*object.Object
	var errs []error
	for _, secret := range r.unfinished {
		stored, err := read(ctx, client, secret)
		if err == nil {
			var objects []*object.Object
			objects, err = objectsOf(ctx, stored)
			all = append(all, objects...)
		}
		if !apierrors.IsNotFound(err) {
			errs = append(errs, err)
		}
	}
	return all, cmp.Or(errs...)
}

func objectsOf(ctx context.Context, r *release.Release) ([]*object.Object, error) {
	return manifest.DecodeTemplate(ctx, fmt.Sprintf("the manifest of %s's revision %d", r.Name, r.Version), r.Manifest, nil)
}

// IDOf returns the identity that one of the release's objects has in the cluster.
func (r *Release) IDOf(o *object.Object, catalog *kube.Catalog) object.ID {
	id := o.ID()
	id.Namespace = cmp.Or(id.Namespace, r.Namespace)
	if kind, served := catalog.Kind(id.GroupKind()); served && !kind.Namespaced {
		id.Namespace = ""
	}
	return id
}
