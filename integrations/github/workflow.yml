# Copy to .github/workflows/, and pin the action to a commit.
name: policy
on: pull_request
permissions:
  contents: read
jobs:
  woulddeny:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
        with:
          fetch-depth: 0 # for the base commit
          persist-credentials: false
      - id: gate
        uses: woulddeny/woulddeny/integrations/github@main
        with:
          policy: governance/policy.yaml
          traffic: governance/traffic
          thresholds: governance/thresholds.yaml
          labels: governance/labels.csv
      - if: ${{ !cancelled() && steps.gate.outputs.verdict != 'error' }}
        uses: actions/upload-artifact@v7
        with:
          name: woulddeny-report
          path: woulddeny-report
