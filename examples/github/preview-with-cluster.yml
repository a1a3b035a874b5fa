# Comments on each pull request with what it would do to the live cluster. It needs credentials and
# skips forks; preview.yml does neither. See docs/preview.md.
#
# 1. Copy this file to .github/workflows/ and fill in the two values under `env`.
# 2. Create the environment `preview`, limited to the default branch, with the secret KUBECONFIG
#    for a user who has only the read-only role of examples/preview-rbac.yaml.
#
# `pull_request_target` runs this file as it is on the default branch, so a pull request cannot
# change it. The pull request's files are only read as data. Never run anything from them, and
# never point --stacks, --policies or --policy-config at them.
name: preview-with-cluster

on:
  pull_request_target:

permissions: {}

concurrency:
  group: preview-with-cluster-${{ github.event.pull_request.number }}
  cancel-in-progress: true

env:
  # Where to install driftmend from. Use the commit that the daemon runs.
  INSTALL_FROM: git+https://git.example/acme/driftmend.git@COMMIT
  # The GitSync's spec.path.
  SYNC_PATH: clusters/prod

jobs:
  preview:
    # A preview shows live values of the objects that a change names, so forks get no preview.
    if: github.event.pull_request.head.repo.full_name == github.repository
    runs-on: ubuntu-latest
    timeout-minutes: 10
    environment: preview
    permissions:
      contents: read
      pull-requests: write
    steps:
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"

      - name: Install driftmend
        run: python -m pip install "$INSTALL_FROM"

      - name: Check out the pull request, as data
        uses: actions/checkout@v4
        with:
          ref: ${{ github.event.pull_request.head.sha }}
          path: change
          fetch-depth: 0
          persist-credentials: false

      - name: Merge it into its base, so that later commits there do not look undone
        env:
          BASE: ${{ github.base_ref }}
        run: git -C change -c user.name=preview -c user.email=preview@example.com merge --no-edit "origin/$BASE"

      - name: Preview
        id: preview
        env:
          CONFIG: ${{ secrets.KUBECONFIG }}
        run: |
          export KUBECONFIG="$RUNNER_TEMP/kubeconfig"
          (umask 077 && printf '%s\n' "$CONFIG" > "$KUBECONFIG")
          unset CONFIG
          code=0
          driftmend preview change --ref HEAD --path "$SYNC_PATH" --output markdown > comment.md || code=$?
          rm "$KUBECONFIG"
          if [ ! -s comment.md ]; then
            printf '### driftmend preview\n\nIt could not run. See the log of the job.\n' > comment.md
          fi
          echo "code=$code" >> "$GITHUB_OUTPUT"

      - name: Comment
        env:
          GH_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.pull_request.number }}
        run: |
          ours='.[] | select(.user.login == "github-actions[bot]" and (.body | startswith("### driftmend preview"))) | .id'
          earlier=$(gh api --paginate "repos/$GITHUB_REPOSITORY/issues/$NUMBER/comments" --jq "$ours" | tail -n 1)
          if [ -n "$earlier" ]; then
            gh api --silent --method PATCH "repos/$GITHUB_REPOSITORY/issues/comments/$earlier" --field body=@comment.md
          else
            gh api --silent "repos/$GITHUB_REPOSITORY/issues/$NUMBER/comments" --field body=@comment.md
          fi

      - name: Fail if the sync would
        env:
          CODE: ${{ steps.preview.outputs.code }}
        run: exit "$CODE"
