package localcluster

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apiserver/pkg/endpoints/request"
)

// Warden is a middleware for Proxy that stands in for the authorizer of GKE Autopilot: it denies writes, and their
// dry runs, in the namespaces that Google manages. A webhook could not, since the server rewords its denials.
func Warden(next http.Handler) http.Handler {
	parser := request.RequestInfoFactory{APIPrefixes: sets.NewString("api", "apis"), GrouplessAPIPrefixes: sets.NewString("api")}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		info, err := parser.NewRequestInfo(r)
		if err != nil || r.Method == http.MethodGet || !slices.Contains([]string{"kube-system", "gke-gmp-system"}, info.Namespace) {
			next.ServeHTTP(w, r)
			return
		}
		reason := fmt.Sprintf("User %q cannot %s resource %q in API group %q in the namespace %q: "+
			"GKE Warden authz [denied by managed-namespaces-limitation]: the namespace %[5]q is managed and the request's verb %[2]q is denied",
			adminUser, info.Verb, info.Resource, info.APIGroup, info.Namespace)
		status := apierrors.NewForbidden(schema.GroupResource{Group: info.APIGroup, Resource: info.Resource}, info.Name, errors.New(reason)).Status()
		status.APIVersion, status.Kind = "v1", "Status"
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(http.StatusForbidden)
		_ = json.NewEncoder(w).Encode(status)
	})
}
