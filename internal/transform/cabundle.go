package transform

import (
	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/internal/object/fieldpath"
)

// caBundle ignores the fields that certificate injectors write.
type caBundle struct{}

func (caBundle) apply(_ *applyState, o *object.Object) error {
	ignorePath := func(path string) { mark(&o.Ignored, "ca-bundle", fieldpath.MustParse(path)) }
	switch id := o.ID(); {
	case isWebhookConfiguration(id):
		ignorePath("webhooks[*].clientConfig.caBundle")
		ignorePath("webhooks[*].failurePolicy")
	case id.Is("apiregistration.k8s.io", "APIService"):
		ignorePath("spec.caBundle")
	case id.IsCRD() && lookup[string](o.Object, "spec", "conversion", "strategy") == "Webhook":
		ignorePath("spec.conversion.webhook.clientConfig.caBundle")
	}
	return nil
}

func isWebhookConfiguration(id object.ID) bool {
	const group = "admissionregistration.k8s.io"
	return id.Is(group, "MutatingWebhookConfiguration") || id.Is(group, "ValidatingWebhookConfiguration")
}
