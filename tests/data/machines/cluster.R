{"version": 1,
 "execution": {
  "R_lite": [
   {"rank": "4-5", "children": {"core": "0-7", "gpu": "0-1"}},
   {"rank": "0-2", "children": {"core": "0-3"}}],
  "nodelist": ["cn[08-10]", "gpu2,gpu1"],
  "properties": {"batch": "0-2", "a100": "5"},
  "starttime": 0.0, "expiration": 0.0}}
