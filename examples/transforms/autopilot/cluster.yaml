# On GKE Autopilot the ephemeral-storage limit is stored as 50Mi, not 2Gi.
# With the transform, kdeploy does not report that as a change. Other clusters store it as written.
apiVersion: kdeploy/v1
name: example-autopilot

sources:
  - name: app
    namespace: example-autopilot
    files: app.yaml
    transforms:
      - autopilot
