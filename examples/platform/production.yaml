# Merged over cluster.yaml: kdeploy up -c cluster.yaml -c production.yaml
timeout: 20m

vars:
  domain: example.com
  issuer: letsencrypt

sources:
  - name: cert-manager
    values:
      webhook: {replicaCount: 2}

  - name: ingress-nginx
    values:
      controller: {replicaCount: 3}
