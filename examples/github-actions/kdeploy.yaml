# Previews a pull request as a comment, and on merge applies the plan that was reviewed.
# If anything has changed since that preview, the deployment stops before it writes, and names it. Then
# a new pull request, which may be an empty one, shows the plan as it is now.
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
      actions: read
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
        run: kdeploy preview --markdown --out "$RUNNER_TEMP/plan.json" | tee "$RUNNER_TEMP/preview.md"

      - name: Keep the plan
        if: github.event_name == 'pull_request'
        uses: actions/upload-artifact@v4
        with:
          name: plan
          path: ${{ runner.temp }}/plan.json
          if-no-files-found: error
          overwrite: true

      # A failed preview is a report too, and the job still fails.
      - name: Comment
        if: ${{ !cancelled() && steps.preview.outcome != 'skipped' }}
        env:
          GH_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.pull_request.number }}
        run: gh pr comment "$NUMBER" --edit-last --create-if-none --body-file "$RUNNER_TEMP/preview.md"

      - name: Fetch the plan that was reviewed
        if: github.event_name == 'push'
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          head=$(gh api "repos/$GITHUB_REPOSITORY/commits/$GITHUB_SHA/pulls" --jq 'map(select(.merged_at))[0].head.sha // empty')
          test -n "$head" || { echo "this commit is from no pull request, so it has no plan" >&2; exit 1; }
          run=$(gh run list --workflow "$GITHUB_WORKFLOW" --event pull_request --commit "$head" --status success --json databaseId --jq '.[0].databaseId // empty')
          test -n "$run" || { echo "the pull request's last commit has no successful preview" >&2; exit 1; }
          gh run download "$run" --name plan --dir "$RUNNER_TEMP"

      # With exec, kdeploy itself gets the signal of a cancelled job, and stops cleanly.
      - name: Deploy
        if: github.event_name == 'push'
        run: exec kdeploy up --plan "$RUNNER_TEMP/plan.json" --rollback-on-failure
