name: platform
runtime: yaml
resources:
  shop:
    type: kdeploy:index:Deployment
    properties: {deleteData: true}
