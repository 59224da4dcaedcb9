#!/usr/bin/env python3
"""Measure the CPU time and peak memory of whole runs, for the tables of docs/reference/performance.md.

    benches/whole_runs.py target/release/hiersim [--traces FOLDER] [--only TEXT] [--repeat N]

The folder holds logs of the Parallel Workloads Archive. Without it, the rows that need one are
left out. Each figure is the best of the repeats, since noise only ever adds time. A row of `growth`
is run at two sizes, and gives the larger run's time over that of the smaller.
"""

import argparse
import os
import random
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

WORKLOADS = shlex.quote(str(Path(__file__).resolve().with_name("workloads")))
TREE = "--machine node:32/core:36 --shape 1x32x36"
MILLION = f"{TREE} --njobs 1000000 --runtime 5s"
RICH_NODE = "core:16+gpu:4+memory:4@16GB"
FLAT = {
    "kth": "--machine node:100/core:1 --workload {KTH}",
    "curie": "--machine node:5832/core:16 --workload {Curie}",
    "gpu": "--machine gpu --workload gpu",
    "huge": "--machine huge --workload mixed",
}
TEXTBOOK = "--cost ideal --queue-depth all --reservations floating"
WIDE_LOG = "--machine node:49152/core:16 --queue-policy easy --workload"

ROWS = {
    **{
        f"default/{name}-{policy}": f"{settings} --queue-policy {policy}"
        for name, settings in FLAT.items()
        for policy in ("fcfs", "easy", "conservative")
    },
    "default/million": MILLION,
    "default/98304-nodes": "--machine node:98304/core:16 --shape 1x96x1024 --njobs 1572864",
    "textbook/kth-fcfs": f"{FLAT['kth']} {TEXTBOOK}",
    "textbook/kth-easy": f"{FLAT['kth']} {TEXTBOOK} --queue-policy easy",
    "textbook/kth-conservative": f"{FLAT['kth']} {TEXTBOOK} --queue-policy conservative-compress",
    "log/whole-nodes": f"{WIDE_LOG} {{made}}/whole-nodes.csv",
    "log/nodes-and-cores": f"{WIDE_LOG} {{made}}/nodes-and-cores.csv",
    "log/uneven-totals": (
        "--machine node:400/core:16+memory:64@1GB --queue-policy easy "
        "--workload {made}/uneven-totals.csv"
    ),
    "corner/deep-conservative": (
        "--machine node:128/core:16 --workload mixed --load 5 --njobs 1000 --cost ideal "
        "--queue-policy conservative --queue-depth all"
    ),
}

# In the larger run {x} is a zero, and in the smaller it is nothing.
SCALED = "--machine node:500{x}/core:16 --njobs 4000{x}"
SCALED_RICH = f"--machine node:500{{x}}/{RICH_NODE} --njobs 4000{{x}}"
GROWTH = {
    "jobs": f"{TREE} --njobs 100000{{x}} --runtime 5s",
    "nodes": "--machine node:9830{x}/core:16 --njobs 157280{x}",
    "instances": "--machine node:10000{x}/core:4 --shape 1x100x100{x} --njobs 100000{x}",
    "urgencies": f"--workload {WORKLOADS}/urgencies.toml --njobs 30000{{x}}",
    "cancellations": f"--workload {WORKLOADS}/cancelled.toml --njobs 30000{{x}}",
    "one-gpu": f"{SCALED_RICH} --workload {WORKLOADS}/one-gpu.toml",
    "memory": f"{SCALED_RICH} --workload {WORKLOADS}/memory.toml",
    "twelve-cores": f"{SCALED} --workload {WORKLOADS}/twelve-cores.toml",
    "draining": "--machine node:1000{x}/core:16 --workload mixed --shape 1x1000{x}",
    "locality": f"{SCALED} --match-policy locality",
    "variation": f"{SCALED} --match-policy variation",
    "corner-locality-nodes": (
        f"--machine node:100{{x}}/core:16 --njobs 800{{x}} --workload {WORKLOADS}/twelve-cores.toml "
        "--match-policy locality"
    ),
    "corner-easy-full-machine": (
        f"--machine node:200{{x}}/core:16 --njobs 1600{{x}} --workload {WORKLOADS}/twelve-cores.toml "
        "--queue-policy easy"
    ),
    "corner-easy-no-limits": (
        f"--machine node:4/core:16 --njobs 500{{x}} --workload {WORKLOADS}/no-limits.toml "
        "--queue-policy easy --cost ideal"
    ),
}


def measure(hiersim: Path, settings: str) -> tuple[float, float]:
    """Return CPU seconds and peak mebibytes."""
    arguments = [*shlex.split(settings), "--record", "summary", "--threads", "1"]
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile() as messages:
        command = [str(hiersim), "run", "--no-report", "--out", f"{folder}/out", *arguments]
        child = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=messages)
        _, status, usage = os.wait4(child.pid, 0)
        if status:
            messages.seek(0)
            sys.exit(f"{shlex.join(command)} failed:\n{messages.read().decode()}")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def make_logs(folder: Path) -> None:
    """Write the same jobs three times, with their sizes stated in different ways."""
    draw = random.Random(1)
    jobs = [
        (draw.randint(60, 40000), 64 << draw.choice([0, 0, 0, 1, 1, 2, 3, 4, 5]))
        for _ in range(600)
    ]
    forms = {
        "whole-nodes": ("nodes", [f"{8 * size}" for _, size in jobs]),
        "nodes-and-cores": ("nodes,cores", [f"{8 * size},{128 * size}" for _, size in jobs]),
        "uneven-totals": ("cores,memory", [f"{size + 1},{2 * size + 3}" for _, size in jobs]),
    }
    for name, (columns, sizes) in forms.items():
        rows = [f"{n},{900 * n},{run},{2 * run},{sizes[n]}\n" for n, (run, _) in enumerate(jobs)]
        header = f"job_id,submit,runtime,limit,{columns}\n"
        (folder / f"{name}.csv").write_text(header + "".join(rows))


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
    made = tempfile.TemporaryDirectory()
    make_logs(Path(made.name))
    logs = find_logs(options.traces) | {"made": shlex.quote(made.name)}

    def best(settings: str) -> tuple[float, float]:
        return min(measure(options.hiersim, settings) for _ in range(options.repeat))

    print("run,cpu_s,peak_mib,smaller_cpu_s,ratio")
    for name, template in ROWS.items():
        if options.only not in name:
            continue
        try:
            settings = template.format_map(logs)
        except KeyError as log:
            print(f"{name} is left out: --traces has no {log} log", file=sys.stderr)
            continue
        cpu_s, peak = best(settings)
        print(f"{name},{cpu_s:.3f},{peak:.0f},,", flush=True)
    for name, template in GROWTH.items():
        if options.only in f"growth/{name}":
            (cpu_s, peak), (smaller_s, _) = (best(template.format(x=x)) for x in ("0", ""))
            row = f"growth/{name},{cpu_s:.3f},{peak:.0f},{smaller_s:.3f},{cpu_s / smaller_s:.1f}"
            print(row, flush=True)


if __name__ == "__main__":
    main()
