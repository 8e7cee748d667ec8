apiVersion: kdeploy/v1
name: shop
timeout: 90s
sources:
  - name: infra
    pulumi: infra
    config: {edition: "e${{ env.EDITION }}"}
  - name: base
    namespace: shop
    files: widgets.yaml
  - name: app
    namespace: shop
    chart: ./app
    values: {edition: "e${{ env.EDITION }}"}
  - name: umbrella
    namespace: shop
    chart: ./umbrella
    values:
      second: {dump: {target: tape}}
      third: {dump: {enabled: false}}
      limits: {cpu: null}
