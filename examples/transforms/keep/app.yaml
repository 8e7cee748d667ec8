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
  name: ledger
data:
  opened: "2026"
