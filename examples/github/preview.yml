# Shows on each pull request what it would do, with no cluster and no secret. See docs/preview.md.
#
# Copy this file to .github/workflows/ and fill in the two values under `env`.
#
# A pull request from a fork gets a token that cannot write. Its report is in the job's summary,
# and not in a comment.
name: preview

on:
  pull_request:

permissions: {}

concurrency:
  group: preview-${{ github.event.pull_request.number }}
  cancel-in-progress: true

env:
  # Where to install driftmend from. Use the commit that the daemon runs.
  INSTALL_FROM: git+https://git.example/acme/driftmend.git@COMMIT
  # The spec.path of your root GitSync.
  SYNC_PATH: clusters/prod

jobs:
  diff:
    runs-on: ubuntu-latest
    timeout-minutes: 10
    permissions:
      contents: read
      pull-requests: write
    steps:
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"

      - name: Install driftmend
        run: python -m pip install "$INSTALL_FROM"

      # This is the pull request merged into its base, with the tags that a GitSync may name.
      - uses: actions/checkout@v4
        with:
          path: change
          fetch-depth: 0
          persist-credentials: false

      - name: Diff
        id: diff
        env:
          BASE: refs/heads/${{ github.base_ref }}
        run: |
          git -C change update-ref "$BASE" HEAD^1
          code=0
          driftmend diff "change/$SYNC_PATH" --base "$BASE" --output markdown > comment.md || code=$?
          if [ ! -s comment.md ]; then
            printf '### driftmend diff\n\nIt could not run. See the log of the job.\n' > comment.md
          fi
          cat comment.md >> "$GITHUB_STEP_SUMMARY"
          echo "code=$code" >> "$GITHUB_OUTPUT"

      - name: Comment
        if: github.event.pull_request.head.repo.full_name == github.repository
        env:
          GH_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.pull_request.number }}
        run: |
          ours='.[] | select(.user.login == "github-actions[bot]" and (.body | startswith("### driftmend diff"))) | .id'
          earlier=$(gh api --paginate "repos/$GITHUB_REPOSITORY/issues/$NUMBER/comments" --jq "$ours" | tail -n 1)
          if [ -n "$earlier" ]; then
            gh api --silent --method PATCH "repos/$GITHUB_REPOSITORY/issues/comments/$earlier" --field body=@comment.md
          else
            gh api --silent "repos/$GITHUB_REPOSITORY/issues/$NUMBER/comments" --field body=@comment.md
          fi

      - name: Fail if the sync would
        env:
          CODE: ${{ steps.diff.outputs.code }}
        run: exit "$CODE"
