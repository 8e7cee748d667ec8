package localcluster

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"

	admissionv1 "k8s.io/api/admission/v1"
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
)

// admit edits an object in place, or denies the request with an error.
type admit func(*unstructured.Unstructured) error

// webhook is what a webhook selects, and what it does.
type webhook struct {
	admissionregistrationv1.MutatingWebhook
	admit admit
}

// InstallWebhook has the API server call mutate for every object that matches the rules and has the labels
// in objectSelector, in dry runs too, and returns once that is in effect. An error from mutate denies the
// request. The name is that of the MutatingWebhookConfiguration; installing it again replaces it.
func (c *Cluster) InstallWebhook(ctx context.Context, name string, rules []admissionregistrationv1.RuleWithOperations,
	objectSelector map[string]string, mutate func(*unstructured.Unstructured) error,
) error {
	hook := webhook{admit: mutate}
	hook.Name, hook.Rules, hook.ObjectSelector = name, rules, &metav1.LabelSelector{MatchLabels: objectSelector}
	return c.installWebhooks(ctx, name, hook)
}

func (c *Cluster) installWebhooks(ctx context.Context, name string, hooks ...webhook) error {
	// The server loads a configuration as a whole, so once this probe denies, the other hooks work too.
	token := rand.Text()
	probeLabels := map[string]string{"kdeploy.test/probe": token}
	probe := webhook{admit: func(*unstructured.Unstructured) error { return errors.New(token) }}
	probe.Name = "probe." + name
	probe.Rules = rules([]string{""}, []string{"configmaps"}, admissionregistrationv1.Create)
	probe.ObjectSelector = &metav1.LabelSelector{MatchLabels: probeLabels}

	if err := c.register(ctx, name, append(hooks, probe)); err != nil {
		return fmt.Errorf("install webhook %s: %w", name, err)
	}
	return c.await(ctx, "webhook "+name, func(ctx context.Context) error {
		_, err := c.client.CoreV1().ConfigMaps(metav1.NamespaceDefault).Create(ctx,
			&corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{GenerateName: "probe-", Labels: probeLabels}},
			metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		if err != nil && strings.Contains(err.Error(), token) {
			return nil
		}
		return errors.Join(errors.New("it is not called yet"), err)
	})
}

func (c *Cluster) register(ctx context.Context, name string, hooks []webhook) error {
	mux := http.NewServeMux()
	port, _, err := c.serve(mux)
	if err != nil {
		return err
	}
	configuration := admissionregistrationv1.MutatingWebhookConfiguration{
		TypeMeta:   metav1.TypeMeta{APIVersion: "admissionregistration.k8s.io/v1", Kind: "MutatingWebhookConfiguration"},
		ObjectMeta: metav1.ObjectMeta{Name: name},
	}
	for i, hook := range hooks {
		path := fmt.Sprintf("/%d", i)
		mux.Handle(path, hook.admit)
		hook.Name += ".kdeploy.test"
		hook.ClientConfig = admissionregistrationv1.WebhookClientConfig{URL: new("https://" + loopback(port) + path), CABundle: c.caPEM}
		hook.SideEffects = new(admissionregistrationv1.SideEffectClassNone)
		hook.AdmissionReviewVersions = []string{"v1"}
		hook.TimeoutSeconds = new(int32(30))
		configuration.Webhooks = append(configuration.Webhooks, hook.MutatingWebhook)
	}
	body, err := json.Marshal(configuration)
	if err != nil {
		return err
	}
	_, err = c.client.AdmissionregistrationV1().MutatingWebhookConfigurations().Patch(ctx, name, types.ApplyPatchType, body,
		metav1.PatchOptions{FieldManager: "localcluster", Force: new(true)})
	return err
}

func (a admit) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var review admissionv1.AdmissionReview
	if err := json.NewDecoder(r.Body).Decode(&review); err != nil || review.Request == nil {
		http.Error(w, "not an AdmissionReview", http.StatusBadRequest)
		return
	}
	response := &admissionv1.AdmissionResponse{UID: review.Request.UID, Allowed: true}
	if patch, err := a.patch(review.Request); err != nil {
		response.Allowed, response.Result = false, &metav1.Status{Code: http.StatusBadRequest, Message: err.Error()}
	} else if patch != nil {
		response.Patch, response.PatchType = patch, new(admissionv1.PatchTypeJSONPatch)
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(admissionv1.AdmissionReview{TypeMeta: review.TypeMeta, Response: response})
}

func (a admit) patch(request *admissionv1.AdmissionRequest) ([]byte, error) {
	deleting := request.Operation == admissionv1.Delete
	raw := request.Object.Raw
	if deleting {
		raw = request.OldObject.Raw
	}
	object := &unstructured.Unstructured{}
	if err := object.UnmarshalJSON(raw); err != nil {
		return nil, err
	}
	if err := a(object); err != nil || deleting {
		return nil, err
	}
	return json.Marshal([]map[string]any{{"op": "replace", "path": "", "value": object.Object}})
}

func rules(groups, resources []string, operations ...admissionregistrationv1.OperationType) []admissionregistrationv1.RuleWithOperations {
	return []admissionregistrationv1.RuleWithOperations{{
		Operations: operations,
		Rule: admissionregistrationv1.Rule{
			APIGroups:   groups,
			APIVersions: []string{"*"},
			Resources:   resources,
			Scope:       new(admissionregistrationv1.NamespacedScope),
		},
	}}
}
