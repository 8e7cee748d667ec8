apiVersion: v1
kind: ConfigMap
metadata:
  name: fleet-info
data:
  environment: ${{ environment }}
  domain: ${{ vars.domain }}
  tenants: ${{ vars.tenants.filter(name, environment in vars.tenants[name].environments).join(',') }}
