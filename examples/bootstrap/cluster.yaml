# yaml-language-server: $schema=../../docs/cluster.schema.json
#
# One run from a Pulumi project to an app, on a cluster that you have. It needs no cloud:
#
#   export PULUMI_CONFIG_PASSPHRASE=example DB_PASSWORD=example-password
#   export CLUSTER_KUBECONFIG="$(kubectl config view --minify --flatten)"
#   kdeploy up
#   kdeploy output
#   kdeploy destroy --delete-data
apiVersion: kdeploy/v1
name: bootstrap
vars:
  state: .state

cluster:
  kubeconfig: ${{ outputs.infra.kubeconfig }}
# The Pulumi project's stack is stored in this backend too.
state:
  backend: file://${{ vars.state }}

sources:
  - name: infra
    pulumi: infra
    config:
      kubeconfig: ${{ secret.CLUSTER_KUBECONFIG }}
      password: ${{ secret.DB_PASSWORD }}

  - name: db
    namespace: bootstrap
    files: db.yaml
    substitute: true
    outputs:
      host: {kind: Service, name: db, path: spec.clusterIP}

  - name: app
    namespace: bootstrap
    chart: ./app
    values:
      role: ${{ outputs.infra.roles.app }}
      host: ${{ outputs.db.host }}

outputs:
  db: ${{ outputs.db.host }}
  password: ${{ outputs.infra.password }}
