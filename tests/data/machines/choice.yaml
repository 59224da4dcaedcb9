resources:
  - type: xor_slot
    count: 1
    with:
      - type: socket
        count: "1,2,4"
        label: home
        with:
          - {type: slot, count: 1, with: [{type: core, count: 1}, {type: gpu, count: 1}]}
          - {type: slot, count: 2, with: [{type: core, count: 1}, {type: memory, count: 8}]}
  - {type: xor_slot, count: 2, with: [{type: node, count: 1}]}
attributes: {system: {duration: inf}}
