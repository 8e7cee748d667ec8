# Another pipeline rolls out new images. kdeploy sets the first one only.
apiVersion: kdeploy/v1
name: example-ignore

sources:
  - name: app
    namespace: example-ignore
    files: app.yaml
    transforms:
      - ignore:
          match: {kind: Deployment, name: web}
          paths: ["spec.template.spec.containers[*].image"]
