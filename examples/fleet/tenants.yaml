shop:
  environments: [dev, staging, prod]
  values:
    replicas: 2
    quota: {memory: 8Gi}
blog:
  environments: [staging, prod]
