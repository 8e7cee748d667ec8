apiVersion: cert-manager.io/v1
kind: ClusterIssuer
metadata:
  name: letsencrypt-staging
spec:
  acme:
    server: https://acme-staging-v02.api.letsencrypt.org/directory
    email: ${{ vars.email }}
    privateKeySecretRef: {name: letsencrypt-staging}
    solvers:
      - http01:
          ingress: {ingressClassName: nginx}
---
apiVersion: cert-manager.io/v1
kind: ClusterIssuer
metadata:
  name: letsencrypt
spec:
  acme:
    server: https://acme-v02.api.letsencrypt.org/directory
    email: ${{ vars.email }}
    privateKeySecretRef: {name: letsencrypt}
    solvers:
      - http01:
          ingress: {ingressClassName: nginx}
