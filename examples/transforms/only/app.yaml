apiVersion: v1
kind: ConfigMap
metadata:
  name: settings
data:
  currency: EUR
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: sample-orders
data:
  orders.csv: "1,teapot"
