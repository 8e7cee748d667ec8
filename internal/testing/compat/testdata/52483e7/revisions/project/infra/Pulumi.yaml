name: infra
runtime: yaml
config:
  edition: {type: string}
resources:
  database:
    type: pulumi:index:Stash
    properties: {input: "${edition}"}
