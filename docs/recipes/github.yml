# .github/workflows/features.yml
name: features
on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

concurrency:  # or an older run could finish last, and post its verdict over the newer one
  group: features-${{ github.ref }}
  cancel-in-progress: true

jobs:
  audit:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/checkout@v7
        with:
          repository: ${{ vars.FEATAUDIT_REPOSITORY }}  # owner/name of your copy of feataudit
          token: ${{ secrets.FEATAUDIT_TOKEN || github.token }}  # a private copy needs one that can read it
          path: .feataudit
          persist-credentials: false

      - name: Build the feature tables
        if: hashFiles('dbt_project.yml') != ''
        run: |
          python3 -m venv "$RUNNER_TEMP/dbt"
          "$RUNNER_TEMP/dbt/bin/pip" install --quiet dbt-duckdb
          "$RUNNER_TEMP/dbt/bin/dbt" deps
          "$RUNNER_TEMP/dbt/bin/dbt" build

      - uses: actions/cache/restore@v6
        with:
          path: history
          key: feataudit-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: feataudit-
      - uses: ./.feataudit
        with:
          args: --db history/results.duckdb
      - uses: actions/cache/save@v6
        if: ${{ !cancelled() }}
        with:
          path: history
          key: feataudit-${{ github.run_id }}-${{ github.run_attempt }}

      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with:
          name: feataudit
          path: target/feataudit

  comment:  # A separate job, so that dbt, its packages and the specs never run beside a token that can write.
    needs: audit
    if: ${{ !cancelled() && github.event.pull_request.head.repo.full_name == github.repository }}  # a fork may not write
    runs-on: ubuntu-latest
    permissions:
      pull-requests: write
    steps:
      - uses: actions/download-artifact@v8
        continue-on-error: true  # There is no artifact if the audit did not run.
        with:
          name: feataudit
          path: target/feataudit
      - name: Post the summary, in place of the last one
        continue-on-error: true
        env:
          GH_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.pull_request.number }}
        run: |
          summary=$RUNNER_TEMP/comment.md
          cp target/feataudit/summary.md "$summary" || printf '<!-- feataudit -->\n## feataudit: Did not run\n' > "$summary"
          printf '\n[The run, with report.html](%s)\n' "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY/actions/runs/$GITHUB_RUN_ID" >> "$summary"
          issues=$GITHUB_API_URL/repos/$GITHUB_REPOSITORY/issues
          ours='.[] | select(.user.login == "github-actions[bot]" and (.body | startswith("<!-- feataudit -->"))) | .id'
          id=$(gh api --paginate "$issues/$NUMBER/comments" --jq "$ours" | tail -n 1)
          if [ -n "$id" ]; then
            gh api --silent --method PATCH "$issues/comments/$id" --field "body=@$summary"
          else
            gh api --silent "$issues/$NUMBER/comments" --field "body=@$summary"
          fi
