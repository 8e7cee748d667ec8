# Deploys the settings and leaves out the sample data.
apiVersion: kdeploy/v1
name: example-exclude

sources:
  - name: app
    namespace: example-exclude
    files: app.yaml
    transforms:
      - exclude:
          match: {kind: ConfigMap, name: sample-*}
