site_name: hiersim
site_dir: target/site
# The hook puts the README at the front, and so paths here begin at the top of the repository.
hooks: [.ci/site_files.py]
# So that the site also opens as local files.
use_directory_urls: false
theme:
  name: mkdocs
  highlightjs: false
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn
not_in_nav: |
  /*/**/README.md
nav:
  - Home: README.md
  - Tutorial:
      - docs/tutorial/first-sweep.md
      - docs/tutorial/campaign.md
  - Guides:
      - docs/guides/planning.md
      - docs/guides/launching.md
      - docs/guides/classes.md
      - docs/guides/calibration.md
      - docs/guides/sweeps.md
      - docs/guides/replay.md
      - docs/guides/diagnosis.md
      - docs/guides/studies.md
      - docs/guides/regression.md
      - docs/guides/milestone.md
      - docs/guides/python.md
      - docs/guides/policies.md
  - Reference:
      - docs/reference/glossary.md
      - docs/reference/commands.md
      - docs/reference/settings.md
      - Inputs:
          - docs/reference/inputs.md
          - docs/reference/machines.md
          - docs/reference/tasks.md
          - docs/reference/workloads.md
          - docs/reference/traces.md
          - docs/reference/costs.md
          - docs/reference/study-files.md
          - docs/reference/measurements.md
          - docs/reference/limits.md
      - Outputs:
          - docs/reference/output.md
          - docs/reference/columns.md
          - docs/reference/charts.md
          - docs/reference/report.md
      - Rules:
          - docs/reference/model.md
          - docs/reference/queues.md
          - docs/reference/elastic.md
          - docs/reference/ranking.md
          - docs/reference/launch-script.md
          - docs/reference/gate.md
      - Interfaces:
          - docs/reference/query.md
          - docs/reference/protocol.md
          - docs/reference/library.md
      - Evidence:
          - docs/reference/validation.md
          - docs/reference/fluxion.md
          - docs/reference/performance.md
  - Internals:
      - docs/internals/architecture.md
      - docs/internals/development.md
      - docs/internals/search.md
      - docs/internals/bottleneck.md
  - Gallery: docs/gallery.md
  - Changelog: CHANGELOG.md
