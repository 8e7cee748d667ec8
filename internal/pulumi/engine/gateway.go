package engine

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"maps"
	"net"
	"net/http"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/version"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/yaml"

	"github.com/kdeploy/kdeploy/internal/object"
)

// serveGateway is the API server as the Kubernetes provider sees it. It knows
// only the stack's kinds and has an empty OpenAPI document, so the provider
// costs the same on any cluster. It relays nothing but applies of members.
func serveGateway(folder *Folder, stack Stack) (env map[string]string, stop func(), err error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, nil, err
	}
	root := "/" + rand.Text() // other users of this machine cannot guess it
	server := &http.Server{
		Handler:           http.StripPrefix(root, newGateway(stack)),
		ReadHeaderTimeout: time.Minute, ErrorLog: log.New(io.Discard, "", 0),
	}
	kubeconfig := filepath.Join(folder.dir, "kubeconfig")
	err = clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{"gateway": {Server: "http://" + listener.Addr().String() + root}},
		Contexts:       map[string]*clientcmdapi.Context{"gateway": {Cluster: "gateway"}},
		CurrentContext: "gateway",
	}, kubeconfig)
	if err != nil {
		_ = listener.Close()
		return nil, nil, err
	}
	go func() { _ = server.Serve(listener) }() // ends with Close
	const unlimited = "1000000"
	return map[string]string{
		"KUBECONFIG": kubeconfig, "PULUMI_K8S_CLIENT_QPS": unlimited, "PULUMI_K8S_CLIENT_BURST": unlimited,
		"PULUMI_K8S_SUPPRESS_DEPRECATION_WARNINGS": "true",
	}, func() { _ = server.Close() }, nil
}

func newGateway(stack Stack) http.Handler {
	mux := http.NewServeMux()
	serve := func(path string, document any) {
		mux.HandleFunc("GET "+path, func(w http.ResponseWriter, _ *http.Request) { reply(w, http.StatusOK, document) })
	}
	parts := append(strings.Split(strings.TrimPrefix(stack.KubeVersion, "v"), "."), "")
	serve("/version", version.Info{GitVersion: stack.KubeVersion, Major: parts[0], Minor: parts[1]})
	mux.HandleFunc("GET /openapi/v2", func(http.ResponseWriter, *http.Request) {})

	groups := map[string]metav1.APIGroup{}
	for groupVersion, resources := range resourcesOf(stack.Members) {
		list := metav1.APIResourceList{GroupVersion: groupVersion.String(), APIResources: resources}
		if groupVersion.Group == "" {
			serve(path.Join("/api", groupVersion.Version), list)
			continue
		}
		serve(path.Join("/apis", groupVersion.String()), list)
		group := groups[groupVersion.Group]
		group.Name = groupVersion.Group
		group.PreferredVersion = metav1.GroupVersionForDiscovery{GroupVersion: groupVersion.String(), Version: groupVersion.Version}
		group.Versions = append(group.Versions, group.PreferredVersion)
		groups[groupVersion.Group] = group
	}
	serve("/api", metav1.APIVersions{Versions: []string{"v1"}})
	serve("/apis", metav1.APIGroupList{Groups: slices.Collect(maps.Values(groups))})

	mux.HandleFunc("PATCH /", func(w http.ResponseWriter, r *http.Request) {
		reference := &unstructured.Unstructured{}
		body, err := io.ReadAll(r.Body)
		if err == nil {
			err = yaml.Unmarshal(body, reference)
		}
		if err == nil {
			err = stack.Apply(r.Context(), object.IDOf(reference))
		}
		if err != nil {
			// The cause can hold a secret, and kdeploy reports it itself.
			refusal := apierrors.NewBadRequest("it was not applied").Status()
			refusal.APIVersion, refusal.Kind = "v1", "Status"
			reply(w, http.StatusBadRequest, refusal)
			return
		}
		reply(w, http.StatusOK, Member{ID: object.IDOf(reference), Version: reference.GroupVersionKind().Version}.reference())
	})
	return mux
}

func reply(w http.ResponseWriter, status int, document any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(document) // the engine reports a broken reply
}

func resourcesOf(members []Member) map[schema.GroupVersion][]metav1.APIResource {
	// client-go takes a version without resources for a failure.
	members = append([]Member{{ID: object.ID{Kind: "Namespace"}, Version: "v1"}}, members...)
	all := map[schema.GroupVersion][]metav1.APIResource{}
	for _, member := range members {
		groupVersion := schema.GroupVersion{Group: member.Group, Version: member.Version}
		if !slices.ContainsFunc(all[groupVersion], func(r metav1.APIResource) bool { return r.Kind == member.Kind }) {
			all[groupVersion] = append(all[groupVersion], metav1.APIResource{
				Name: strings.ToLower(member.Kind) + "s", Kind: member.Kind, Namespaced: member.Namespace != "", Verbs: []string{"patch"},
			})
		}
	}
	return all
}

func (m Member) reference() map[string]any {
	u := &unstructured.Unstructured{}
	u.SetGroupVersionKind(m.GroupKind().WithVersion(m.Version))
	u.SetNamespace(m.Namespace)
	u.SetName(m.Name)
	return u.Object
}

// referencesTo is a YAML stream of objects that have nothing but an identity.
func referencesTo(members []Member) (string, error) {
	var stream strings.Builder
	for _, member := range members {
		document, err := yaml.Marshal(member.reference())
		if err != nil {
			return "", err
		}
		fmt.Fprintf(&stream, "---\n%s", document)
	}
	return stream.String(), nil
}
