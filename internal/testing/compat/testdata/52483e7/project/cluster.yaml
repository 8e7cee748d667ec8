apiVersion: kdeploy/v1
name: shop
timeout: 90s
sources:
  - name: base
    namespace: shop
    files: [base.yaml, widgets.yaml]
    transforms:
      - keep: {match: {name: kept}}
      - ignore: {match: {kind: Job}, paths: [spec.parallelism]}
  - name: web
    namespace: shop
    kustomize: overlay
    needs: [base]
  - name: app
    namespace: shop
    chart: ./chart
    needs: [base]
    values:
      token: ${{ secret.TOKEN }}
  - name: remote
    namespace: shop
    files: ${REMOTE}/remote.yaml
