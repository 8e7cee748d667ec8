# Deploys the settings alone. With kind: CustomResourceDefinition, a source is just a chart's CRDs.
apiVersion: kdeploy/v1
name: example-only

sources:
  - name: app
    namespace: example-only
    files: app.yaml
    transforms:
      - only:
          match: {kind: ConfigMap, name: settings}
