# Adds a variable to one container, then replaces the number of replicas.
apiVersion: kdeploy/v1
name: example-patch

sources:
  - name: app
    namespace: example-patch
    files: app.yaml
    transforms:
      - patch:
          match: {kind: Deployment, name: web}
          merge:
            spec:
              template:
                spec:
                  containers:
                    - name: web
                      env: [{name: TZ, value: UTC}]
      - patch:
          match: {kind: Deployment, name: web}
          json:
            - {op: replace, path: /spec/replicas, value: 1}
