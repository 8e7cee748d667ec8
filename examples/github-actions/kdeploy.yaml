# Previews a pull request as a comment, and deploys what is merged.
# Copy this to .github/workflows/ in the repository that holds cluster.yaml, and set:
#
#   variable KDEPLOY_ARCHIVE_URL     where you keep the archive from `make dist`
#   variable KDEPLOY_ARCHIVE_SHA256  its checksum
#   secret   KUBECONFIG_CONTENT      a kubeconfig, in the environments "preview" and "production"
#
# A preview needs the same rights in the cluster as a deployment, because the
# API server authorizes a dry run as a write. Give the "preview" environment
# required reviewers unless everyone who can push may use those rights.
#
# No ${{ }} expression is part of a script: values reach the shell as variables.
name: kdeploy

on:
  pull_request:
  push:
    branches: [main]

permissions: {}

jobs:
  kdeploy:
    # Pull requests from forks get no secrets.
    if: github.event_name == 'push' || github.event.pull_request.head.repo.full_name == github.repository
    runs-on: ubuntu-latest
    environment: ${{ github.event_name == 'push' && 'production' || 'preview' }}
    permissions:
      contents: read
      pull-requests: write
    concurrency:
      group: kdeploy-${{ github.ref }}
      # A newer preview replaces an older one. A deployment always finishes.
      cancel-in-progress: ${{ github.event_name == 'pull_request' }}
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false

      - name: Install kdeploy
        env:
          URL: ${{ vars.KDEPLOY_ARCHIVE_URL }}
          SHA256: ${{ vars.KDEPLOY_ARCHIVE_SHA256 }}
        run: |
          mkdir "$RUNNER_TEMP/kdeploy" && cd "$RUNNER_TEMP/kdeploy"
          curl --fail --silent --show-error --location --output archive.tar.gz --url "$URL"
          echo "$SHA256  archive.tar.gz" | sha256sum --check
          tar -xzf archive.tar.gz
          dirname "$(find "$PWD" -type f -name kdeploy)" >> "$GITHUB_PATH"

      - name: Write the kubeconfig
        env:
          CONTENT: ${{ secrets.KUBECONFIG_CONTENT }}
        run: |
          umask 077
          printf '%s\n' "$CONTENT" > "$RUNNER_TEMP/kubeconfig"
          echo "KUBECONFIG=$RUNNER_TEMP/kubeconfig" >> "$GITHUB_ENV"

      - name: Preview
        id: preview
        if: github.event_name == 'pull_request'
        run: kdeploy preview --markdown | tee "$RUNNER_TEMP/preview.md"

      # A failed preview is a report too, and the job still fails.
      - name: Comment
        if: ${{ !cancelled() && steps.preview.outcome != 'skipped' }}
        env:
          GH_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.pull_request.number }}
        run: gh pr comment "$NUMBER" --edit-last --create-if-none --body-file "$RUNNER_TEMP/preview.md"

      # With exec, kdeploy itself gets the signal of a cancelled job, and stops cleanly.
      - name: Deploy
        if: github.event_name == 'push'
        run: exec kdeploy up
