package helmstore

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	releasecommon "helm.sh/helm/v4/pkg/release/common"
	release "helm.sh/helm/v4/pkg/release/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kdeploy/kdeploy/internal/kube"
	"github.com/kdeploy/kdeploy/internal/object"
)

// Manager is the field manager of Helm's CLI.
const Manager = "helm"

const handoverDescription = "Handed over by kdeploy"

// IsHandedOver reports whether kdeploy has written this revision.
func (r *Release) IsHandedOver() bool { return r.Info.Description == handoverDescription }

// Exists reports whether Helm has a release that is not uninstalled, as far as its namespace's Secrets may be listed. It decodes no record.
func Exists(ctx context.Context, client *kube.Client, namespace, name string) (bool, error) {
	records, err := recordsOf(ctx, client, namespace, name)
	if apierrors.IsForbidden(err) {
		return false, nil
	}
	return len(records) > 0 && statusOf(records[len(records)-1]) != releasecommon.StatusUninstalled, err
}

// CheckSize fails if Write would, for the size of the record.
func CheckSize(r *release.Release) error {
	_, err := encode(asDeployed(r, r.Version))
	return err
}

// Write stores a release as its deployed revision, after any that Helm has. A repetition writes no further revision.
func Write(ctx context.Context, client *kube.Client, r *release.Release) error {
	earlier, err := recordsOf(ctx, client, r.Namespace, r.Name)
	if err != nil {
		return err
	}
	version, isWritten := max(r.Version, 1), false
	if len(earlier) > 0 {
		last := earlier[len(earlier)-1]
		version, isWritten = max(version, revisionOf(last)+1), holds(ctx, client, last, r)
	}
	if isWritten {
		earlier = earlier[:len(earlier)-1]
	} else if err := create(ctx, client, asDeployed(r, version)); err != nil {
		return fmt.Errorf("write Helm's record of the release %q: %w", r.Name, err)
	}
	for _, record := range earlier {
		if statusOf(record) == releasecommon.StatusDeployed {
			if err := supersede(ctx, client, record); err != nil && !apierrors.IsNotFound(err) {
				return fmt.Errorf("mark Helm's %s as superseded: %w", object.IDOf(record), err)
			}
		}
	}
	return nil
}

// asDeployed names client-side apply as the release's method. Helm and Flux then upgrade it by a patch from its manifest, which
// removes the fields that the chart drops. By a server-side apply only the one whose field manager owns those would remove them.
func asDeployed(r *release.Release, version int) *release.Release {
	deployed, now := new(*r), time.Now().UTC().Truncate(time.Second)
	deployed.Version, deployed.ApplyMethod = version, string(release.ApplyMethodClientSideApply)
	deployed.Info = &release.Info{FirstDeployed: now, LastDeployed: now, Status: releasecommon.StatusDeployed, Description: handoverDescription, Notes: r.Info.Notes}
	return deployed
}

// recordsOf returns the metadata of a release's Secrets, oldest first.
func recordsOf(ctx context.Context, client *kube.Client, namespace, name string) ([]*unstructured.Unstructured, error) {
	records, err := client.List(ctx, kube.Query{
		Kind: corev1.SchemeGroupVersion.WithKind("Secret"), Namespace: namespace, Labels: ownerSelector + ",name=" + name, Detail: kube.Metadata,
	})
	if err != nil {
		return nil, fmt.Errorf("list Helm's records of the release %q: %w", name, err)
	}
	slices.SortFunc(records, func(a, b *unstructured.Unstructured) int { return revisionOf(a) - revisionOf(b) })
	return records, nil
}

// holds reports whether an interrupted run has written that record for the same release.
func holds(ctx context.Context, client *kube.Client, record *unstructured.Unstructured, r *release.Release) bool {
	stored, err := read(ctx, client, record)
	return err == nil && statusOf(record) == releasecommon.StatusDeployed && stored.Info != nil && stored.Info.Description == handoverDescription &&
		stored.Manifest == r.Manifest && sameJSON(stored.Config, r.Config)
}

func sameJSON(a, b map[string]any) bool {
	textA, errA := json.Marshal(a)
	textB, errB := json.Marshal(b)
	return len(a)+len(b) == 0 || errA == nil && errB == nil && bytes.Equal(textA, textB)
}

func create(ctx context.Context, client *kube.Client, r *release.Release) error {
	data, err := encode(r)
	if err != nil {
		return err
	}
	_, err = client.Typed.CoreV1().Secrets(r.Namespace).Create(ctx, &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprintf("sh.helm.release.v1.%s.v%d", r.Name, r.Version), Labels: map[string]string{
			"owner": "helm", "name": r.Name, "status": string(r.Info.Status), "version": strconv.Itoa(r.Version),
			"createdAt": strconv.FormatInt(r.Info.LastDeployed.Unix(), 10),
		}},
		Type: "helm.sh/release.v1", Data: map[string][]byte{"release": data},
	}, metav1.CreateOptions{FieldManager: Manager})
	return err
}

// supersede changes only the label of a record that cannot be used. Helm finds the deployed revision by that.
func supersede(ctx context.Context, client *kube.Client, record *unstructured.Unstructured) error {
	patch := map[string]any{"metadata": map[string]any{"labels": map[string]any{"status": releasecommon.StatusSuperseded}}}
	if stored, err := read(ctx, client, record); err == nil && stored.Info != nil {
		stored.Info.Status = releasecommon.StatusSuperseded
		if data, err := encode(stored); err == nil {
			patch["data"] = map[string][]byte{"release": data}
		}
	}
	_, err := client.MergePatchAs(ctx, Manager, object.IDOf(record), "v1", patch)
	return err
}

func encode(r *release.Release) ([]byte, error) {
	var zipped bytes.Buffer
	zipper, _ := gzip.NewWriterLevel(&zipped, gzip.BestCompression) // the level is valid
	if err := errors.Join(json.NewEncoder(zipper).Encode(r), zipper.Close()); err != nil {
		return nil, err
	}
	data := base64.StdEncoding.AppendEncode(nil, zipped.Bytes())
	if len(data) > corev1.MaxSecretSize {
		return nil, fmt.Errorf("the Helm record of the release %q would be too large: %d KiB, and a Secret holds %d KiB; "+
			"leave files out of the chart with .helmignore, or hand it over without that record", r.Name, len(data)>>10, corev1.MaxSecretSize>>10)
	}
	return data, nil
}
