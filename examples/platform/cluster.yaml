# yaml-language-server: $schema=../../docs/cluster.schema.json
#
# From an empty cluster to Argo CD behind TLS:
#
#   kdeploy up --var domain=dev.example.org --var email=you@example.org
#   kdeploy up -c cluster.yaml -c production.yaml
#
# Run `kdeploy pin` once, and commit cluster.lock.
apiVersion: kdeploy/v1
name: platform

vars:
  domain: dev.example.com
  email: platform@example.com
  issuer: letsencrypt-staging

sources:
  - name: cert-manager
    namespace: cert-manager
    chart: cert-manager
    repo: https://charts.jetstack.io
    version: v1.21.3
    values:
      crds: {enabled: true}
      global:
        leaderElection: {namespace: cert-manager} # GKE Autopilot refuses the default, kube-system

  - name: ingress-nginx
    namespace: ingress-nginx
    chart: ingress-nginx
    repo: https://kubernetes.github.io/ingress-nginx
    version: 4.15.1
    valuesFiles: [values/ingress-nginx.yaml]
    transforms:
      - ca-bundle # a hook of the chart fills it in

  - name: issuers
    files: issuers
    substitute: true
    needs: [cert-manager]
    wait:
      - {kind: ClusterIssuer, condition: Ready}

  - name: argocd
    namespace: argocd
    kustomize: argocd

  - name: routes
    namespace: argocd
    files: routes
    substitute: true
    needs: [ingress-nginx, issuers]
