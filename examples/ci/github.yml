# Save as .github/workflows/calor.yml. It needs the secret CLOUDS_YAML, with the text of a
# clouds.yaml, and the variable CALOR_WHEEL, with the URL of calor's wheel.
name: calor

on:
  pull_request:
  push:
    branches: [main]
  schedule:
    - cron: "17 5 * * *"

permissions:
  contents: read

env:
  CALOR_WHEEL: ${{ vars.CALOR_WHEEL }}

jobs:
  # It has no credentials, so it also runs for a fork.
  check:
    if: github.event_name == 'pull_request'
    runs-on: ubuntu-latest
    permissions:
      contents: read
      security-events: write
    steps:
      - uses: actions/checkout@v4
        with:
          # For a test that upgrades from another revision.
          fetch-depth: 0
      - run: pipx install "$CALOR_WHEEL"
      - run: calor validate . -f sarif > calor.sarif
      # Leave this out if the repository has no code scanning.
      - if: ${{ !cancelled() }}
        uses: github/codeql-action/upload-sarif@v3
        with:
          sarif_file: calor.sarif
      - run: calor test

  plan:
    if: github.event_name == 'pull_request' && github.event.pull_request.head.repo.full_name == github.repository
    runs-on: ubuntu-latest
    permissions:
      contents: read
      pull-requests: write
    steps:
      - uses: actions/checkout@v4
      - run: pipx install "$CALOR_WHEEL"
      - run: (umask 077 && printf '%s\n' "$CLOUDS_YAML" > clouds.yaml)
        env:
          CLOUDS_YAML: ${{ secrets.CLOUDS_YAML }}
      - run: calor plan --all --out calor.plan -f markdown > comment.md
      - if: ${{ !cancelled() }}
        run: gh pr comment "$NUMBER" --body-file comment.md --edit-last --create-if-none
        env:
          GH_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.number }}
      # The plan is named for the files that it was made from, however they are merged.
      - run: echo "PLAN=plan-$(git rev-parse 'HEAD^{tree}')" >> "$GITHUB_ENV"
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ env.PLAN }}
          path: calor.plan
          overwrite: true

  apply:
    if: github.event_name == 'push'
    runs-on: ubuntu-latest
    permissions:
      actions: read
      contents: read
    steps:
      - uses: actions/checkout@v4
      - run: pipx install "$CALOR_WHEEL"
      - run: (umask 077 && printf '%s\n' "$CLOUDS_YAML" > clouds.yaml)
        env:
          CLOUDS_YAML: ${{ secrets.CLOUDS_YAML }}
      - name: Fetch the plan that was reviewed
        run: |
          plan=plan-$(git rev-parse 'HEAD^{tree}')
          run=$(gh api "repos/$GITHUB_REPOSITORY/actions/artifacts?name=$plan" --jq '
            .artifacts | map(select(.workflow_run | .head_repository_id == .repository_id))
            | max_by(.created_at) | .workflow_run.id // empty')
          if [ -z "$run" ]; then
            echo "No plan was reviewed for these files. Open a pull request from the present main." >&2
            exit 1
          fi
          gh run download "$run" --name "$plan"
        env:
          GH_TOKEN: ${{ github.token }}
      - run: calor up --all --plan calor.plan --yes --wait-for-lock

  drift:
    if: github.event_name == 'schedule'
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - run: pipx install "$CALOR_WHEEL"
      - run: (umask 077 && printf '%s\n' "$CLOUDS_YAML" > clouds.yaml)
        env:
          CLOUDS_YAML: ${{ secrets.CLOUDS_YAML }}
      - run: calor drift --all --exit-code -f markdown >> "$GITHUB_STEP_SUMMARY"
