format_version: 1
entrypoint: top
resources:
  big:
    nodes: 2
groups:
  - name: top
    routing: round-robin
    launch:
      - group: wide
        count: 1
      - group: narrow
        count: 2
  - name: wide
    resources: big
    match_policy: high
  - name: narrow
    queue_depth: 8
