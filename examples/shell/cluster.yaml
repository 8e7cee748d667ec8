apiVersion: kdeploy/v1
name: shell-example

vars:
  domain: example.com

sources:
  - name: access
    namespace: shell-example
    files: manifests/access.yaml

  - name: settings
    namespace: shell-example
    files: manifests/settings.yaml
    substitute: true
    needs: [access]
