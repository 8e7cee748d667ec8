# NOT RUN: see ../cluster.yaml.
name: infra
runtime: yaml
config:
  region: {type: string}
resources:
  cluster:
    type: gcp:container:Cluster
    properties:
      location: ${region}
      enableAutopilot: true
  dns:
    type: gcp:serviceaccount:Account
    properties:
      accountId: cert-manager-dns
  dnsUser:
    type: gcp:serviceaccount:IAMMember
    properties:
      serviceAccountId: ${dns.name}
      role: roles/iam.workloadIdentityUser
      member: serviceAccount:${cluster.project}.svc.id.goog[cert-manager/cert-manager]
outputs:
  dnsAccount: ${dns.email}
  kubeconfig:
    apiVersion: v1
    kind: Config
    current-context: gke
    contexts:
      - name: gke
        context: {cluster: gke, user: gke}
    clusters:
      - name: gke
        cluster:
          server: https://${cluster.endpoint}
          certificate-authority-data: ${cluster.masterAuth.clusterCaCertificate}
    users:
      - name: gke
        user:
          exec:
            apiVersion: client.authentication.k8s.io/v1beta1
            command: gke-gcloud-auth-plugin
            provideClusterInfo: true
