# The Deployment starts with two replicas. From then on the autoscaler decides.
apiVersion: kdeploy/v1
name: example-hpa

sources:
  - name: app
    namespace: example-hpa
    files: app.yaml
    transforms:
      - hpa
