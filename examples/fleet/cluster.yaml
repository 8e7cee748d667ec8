# Three clusters from one config. Try:
#
#   kdeploy config -e prod                  # what it expands to
#   kdeploy validate -e '*'                 # needs no cluster and no secret
#   ALERT_TOKEN=… kdeploy up -e dev -e staging -e prod
#   kdeploy up -e prod -l tier=tenant       # needs no secret either
apiVersion: kdeploy/v1
name: fleet

environments:
  dev: {context: dev, vars: {domain: dev.example.com}}
  staging: {context: staging, vars: {domain: staging.example.com}}
  prod: {context: prod, files: [envs/prod.yaml]}

vars:
  domain: example.com
  backups: false
  # One file for all environments. Each tenant says where it runs.
  tenants: ${{ yaml('tenants.yaml') }}
  tenantDefaults:
    replicas: 1
    quota: {pods: 10, memory: 2Gi}

sources:
  - name: base
    files: base/
    substitute: true
    labels: {tier: platform}

  # Its version and its values stay in the file that Flux reads.
  - name: monitoring
    enabled: ${{ environment != 'dev' }}
    namespace: monitoring
    chart: ./charts/monitoring
    version: ${{ yaml('apps/monitoring/helmrelease.yaml').spec.chart.spec.version }}
    labels: {tier: platform}
    valuesFiles:
      - {path: apps/monitoring/helmrelease.yaml, at: spec.values}
      - {path: "apps/monitoring/${{ environment }}.yaml", optional: true}
    values:
      alerts: "${{ environment == 'prod' ? {'token': secret.ALERT_TOKEN} : omit }}"

  - name: backups
    enabled: ${{ vars.backups }}
    namespace: backups
    files: backups/
    labels: {tier: platform}

  - name: tenant-${{ each.key }}
    each: ${{ vars.tenants }}
    enabled: ${{ environment in each.value.environments }}
    namespace: tenant-${{ each.key }}
    chart: ./charts/tenant
    labels: {tier: tenant}
    needs: [base, monitoring]    # where monitoring is disabled, only base counts
    vars:
      host: ${{ each.key }}.${{ vars.domain }}
    values: "${{ merge(vars.tenantDefaults, each.value.?values.orValue({}), {'host': vars.host}) }}"
