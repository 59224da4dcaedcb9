# For .gitlab-ci.yml in the scheduler's repository. Set the variable HIERSIM_REPOSITORY there to the URL
# of hiersim's, and change GATE_BUILD and GATE_SCHEDULER to suit. The image needs cargo, and all that
# the scheduler's build needs.
scheduler-gate:
  image: rust:latest
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  variables:
    # A build may take its version from the tags.
    GIT_DEPTH: "0"
    GATE_BUILD: make
    GATE_SCHEDULER: build/resource/utilities/resource-query
  before_script:
    - apt-get update && apt-get install --yes --no-install-recommends valgrind
    - git clone --depth 1 "$HIERSIM_REPOSITORY" .hiersim
    - cargo install --locked --path .hiersim
  script:
    # The first is set only in a pipeline of merged results. Otherwise the change is compared with its merge base.
    - export GATE_TARGET=${CI_MERGE_REQUEST_TARGET_BRANCH_SHA:-$CI_MERGE_REQUEST_DIFF_BASE_SHA}
    - bash .hiersim/examples/ci/gate.sh
  artifacts:
    when: always
    expose_as: scheduler gate
    paths: [hiersim-gate/]
    reports:
      junit: hiersim-gate/check.xml
