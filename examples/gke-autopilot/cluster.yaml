# yaml-language-server: $schema=../../docs/cluster.schema.json
#
# NOT RUN: this example is written from the documentation of Google and Pulumi, and has never been tried on GKE.
#
# From an empty Google Cloud project to cert-manager on Autopilot. It needs application default
# credentials, gke-gcloud-auth-plugin on PATH, a bucket, and PULUMI_CONFIG_PASSPHRASE:
#
#   kdeploy up --var project=my-project
apiVersion: kdeploy/v1
name: platform
vars:
  project: my-project
  region: europe-west1

cluster:
  kubeconfig: ${{ outputs.infra.kubeconfig }}
state:
  backend: gs://${{ vars.project }}-state
transforms: [autopilot]

sources:
  - name: infra
    pulumi: infra
    timeout: 45m
    config:
      gcp:project: ${{ vars.project }}
      gcp:region: ${{ vars.region }}
      region: ${{ vars.region }}

  - name: cert-manager
    namespace: cert-manager
    chart: cert-manager
    repo: https://charts.jetstack.io
    version: v1.21.3
    values:
      crds: {enabled: true}
      global: {leaderElection: {namespace: cert-manager}}
      serviceAccount:
        annotations:
          iam.gke.io/gcp-service-account: ${{ outputs.infra.dnsAccount }}
