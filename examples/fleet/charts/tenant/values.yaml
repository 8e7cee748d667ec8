host: ""
replicas: 1
quota:
  pods: 5
  memory: 1Gi
