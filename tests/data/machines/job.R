{"version": 1, "execution": {"R_lite": [{"rank": "1", "children": {"core": "0-3", "gpu": "0"}}], "nodelist": ["node1"]}}
