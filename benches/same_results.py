#!/usr/bin/env python3
"""Check that two builds of hiersim write the same tables, as after a change that is only meant to tidy or tune.

    benches/same_results.py OLD NEW [--random 500] [--studies] [--set cost=ideal] [--ignore COLUMN]

It runs the gate's suite, seeded random simulations and, if asked, every study. Each CSV file must be
the same, cell for cell, apart from wall times. Columns and files that only NEW has are passed over.
"""

import argparse
import csv
import os
import random
import shlex
import subprocess
import sys
import tempfile
from itertools import zip_longest
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parents[1]
WALL_TIMES = {"timing.csv", "wall_ns"}

MACHINES = ["node:4/core:4", "node:6/core:8", "rack:2/node:4/socket:2/core:2", "node:8/core:1"]
GPU_MACHINE = "node:4/core:8+gpu:2+memory:4@16GB"
CHOICES = {
    "shape": ["1", "1", "1x2", "1x3", "1x4", "1x2x2", "1x2x4"],
    "cost": ["ideal", "flux", "flux", "flux-mock", "flux-2020", "flux-2022"],
    "queue-policy": ["fcfs", "fcfs", "easy", "hybrid", "conservative", "conservative-compress", "easy:fcfs"],
    "queue-depth": ["32", "4", "all"],
    "reservations": ["pinned", "pinned", "floating"],
    "match-policy": ["first", "first", "low", "high", "lonode", "hinodex", "locality", "variation"],
    "routing": ["round-robin", "random", "least-loaded", "pull", "steal"],
}
# Each is given to about one run in six.
EXTRAS = [
    "--host-cores 2",
    "--pull-depth 2",
    "--deadline {deadline}",
    "--client {client} --clients {clients}",
    "--brokers per-instance",
    "--load 2",
    "--runtime-on-full-node 2h",
    "--traversal exhaustive",
    "--tune link.latency=50ms",
    "--node-mtbf 6h --node-repair 10min --on-failure {on_failure}",
]
BLANKS = {
    "on_failure": ["kill", "requeue"],
    "deadline": ["20s", "10min", "3h"],
    "client": ["bulk", "loop"],
    "clients": ["per-leaf", "one"],
}
WIDE_JOBS = ["", "", "", "--wide-jobs reject"]
# One run in four has one of these, and a shape that gives every instance whole nodes.
RESIZING = ["--wide-jobs shrink", "--resize on-demand", "--wide-jobs shrink --resize on-demand"]
WHOLE_NODE_SHAPES = ["1x2", "1x4", "1x2x2"]
# Half of the runs of `mixed` have one of these, whose children accept only some of its classes.
SHAPES_WITH_ACCEPTS = ["serial=1+1x2", "wide=2+1x2", "serial:parallel=2x2+1x2", "serial=1+wide=2+1x1"]


def random_run(seed: int, fixed: dict[str, str]) -> list[str]:
    dice = random.Random(seed)
    workload = dice.choice(["throughput", "ensemble", "mixed", "mixed", "capability", "lublin", "gpu"])
    settings = {
        "machine": GPU_MACHINE if workload == "gpu" else dice.choice(MACHINES),
        "workload": workload,
        "njobs": str(dice.choice([10, 40, 120])),
        "seed": str(seed),
        **{key: dice.choice(values) for key, values in CHOICES.items()},
    }
    is_elastic = dice.random() < 1 / 4
    if is_elastic:
        settings["shape"] = dice.choice(WHOLE_NODE_SHAPES)
    if workload == "mixed" and dice.random() < 1 / 2:
        settings["shape"] = dice.choice(SHAPES_WITH_ACCEPTS)
    settings |= fixed
    extras = " ".join(extra for extra in EXTRAS if dice.random() < 1 / 6)
    extras += " " + dice.choice(RESIZING if is_elastic else WIDE_JOBS)
    if workload in ("throughput", "ensemble"):  # These come at once, so they have no load.
        extras = extras.replace("--load 2", "")
    extras = extras.format(**{blank: dice.choice(values) for blank, values in BLANKS.items()})
    return ["run", *(f"--{key}={value}" for key, value in settings.items()), *extras.split()]


def table_difference(old: Path, new: Path, ignored: set[str]) -> str | None:
    if not new.exists():
        return "is missing"
    with old.open(newline="") as old_file, new.open(newline="") as new_file:
        pairs = zip_longest(csv.DictReader(old_file), csv.DictReader(new_file))
        for line, (was, now) in enumerate(pairs, 2):
            if was is None or now is None:
                return f"has another length, from line {line}"
            for column in was:
                if column not in ignored and was[column] != now.get(column):
                    return f"line {line}, {column}: {was[column]} became {now.get(column)}"
    return None


def difference(builds: list[str], command: list[str], ignored: set[str]) -> str | None:
    with tempfile.TemporaryDirectory() as scratch:
        old, new = Path(scratch, "old"), Path(scratch, "new")
        ends = [
            subprocess.run([build, *command, "--no-report", "--out", out], capture_output=True, text=True, check=False)
            for build, out in zip(builds, (old, new))
        ]
        if any(end.returncode for end in ends):
            return f"exit status {ends[0].returncode}, then {ends[1].returncode}: {ends[1].stderr or ends[0].stderr}"
        for table in sorted(old.rglob("*.csv")):
            name = table.relative_to(old)
            if table.name not in ignored and (found := table_difference(table, new / name, ignored)):
                return f"{name} {found}"
    return None


def gate_passes(old: str, new: str) -> bool:
    with tempfile.TemporaryDirectory() as scratch:
        baseline = Path(scratch, "baseline.json")
        subprocess.run([old, "check", "--save", baseline], capture_output=True, check=True)
        return subprocess.run([new, "check", "--baseline", baseline], check=False).returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("builds", nargs=2, type=os.path.abspath, metavar="BUILD")
    parser.add_argument("--random", type=int, default=500, metavar="N", help="how many random runs")
    parser.add_argument("--studies", action="store_true", help="also run every study, which takes minutes")
    parser.add_argument("--set", action="append", default=[], metavar="FLAG=VALUE", help="in every random run")
    parser.add_argument("--ignore", action="append", default=[], metavar="COLUMN")
    options = parser.parse_args()

    fixed = dict(setting.split("=", 1) for setting in options.set)
    commands = [random_run(seed, fixed) for seed in range(1, options.random + 1)]
    if options.studies:
        commands += [["sweep", str(study)] for study in sorted(REPOSITORY.glob("studies/*.toml"))]
    is_gate_same = gate_passes(*options.builds)
    differing = 0
    for command in commands:
        if found := difference(options.builds, command, WALL_TIMES | set(options.ignore)):
            differing += 1
            print(f"{shlex.join(command)}\n  {found}", flush=True)
    print(f"{differing} of {len(commands)} differ, and the gate {'passed' if is_gate_same else 'failed'}")
    return 0 if is_gate_same and not differing else 1


if __name__ == "__main__":
    sys.exit(main())
