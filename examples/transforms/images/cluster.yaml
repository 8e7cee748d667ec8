# Pulls Docker Hub images through Google's mirror, so nginx:1.27 becomes
# mirror.gcr.io/library/nginx:1.27.
apiVersion: kdeploy/v1
name: example-images

sources:
  - name: app
    namespace: example-images
    files: app.yaml
    transforms:
      - images:
          rewrite: {docker.io: mirror.gcr.io}
