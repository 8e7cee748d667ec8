apiVersion: v1
kind: Service
metadata: {name: db}
spec:
  ports: [{port: 5432}]
---
apiVersion: v1
kind: Secret
metadata: {name: db-login}
stringData:
  password: ${{ outputs.infra.password }}
