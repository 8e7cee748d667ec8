# One source of each kind, and CRDs. `make demo` runs this on a local cluster; it needs no network.
apiVersion: kdeploy/v1
name: demo

sources:
  # Plain files. kdeploy finds the CRDs among them and installs those first.
  - name: crds
    files: crds

  # A Helm chart.
  - name: cache
    namespace: demo
    chart: ./cache
    values:
      replicas: 2

  # A Kustomize overlay, which starts once the cache is ready.
  - name: web
    namespace: demo
    kustomize: web/overlay
    needs: [cache]

  # Custom resources of the CRDs above.
  - name: greetings
    namespace: demo
    files: greetings.yaml
