# The ledger stays in the cluster when it leaves app.yaml, and after destroy.
apiVersion: kdeploy/v1
name: example-keep

sources:
  - name: app
    namespace: example-keep
    files: app.yaml
    transforms:
      - keep:
          match: {kind: ConfigMap, name: ledger}
