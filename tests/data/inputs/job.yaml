# Two slots on each of two nodes.
version: 1
resources:
  - type: node
    count: 2
    with:
      - type: slot
        count: 2
        label: task
        with:
          - type: core
            count: 2
          - type: memory
            count: 8
            exclusive: true
tasks:
  - command: [app]
    slot: task
    count: {per_slot: 1}
attributes:
  system:
    duration: 1800
    constraints:
      hostlist: ["node[1-3]"]
