#!/usr/bin/env python3
"""Time `advise` on large campaigns, and set its figure beside full runs, for docs/internals/search.md.

    benches/advice.py target/release/hiersim [--only TEXT] [--rivals]

For each campaign it prints the wall time of the advice, the plan, its makespan, whether that was an
estimate, and the makespan of a full run. `--rivals` also runs a grid of other plans in full, which
takes some minutes, and prints how much better the best of them is. Under `--nodes auto` they are
compared by node-hours, and a rival must keep the same margin.
"""

import argparse
import itertools
import json
import shlex
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

DOCKING = shlex.quote(str(Path(__file__).resolve().with_name("workloads") / "docking.toml"))
DEADLINE_S = 7200
MARGIN = 0.1
ROUTINGS = ["round-robin", "pull"]
HUGE = "--machine node:100000/core:16 --njobs 10000000"
HUGE_SHAPES = ["1x256", "1x1000", "1x16x64", "1x32x125", "1x100x100", "1x8x25x50", "1x20x50x100"]

# The campaign, what is left to `advise`, and the values of each flag in the grid of rivals.
CAMPAIGNS: dict[str, tuple[str, str, dict[str, list[Any]]]] = {
    "docking": (
        f"--machine node:512/core:128 --workload {DOCKING} --deadline {DEADLINE_S}",
        "--nodes auto --bundle auto",
        {"nodes": [12, 13, 16], "shape": ["1", "1x4", "1x{nodes}"], "bundle": [8, 32, 128]},
    ),
    "5-million": (
        f"--machine node:16/core:128 --workload {DOCKING} --deadline {DEADLINE_S}",
        "",
        {"shape": ["1x8", "1x16", "1x32", "1x16x8"], "routing": ROUTINGS},
    ),
    "10-million-equal": (f"{HUGE} --runtime 5s", "", {"shape": HUGE_SHAPES}),
    "10-million-unequal": (
        f"{HUGE} --workload {DOCKING}",
        "",
        {"shape": HUGE_SHAPES, "routing": ["pull"]},
    ),
}


def call(hiersim: Path, arguments: str) -> Any:
    command = [str(hiersim), *shlex.split(arguments), "--json"]
    return json.loads(subprocess.run(command, check=True, capture_output=True).stdout)


def full_run(hiersim: Path, settings: str) -> Any:
    quietly = "--no-report --record summary --reruns none --wide-jobs reject"
    with tempfile.TemporaryDirectory() as folder:
        return call(hiersim, f"run {settings} {quietly} --out {folder}/out")["runs"][0]


def flags(plan: dict[str, Any]) -> str:
    return " ".join(f"--{key} {str(value).format(**plan)}" for key, value in plan.items())


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("hiersim", type=Path)
    parser.add_argument("--only", default="", help="the campaigns whose names have this")
    parser.add_argument("--rivals", action="store_true")
    options = parser.parse_args()
    for name, (campaign, searched, grid) in CAMPAIGNS.items():
        if options.only not in name:
            continue
        began = time.monotonic()
        best = call(options.hiersim, f"advise {campaign} {searched}")["best"]
        wall = time.monotonic() - began
        plan = flags({key: best[key] for key in ("nodes", "shape", "routing", "bundle")})
        full = full_run(options.hiersim, f"{campaign} {plan}")
        kind = "estimated" if best["estimated"] else "confirmed"
        error = best["makespan_s"] / full["makespan_s"] - 1
        print(
            f"{name}: {wall:.1f} s for {plan}: {best['makespan_s']:.1f} s {kind}, "
            f"{full['makespan_s']:.1f} s in full ({error:+.1%})",
            flush=True,
        )
        if not options.rivals:
            continue
        cost = "node_hours" if "nodes" in grid else "makespan_s"
        usable_s = DEADLINE_S / (1 + MARGIN) if "nodes" in grid else float("inf")
        rivals = []
        for values in itertools.product(*grid.values()):
            rival = flags(dict(zip(grid, values, strict=True)))
            run = full_run(options.hiersim, f"{campaign} {rival}")
            if run["unfinished"] == 0 and run["total_s"] <= usable_s:
                rivals.append((run[cost], rival))
        least, rival = min(rivals)
        print(f"  {cost} is {full[cost] / least - 1:+.1%} beside the best rival, {rival}")


if __name__ == "__main__":
    main()
