apiVersion: v1
kind: ResourceQuota
metadata:
  name: tenant
spec:
  hard:
    pods: {{ quote .Values.quota.pods }}
    requests.memory: {{ .Values.quota.memory }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web}
    spec:
      containers:
        - name: web
          image: registry.example.com/web:2.0.0
          env:
            - {name: HOST, value: {{ quote .Values.host }}}
          readinessProbe:
            httpGet: {port: 8080}
          resources:
            requests: {memory: 64Mi}
