# No object has this API group, so the webhook is never called.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: example-ca-bundle
webhooks:
  - name: widgets.ca-bundle.example.com
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Ignore
    clientConfig:
      service: {namespace: example-ca-bundle, name: webhook}
    rules:
      - apiGroups: [ca-bundle.example.com]
        apiVersions: [v1]
        operations: [CREATE]
        resources: [widgets]
