package transform

import (
	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/internal/object/fieldpath"
)

// caBundle yields the fields that certificate injectors write.
type caBundle struct{}

func (caBundle) apply(_ *source, o *object.Object) error {
	yield := func(path string) { mark(&o.Ignored, "ca-bundle", fieldpath.MustParse(path)) }
	switch id := o.ID(); {
	case isWebhookConfiguration(id):
		yield("webhooks[*].clientConfig.caBundle")
		yield("webhooks[*].failurePolicy")
	case id.Is("apiregistration.k8s.io", "APIService"):
		yield("spec.caBundle")
	case id.IsCRD() && lookup[string](o.Object, "spec", "conversion", "strategy") == "Webhook":
		yield("spec.conversion.webhook.clientConfig.caBundle")
	}
	return nil
}

func isWebhookConfiguration(id object.ID) bool {
	const group = "admissionregistration.k8s.io"
	return id.Is(group, "MutatingWebhookConfiguration") || id.Is(group, "ValidatingWebhookConfiguration")
}
