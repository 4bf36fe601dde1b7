# A workflow for GitHub Actions: it plans on a pull request, and applies that plan on the merge. See docs/git.md.
# Copy it to .github/workflows/. It needs the secret PRODUCTION_URL, and a runner that reaches production and has the command.
name: Reference data

on:
  pull_request:
    branches: [main]
    types: [opened, reopened, synchronize, closed]
    paths: [data/**, syncunit.toml]

permissions:
  contents: read
  pull-requests: write

env:
  GH_TOKEN: ${{ github.token }}
  NUMBER: ${{ github.event.pull_request.number }}
  HEAD: ${{ github.event.pull_request.head.sha }}

jobs:
  plan:
    # A branch from a fork must not run on a machine that reaches production.
    if: github.event.action != 'closed' && github.event.pull_request.head.repo.full_name == github.repository
    runs-on: self-hosted
    steps:
      - uses: actions/checkout@v4
      - name: Plan
        env:
          SYNCUNIT_TO: ${{ secrets.PRODUCTION_URL }}
        # The status 1 means that a unit is left out. The comment says why, and the check fails.
        run: |
          status=0
          syncunit plan --format markdown >"$RUNNER_TEMP/plan.md" || status=$?
          if [ "$status" -le 1 ]; then
            { echo "Plan for $HEAD"; cat "$RUNNER_TEMP/plan.md"; } | gh pr comment "$NUMBER" --body-file -
          fi
          exit "$status"

  apply:
    if: github.event.pull_request.merged
    runs-on: self-hosted
    steps:
      - uses: actions/checkout@v4
        with:
          ref: ${{ github.event.pull_request.merge_commit_sha }}
      - name: Apply
        env:
          SYNCUNIT_TO: ${{ secrets.PRODUCTION_URL }}
        # Only the workflow's own comment on the branch's last commit counts, and only if nobody has edited it.
        run: |
          plan=$(gh pr view "$NUMBER" --json comments |
            jq -r --arg first "Plan for $HEAD" '[.comments[]
              | select(.author.login == "github-actions" and (.includesCreatedEdit | not) and (.body | startswith($first)))]
              | last | .body // "" | capture("--plan (?<id>[0-9a-f]{32})`\\s*\\z").id')
          syncunit apply --plan "${plan:?The last commit has no plan.}" --yes
