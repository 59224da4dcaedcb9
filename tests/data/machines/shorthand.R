{"version": 1,
 "execution": {"R_lite": [{"rank": "0-1", "children": {"core": "0-1"}}], "nodelist": ["a,b"]},
 "scheduling": {"writer": "fluxion:jgf_shorthand", "graph": {
  "nodes": [
   {"id": "0", "metadata": {"type": "cluster", "paths": {"containment": "/cluster0"}}},
   {"id": "1", "metadata": {"type": "rack", "id": 0, "paths": {"containment": "/cluster0/rack0"}}},
   {"id": "2", "metadata": {"type": "node", "name": "a", "rank": 0, "exclusive": true, "paths": {"containment": "/cluster0/rack0/a"}}},
   {"id": "7", "metadata": {"type": "node", "name": "b", "rank": 1, "paths": {"containment": "/cluster0/rack0/b"}}},
   {"id": "8", "metadata": {"type": "core", "id": 0, "rank": 1, "exclusive": true, "paths": {"containment": "/cluster0/rack0/b/core0"}}},
   {"id": "9", "metadata": {"type": "core", "id": 1, "rank": 1, "exclusive": true, "paths": {"containment": "/cluster0/rack0/b/core1"}}}],
  "edges": [
   {"source": "0", "target": "1"}, {"source": "1", "target": "2"}, {"source": "1", "target": "7"},
   {"source": "7", "target": "8"}, {"source": "7", "target": "9"}]}}}
