# Annotates every object of the source.
apiVersion: kdeploy/v1
name: example-annotations

sources:
  - name: app
    namespace: example-annotations
    files: app.yaml
    transforms:
      - annotations:
          set: {example.com/runbook: "https://example.com/runbooks/shop"}
