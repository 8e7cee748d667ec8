package impact

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/version"
	psa "k8s.io/pod-security-admission/api"
	"k8s.io/pod-security-admission/policy"

	"github.com/kdeploy/kdeploy/internal/object"
)

// podSecurity has, by namespace, the Pod Security levels that a run sets or changes. A dry run cannot see those, so the server's checks are run here.
type podSecurity map[string]psa.LevelVersion

func changedPodSecurity(changes []Change) podSecurity {
	levels := podSecurity{}
	for _, c := range changes {
		if c.writes() && c.ID.IsNamespace() && enforcedIn(c.After) != enforcedIn(c.Before) {
			levels[c.ID.Name] = enforcedIn(c.After)
		}
	}
	return levels
}

// enforcedIn has no level for a namespace without the label, which gets the cluster's default.
func enforcedIn(namespace *object.Object) psa.LevelVersion {
	defaults := psa.Policy{Enforce: psa.LevelVersion{Version: psa.LatestVersion()}}
	if namespace == nil {
		return defaults.Enforce
	}
	levels, _ := psa.PolicyToEvaluate(namespace.GetLabels(), defaults) // the namespace's own dry run reports a bad label
	return levels.Enforce
}

// refusalOf has the server's words, or is empty for a pod that passes.
func (levels podSecurity) refusalOf(pod *corev1.Pod, server version.Info) string {
	level := levels[pod.Namespace]
	var latest *psa.Version
	if parsed, err := psa.ParseVersion(fmt.Sprintf("v%s.%s", server.Major, server.Minor)); err == nil {
		latest = &parsed
	}
	evaluator, err := policy.NewEvaluator(policy.DefaultChecks(), latest)
	if err != nil || level.Level == "" {
		return ""
	}
	result := policy.AggregateCheckResults(evaluator.EvaluatePod(level, &pod.ObjectMeta, &pod.Spec))
	if result.Allowed {
		return ""
	}
	return fmt.Sprintf("violates PodSecurity %q: %s", level, result.ForbiddenReason())
}
