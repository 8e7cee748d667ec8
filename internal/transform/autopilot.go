package transform

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/internal/object/fieldpath"
)

// autopilot marks the fields that GKE Autopilot changes. It does not predict their values:
// the rules change between versions, and a dry run returns what will be stored.
type autopilot struct{}

func (autopilot) apply(s *applyState, o *object.Object) error {
	id := o.ID()
	warnRejected := func(at fieldpath.Path, what string) {
		s.warn(fmt.Sprintf("%s: %s: GKE Autopilot refuses %s", id, at, what))
	}
	if id.Namespace == "kube-system" || id.Namespace == "gke-gmp-system" || strings.HasPrefix(id.Namespace, "gke-managed-") {
		warnRejected(fieldpath.MustParse("metadata.namespace"), "writes to "+id.Namespace+"; use another namespace, or exclude the object")
	}
	if isWebhookConfiguration(id) {
		mark(&o.Adjusted, "autopilot", fieldpath.MustParse("webhooks[*].namespaceSelector"))
	}
	keys := id.PodSpecKeys()
	if keys == nil {
		return nil
	}
	at := fieldpath.MustParse(strings.Join(keys, "."))
	annotations := fieldpath.MustParse("metadata.annotations")
	mark(&o.Hidden, "autopilot",
		annotations.Key("autopilot.gke.io/resource-adjustment"),
		annotations.Key("autopilot.gke.io/warden-version"))
	for _, list := range []string{"containers", "initContainers"} {
		each := at.Key(list).With(fieldpath.Step{Kind: fieldpath.Every})
		mark(&o.Adjusted, "autopilot", each.Key("resources"), each.Key("securityContext"))
	}
	mark(&o.Adjusted, "autopilot", at.Key("tolerations"), at.Key("securityContext"))
	findHostAccess(lookup[map[string]any](o.Object, keys...), at, warnRejected)
	return nil
}

func findHostAccess(pod map[string]any, at fieldpath.Path, warnRejected func(at fieldpath.Path, what string)) {
	const advice = "; remove it with a patch, or exclude the object"
	for _, key := range []string{"hostIPC", "hostNetwork", "hostPID"} {
		if lookup[bool](pod, key) {
			warnRejected(at.Key(key), "access to the node's namespaces"+advice)
		}
	}
	var writableMounts []string
	for _, list := range []string{"containers", "initContainers"} {
		for i, container := range lookup[[]any](pod, list) {
			if lookup[bool](container, "securityContext", "privileged") {
				warnRejected(at.Key(list).Item(container, i).Key("securityContext").Key("privileged"), "privileged containers"+advice)
			}
			for _, mount := range lookup[[]any](container, "volumeMounts") {
				if !lookup[bool](mount, "readOnly") {
					writableMounts = append(writableMounts, lookup[string](mount, "name"))
				}
			}
		}
	}
	for i, volume := range lookup[[]any](pod, "volumes") {
		hostPath := lookup[string](volume, "hostPath", "path")
		isLog := strings.HasPrefix(path.Clean(hostPath)+"/", "/var/log/")
		if hostPath != "" && (!isLog || slices.Contains(writableMounts, lookup[string](volume, "name"))) {
			warnRejected(at.Key("volumes").Item(volume, i).Key("hostPath"), "hostPath volumes other than a read-only /var/log"+advice)
		}
	}
}
