#!/usr/bin/env python3
"""Measure how many decisions a second a run makes under the example policies in Python.

    benches/policies.py target/release/hiersim [--repeat N]

A decision is a job routed, or an attempt to place one. The time is the wall time of the whole run,
with the start of Python and the rest of the simulation. Each figure is the best of the repeats.
"""

import argparse
import json
import shlex
import subprocess
import sys
import tempfile
import time
from pathlib import Path

EXAMPLES = Path(__file__).resolve().parent.parent / "examples" / "policies"
TREE = "--machine node:32/core:36 --shape 1x32 --njobs 50000 --routing"
BACKLOG = "--machine node:32/core:16 --workload mixed --njobs 5000 --load 1.2 --queue-policy"
# By example: the flags, and the column that counts its decisions.
ROWS = {
    "round_robin": (TREE, "jobs"),
    "two_choices": (TREE, "jobs"),
    "easy": (BACKLOG, "decisions"),
    "fair_share": (BACKLOG, "decisions"),
}


def measure(hiersim: str, example: str) -> tuple[float, int]:
    flags, column = ROWS[example]
    policy = shlex.join([sys.executable, "-B", str(EXAMPLES / f"{example}.py")])
    command = [hiersim, "run", *flags.split(), "mine", f"--policy=mine={policy}", "--cost=ideal"]
    with tempfile.TemporaryDirectory() as folder:
        began = time.perf_counter()
        printed = subprocess.check_output(
            [*command, "--record=summary", "--no-report", "--json", f"--out={folder}/out"]
        )
        return time.perf_counter() - began, json.loads(printed)["runs"][0][column]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("hiersim")
    parser.add_argument("--repeat", type=int, default=3)
    options = parser.parse_args()
    print(f"{'policy':12} {'decisions':>10} {'seconds':>8} {'a second':>9}")
    for example in ROWS:
        seconds, count = min(measure(options.hiersim, example) for _ in range(options.repeat))
        print(f"{example:12} {count:10} {seconds:8.2f} {count / seconds:9.0f}")


if __name__ == "__main__":
    main()
