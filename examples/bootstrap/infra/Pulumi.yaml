# Stands in for a cloud. A Stash needs no plugin, and returns what it was given once it is created.
name: infra
runtime: yaml
config:
  kubeconfig: {type: string, secret: true}
  password: {type: string, secret: true}
resources:
  cluster:
    type: pulumi:index:Stash
    properties: {input: "${kubeconfig}"}
  database:
    type: pulumi:index:Stash
    properties: {input: "${password}"}
  role:
    type: pulumi:index:Stash
    properties: {input: app@example.iam.gserviceaccount.com}
outputs:
  kubeconfig: ${cluster.output}
  password: ${database.output}
  roles:
    app: ${role.output}
