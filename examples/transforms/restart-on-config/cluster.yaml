# Change the greeting in app.yaml, and the next up restarts the Deployment.
apiVersion: kdeploy/v1
name: example-restart-on-config

sources:
  - name: app
    namespace: example-restart-on-config
    files: app.yaml
    transforms:
      - restart-on-config
