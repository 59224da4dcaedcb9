#!/usr/bin/env python3
"""Time the Python package: a small run, a million jobs as a DataFrame, and the example policies.

    python3 benches/package.py [--repeat N] [--log FILE]

The package must be installed. Each time is wall time, and the best of the repeats. A policy's time
is that of a whole run. Queue policies replay the log if one is given, and else a backlog.
"""

import argparse
import runpy
import shlex
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import hiersim

EXAMPLES = Path(__file__).resolve().parent.parent / "examples" / "policies"
SMALL: dict[str, Any] = {"machine": "node:4/core:16", "njobs": 100, "runtime": "1s", "shape": "1x2"}
MILLION: dict[str, Any] = {"machine": "node:32/core:36", "njobs": 1_000_000, "shape": "1x32"}
TREE = {"machine": "node:32/core:36", "shape": "1x32", "njobs": 50_000}
BACKLOG = {"machine": "node:32/core:16", "workload": "mixed", "njobs": 5000, "load": 1.2}
# By file: the class, its setting, and the run.
POLICIES = {
    "round_robin": ("RoundRobin", "routing", TREE),
    "two_choices": ("TwoChoices", "routing", TREE),
    "easy": ("Easy", "queue_policy", BACKLOG),
    "fair_share": ("FairShare", "queue_policy", BACKLOG),
    "night_shift": ("NightShift", "queue_policy", BACKLOG),
}


def seconds(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def small_run() -> None:
    times = [seconds(lambda: hiersim.run(**SMALL).summary) for _ in range(200)]
    print(f"a run of 100 jobs: median {1000 * statistics.median(times):.2f} ms")


def million_jobs(repeat: int) -> None:
    def run_and_convert() -> tuple[float, float]:
        runs: list[hiersim.Results] = []
        running = seconds(lambda: runs.append(hiersim.run(**MILLION, record="jobs")))
        return running, seconds(lambda: runs[0].jobs)

    _ = hiersim.run(**SMALL).jobs  # Imports pandas.
    bare = min(seconds(lambda: hiersim.run(**MILLION, record="summary")) for _ in range(repeat))
    running, converting = map(min, zip(*(run_and_convert() for _ in range(repeat))))
    print(
        f"a million jobs: {bare:.2f} s with no records, {running:.2f} s with them, "
        f"and {converting:.2f} s more for the DataFrame"
    )


def policy(file: str, repeat: int, log: str | None) -> None:
    name, setting, case = POLICIES[file]
    if log is not None and case is BACKLOG:
        case = {"workload": log}
    path = str(EXAMPLES / f"{file}.py")
    common: dict[str, Any] = {**case, "cost": "ideal", "record": "summary", "reruns": "none"}
    command = shlex.join([sys.executable, "-B", path])
    inside = {**common, setting: runpy.run_path(path)[name]}
    piped = {**common, setting: "mine", "policy": f"mine={command}"}
    times = [
        (seconds(lambda: hiersim.run(**inside)), seconds(lambda: hiersim.run(**piped)))
        for _ in range(repeat)
    ]
    ours, theirs = map(min, zip(*times))
    print(
        f"{file:12} {ours:6.3f} s in the process, {theirs:6.3f} s piped: {theirs / ours:.1f} times"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--repeat", type=int, default=3)
    parser.add_argument("--log")
    options = parser.parse_args()
    repeat = options.repeat
    small_run()
    million_jobs(repeat)
    for file in POLICIES:
        policy(file, repeat, options.log)


if __name__ == "__main__":
    main()
