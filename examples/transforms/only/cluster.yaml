# Deploys the settings alone. To deploy only a chart's CRDs, match kind: CustomResourceDefinition.
apiVersion: kdeploy/v1
name: example-only

sources:
  - name: app
    namespace: example-only
    files: app.yaml
    transforms:
      - only:
          match: {kind: ConfigMap, name: settings}
