# Labels the Deployment itself. Its selector and its pods stay as they are.
apiVersion: kdeploy/v1
name: example-labels

sources:
  - name: app
    namespace: example-labels
    files: app.yaml
    transforms:
      - labels:
          set: {example.com/team: shop}
