apiVersion: v1
kind: Secret
metadata: {name: web}
stringData:
  DB_PASSWORD: ${{ secret.DB_PASSWORD }}
  DOMAIN: ${{ vars.domain }}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: ${{ vars.replicas }}
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers:
        - {name: web, image: 'nginx:1.29', envFrom: [{secretRef: {name: web}}]}
---
apiVersion: v1
kind: Service
metadata: {name: web}
spec: {selector: {app: web}, ports: [{port: 80}]}
