name: woulddeny
description: Replay recorded tool calls through a pull request's policy and the base branch's. Only a go passes.
inputs:
  policy:
    description: The policy (a file, a folder, or several joined by commas), from the top of the repository.
    required: true
  traffic:
    description: A file or folder of recorded calls, in the repository or fetched by an earlier step.
    required: true
  thresholds:
    description: A thresholds file or a preset. The default is coding for a coding agent's permissions, and otherwise staging.
    default: ""
  labels:
    description: A file of labels.
    default: ""
  accept:
    description: The ids of suspect rules and loosenings that are intended, joined by commas.
    default: ""
  base:
    description: The commit to compare with. It must be in the clone.
    default: ${{ github.event.pull_request.base.sha || github.event.merge_group.base_sha }}
  gate-from:
    description: Where thresholds, labels and traffic are read. With head, a pull request can loosen its own gate.
    default: base
  reports:
    description: The folder for report.md, report.html and report.xml.
    default: woulddeny-report
  binary:
    description: A woulddeny program to use. Without it, the action builds its own version.
    default: ""
outputs:
  verdict:
    description: go, no-go, inconclusive or error.
    value: ${{ steps.compare.outputs.verdict }}
runs:
  using: composite
  steps:
    - if: inputs.binary == ''
      uses: actions/setup-go@v7
      with:
        go-version: stable
        cache: false
    - if: inputs.binary == ''
      shell: bash
      run: go build -C "$GITHUB_ACTION_PATH/../.." -buildvcs=false -o "$RUNNER_TEMP/woulddeny" ./cmd/woulddeny
    - id: compare
      shell: bash
      env:
        GATE_POLICY: ${{ inputs.policy }}
        GATE_TRAFFIC: ${{ inputs.traffic }}
        GATE_THRESHOLDS: ${{ inputs.thresholds }}
        GATE_LABELS: ${{ inputs.labels }}
        GATE_ACCEPT: ${{ inputs.accept }}
        GATE_BASE: ${{ inputs.base }}
        GATE_FROM: ${{ inputs.gate-from }}
        GATE_REPORTS: ${{ inputs.reports }}
        GATE_BINARY: ${{ inputs.binary || format('{0}/woulddeny', runner.temp) }}
      run: |
        # The log shows names from the traffic, which must not be taken for workflow commands.
        token=$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')
        echo "::stop-commands::$token"
        status=0
        bash "$GITHUB_ACTION_PATH/compare.sh" 2>&1 || status=$?
        echo "::$token::"
        case $status in 0) verdict=go ;; 1) verdict=no-go ;; 3) verdict=inconclusive ;; *) verdict=error ;; esac
        echo "verdict=$verdict" >>"$GITHUB_OUTPUT"
        if [[ $verdict != error ]]; then cat -- "$GATE_REPORTS/report.md" >>"$GITHUB_STEP_SUMMARY"; fi
        exit "$status"
