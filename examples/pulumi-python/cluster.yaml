# yaml-language-server: $schema=../../docs/cluster.schema.json
apiVersion: kdeploy/v1
name: from-pulumi
sources:
  - name: web
    namespace: from-pulumi
    files: web.yaml
    substitute: true
    outputs:
      address: {kind: Service, name: web, path: spec.clusterIP}
outputs:
  address: ${{ outputs.web.address }}
