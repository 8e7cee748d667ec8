apiVersion: kdeploy/v1
name: shop
vars:
  replicas: 1
sources:
  - name: web
    namespace: shop
    chart: oci://registry.example.com/charts/web
    version: 1.10
    values:
      replicas: ${{ vars.replicas }}
