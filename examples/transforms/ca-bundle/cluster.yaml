# A certificate injector may set the webhook's caBundle and turn its
# failurePolicy to Fail. kdeploy leaves both as it finds them.
apiVersion: kdeploy/v1
name: example-ca-bundle

sources:
  - name: app
    namespace: example-ca-bundle
    files: app.yaml
    transforms:
      - ca-bundle
