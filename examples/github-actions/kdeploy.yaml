# Previews a pull request as a comment, and on merge applies the plan that was reviewed.
# If anything has changed since that preview, the deployment stops before its first write, and names the change.
# To review the plan as it is now, open a new pull request, which may be empty.
# Every pull request, also one from a fork, gets a diff without a cluster in the summary of its run.
#
# Copy this to .github/workflows/ in the repository that holds cluster.yaml. Fill in env below, and add
# a kubeconfig as the secret KUBECONFIG_CONTENT to the environments "preview" and "production".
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

# Where you keep the archive from `make dist`, and its checksum. A fork's run may not get the repository's variables.
env:
  ARCHIVE_URL: https://downloads.example.com/kdeploy.tar.gz
  ARCHIVE_SHA256: the-checksum

defaults:
  run:
    shell: bash

jobs:
  # This job has no secret. It writes a summary, because a fork's token may not comment.
  diff:
    if: github.event_name == 'pull_request'
    runs-on: ubuntu-latest
    permissions:
      contents: read
    steps:
      # This is the merge commit, whose first parent is the target branch.
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
          fetch-depth: 2

      - name: Install kdeploy
        run: |
          mkdir "$RUNNER_TEMP/kdeploy" && cd "$RUNNER_TEMP/kdeploy"
          curl --fail --silent --show-error --location --output archive.tar.gz --url "$ARCHIVE_URL"
          echo "$ARCHIVE_SHA256  archive.tar.gz" | sha256sum --check
          tar -xzf archive.tar.gz
          dirname "$(find "$PWD" -type f -name kdeploy)" >> "$GITHUB_PATH"

      - name: Diff
        run: kdeploy diff --base HEAD^1 --markdown | tee -a "$GITHUB_STEP_SUMMARY"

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
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false

      - name: Install kdeploy
        run: |
          mkdir "$RUNNER_TEMP/kdeploy" && cd "$RUNNER_TEMP/kdeploy"
          curl --fail --silent --show-error --location --output archive.tar.gz --url "$ARCHIVE_URL"
          echo "$ARCHIVE_SHA256  archive.tar.gz" | sha256sum --check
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
          # All workflows comment as one user. Give each copy of this workflow a marker of its own.
          MARKER: <!-- kdeploy preview -->
        run: |
          { echo "$MARKER"; cat "$RUNNER_TEMP/preview.md"; } > "$RUNNER_TEMP/comment.md"
          issues="repos/$GITHUB_REPOSITORY/issues"
          id=$(gh api --paginate "$issues/$NUMBER/comments" \
            --jq '.[] | select(.user.login == "github-actions[bot]" and (.body | startswith(env.MARKER))) | .id' | tail -n 1)
          if [ -n "$id" ]; then
            gh api --silent --method PATCH "$issues/comments/$id" --field "body=@$RUNNER_TEMP/comment.md"
          else
            gh api --silent --method POST "$issues/$NUMBER/comments" --field "body=@$RUNNER_TEMP/comment.md"
          fi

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

      # With exec, kdeploy itself gets the signal of a cancelled job. It then has ten seconds to stop.
      - name: Deploy
        if: github.event_name == 'push'
        run: exec kdeploy up --plan "$RUNNER_TEMP/plan.json" --rollback-on-failure
