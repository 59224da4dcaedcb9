# For .github/workflows/ in the scheduler's repository. Set the variable HIERSIM_REPOSITORY there to
# the OWNER/NAME of hiersim's, and change `build` and `scheduler` to suit.
name: scheduler gate
on: [pull_request, merge_group]
permissions:
  contents: read
jobs:
  gate:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          # A build may take its version from the tags.
          fetch-depth: 0
      - uses: actions/checkout@v4
        with:
          repository: ${{ vars.HIERSIM_REPOSITORY }}
          path: .hiersim
      - uses: ./.hiersim
        with:
          build: make
          scheduler: build/resource/utilities/resource-query
