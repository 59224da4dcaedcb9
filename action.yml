name: hiersim scheduler gate
description: >-
  Builds a scheduler such as Fluxion's resource-query at a pull request and at its target, and fails
  if placements, visits, their growth, memory or instructions have regressed.
inputs:
  build:
    description: Shell commands that build the scheduler. They run in the root of each of the two trees.
    required: true
  scheduler:
    description: The path of the program that they build, from that root.
    required: true
  instructions:
    description: Whether valgrind counts instructions too, true or false.
    default: "true"
  arguments:
    description: More flags for hiersim check, split at spaces, such as --commands FILE.
    default: ""
  target:
    description: The commit or branch to compare with. By default, what the change is to be merged into.
    default: ""
  artifact:
    description: The name of the artifact that gets the reports and the failing cases.
    default: hiersim-gate
runs:
  using: composite
  steps:
    - name: Install hiersim, unless it is on the path
      shell: bash
      run: |
        command -v hiersim && exit
        cargo install --locked --path "$GITHUB_ACTION_PATH" --root "$RUNNER_TEMP/hiersim"
        echo "$RUNNER_TEMP/hiersim/bin" >>"$GITHUB_PATH"
    - name: Install valgrind, unless it is on the path
      if: inputs.instructions == 'true'
      shell: bash
      run: |
        command -v valgrind && exit
        as_root=$([ "$(id -u)" = 0 ] || echo sudo)
        $as_root apt-get update
        $as_root apt-get install --yes --no-install-recommends valgrind
    - name: Gate the scheduler
      shell: bash
      env:
        GATE_BUILD: ${{ inputs.build }}
        GATE_SCHEDULER: ${{ inputs.scheduler }}
        GATE_INSTRUCTIONS: ${{ inputs.instructions }}
        GATE_ARGUMENTS: ${{ inputs.arguments }}
        GATE_TARGET: ${{ inputs.target }}
        GATE_OUT: ${{ runner.temp }}/${{ inputs.artifact }}
        BASE: ${{ github.event.pull_request.base.sha || github.event.merge_group.base_sha }}
      run: |
        # GitHub checks out its own merge of a pull request, whose first parent may be newer than BASE.
        if [[ $GITHUB_REF == refs/pull/*/merge && $(git rev-parse HEAD) == "$GITHUB_SHA" ]]; then
          BASE=$(git cat-file commit HEAD | awk '/^parent / && !seen++ { print $2 }')
        fi
        status=0
        GATE_TARGET=${GATE_TARGET:-$BASE} bash "$GITHUB_ACTION_PATH/examples/ci/gate.sh" || status=$?
        if [[ -f $GATE_OUT/check.md ]]; then cat "$GATE_OUT/check.md" >>"$GITHUB_STEP_SUMMARY"; fi
        exit "$status"
    - name: Keep the reports and the failing cases
      if: failure()
      uses: actions/upload-artifact@v4
      with:
        name: ${{ inputs.artifact }}
        path: ${{ runner.temp }}/${{ inputs.artifact }}
        if-no-files-found: ignore
