#!/usr/bin/env python3
"""Measure the CPU time and peak memory of whole runs: the headline ones, scaling, and bad corners.

    benches/whole_runs.py target/release/hiersim [--traces FOLDER] [--only TEXT] [--repeat N]

The folder holds logs of the Parallel Workloads Archive. Without it, the rows that need one are
left out. Each figure is the best of the repeats, since noise only ever adds time.
"""

import argparse
import os
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

TREE = "--machine node:32/core:36 --shape 1x32x36"
MILLION = f"{TREE} --njobs 1000000 --runtime 5s"
FLAT = "--cost ideal --machine node:100/core:1 --workload {KTH} --queue-depth all"
CURIE = "--cost ideal --machine node:5832/core:16 --workload {Curie}"
STEADY = "--machine node:32/core:36 --shape 1x32 --load 0.5"
DEEP_QUEUE = "--cost ideal --machine node:128/core:16 --workload mixed --load 5"

ROWS = {
    "headline/kth-floating-easy": f"{FLAT} --queue-policy easy --reservations floating",
    "headline/kth-floating-easy-25-nodes": (
        f"{FLAT.replace('node:100/core:1', 'node:25/core:4')} --queue-policy easy "
        "--reservations floating"
    ),
    "headline/million": MILLION,
    "headline/million-decisions": f"{MILLION} --record decisions",
    "headline/98304-nodes": "--machine node:98304/core:16 --shape 1x96x1024 --njobs 1572864",
    "jobs/100000-at-once": f"{TREE} --njobs 100000",
    "jobs/1000000-at-once": MILLION,
    "jobs/200000-arriving": f"{STEADY} --njobs 200000",
    "jobs/2000000-arriving": f"{STEADY} --njobs 2000000",
    "nodes/9830": "--machine node:9830/core:16 --njobs 157280",
    "nodes/98300": "--machine node:98300/core:16 --njobs 1572800",
    "instances/10000": "--machine node:10000/core:4 --shape 1x100x100 --njobs 100000",
    "instances/100000": "--machine node:100000/core:4 --shape 1x100x1000 --njobs 1000000",
    "queue/100000-easy": "--machine node:4/core:16 --queue-policy easy --njobs 100000 --cost ideal",
    "queue/1000000-easy": "--machine node:4/core:16 --queue-policy easy --njobs 1000000 --cost ideal",
    "corner/kth-conservative-floating": f"{FLAT} --queue-policy conservative --reservations floating",
    "corner/kth-conservative-pinned": f"{FLAT} --queue-policy conservative",
    "corner/deep-queue-conservative-pinned": (
        f"{DEEP_QUEUE} --njobs 1000 --queue-policy conservative --queue-depth all"
    ),
    "corner/curie-fcfs": CURIE,
    "corner/curie-easy-floating": f"{CURIE} --queue-policy easy --reservations floating",
    "corner/curie-easy-pinned": f"{CURIE} --queue-policy easy",
    "corner/low-fragmented": (
        "--cost ideal --machine node:4096/core:16 --match-policy low --workload mixed --njobs 20000"
    ),
    "corner/drain": "--machine node:1024/core:16 --shape 1x32x32 --workload capability --njobs 5000",
    "corner/steal": (
        "--machine node:6250/core:16 --shape 1x100000 --routing steal --workload ensemble "
        "--cores-per-job 1 --njobs 400000"
    ),
}


def measure(hiersim: Path, settings: str) -> tuple[float, float]:
    """Return CPU seconds and peak mebibytes."""
    arguments = shlex.split(settings)
    if "--record" not in arguments:
        arguments += ["--record", "summary"]
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile() as messages:
        command = [str(hiersim), "run", "--no-report", "--out", f"{folder}/out", *arguments]
        child = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=messages)
        _, status, usage = os.wait4(child.pid, 0)
        if status:
            messages.seek(0)
            sys.exit(f"{shlex.join(command)} failed:\n{messages.read().decode()}")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def find_logs(folder: Path | None) -> dict[str, str]:
    paths = sorted(folder.iterdir()) if folder else []
    return {
        name: shlex.quote(str(path))
        for name in ("KTH", "Curie")
        for path in paths
        if name.lower() in path.name.lower() and ".swf" in path.name
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("hiersim", type=Path)
    parser.add_argument("--traces", type=Path)
    parser.add_argument("--only", default="")
    parser.add_argument("--repeat", type=int, default=3)
    options = parser.parse_args()
    logs = find_logs(options.traces)
    print("run,cpu_s,peak_mib")
    for name, template in ROWS.items():
        if options.only not in name:
            continue
        try:
            settings = template.format_map(logs)
        except KeyError as log:
            print(f"{name} is left out: --traces has no {log} log", file=sys.stderr)
            continue
        cpu_s, peak = min(measure(options.hiersim, settings) for _ in range(options.repeat))
        print(f"{name},{cpu_s:.3f},{peak:.0f}", flush=True)


if __name__ == "__main__":
    main()
