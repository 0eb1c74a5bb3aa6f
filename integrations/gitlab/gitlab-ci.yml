# Copy into .gitlab-ci.yml, and pin GATE_VERSION to a commit.
woulddeny:
  image: golang:latest
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  variables:
    GIT_DEPTH: "0"
    GATE_SOURCE: https://github.com/woulddeny/woulddeny.git
    GATE_VERSION: main
    GATE_POLICY: governance/policy.yaml
    GATE_TRAFFIC: governance/traffic
    GATE_THRESHOLDS: governance/thresholds.yaml
    GATE_LABELS: governance/labels.csv
  script:
    - tool=$(mktemp -d)
    - git clone --quiet -- "$GATE_SOURCE" "$tool"
    - git -C "$tool" checkout --quiet "$GATE_VERSION"
    - go build -C "$tool" -o bin/woulddeny ./cmd/woulddeny
    # The target's tip, not the merge base: an old branch must meet today's thresholds.
    # It comes from the merge request's own project, since in a fork's pipeline origin is the fork.
    - |
      target="${CI_MERGE_REQUEST_PROJECT_URL/:\/\//://gitlab-ci-token:$CI_JOB_TOKEN@}.git"
      git fetch --quiet -- "$target" "refs/heads/$CI_MERGE_REQUEST_TARGET_BRANCH_NAME"
    - GATE_BASE=FETCH_HEAD GATE_BINARY="$tool/bin/woulddeny" bash "$tool/integrations/github/compare.sh"
  artifacts:
    when: always
    paths: [woulddeny-report/]
    reports:
      junit: woulddeny-report/report.xml
