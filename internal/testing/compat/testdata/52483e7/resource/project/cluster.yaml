apiVersion: kdeploy/v1
name: shop
timeout: 90s
sources:
  - name: base
    namespace: shop
    files: widgets.yaml
