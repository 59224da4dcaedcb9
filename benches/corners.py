#!/usr/bin/env python3
"""Search for settings whose CPU time grows faster than the work.

    benches/corners.py target/release/hiersim [--only TEXT] [--cut-off SECONDS]

Each workload preset is run under each policy and routing, one setting away from the defaults. A row
gives the time of a small run, and how many times as long it takes with ten times the jobs, and with
ten times both the jobs and the nodes. In step with the work is 10. Each is run once.
"""

import argparse
import math
import os
import resource
import signal
import subprocess
import sys
import tempfile

NODES, JOBS = 100, 1000
NODES_FOR_A_LEAF = 4
NODE = "core:16+gpu:4+memory:4@16GB"
WORKLOADS = [
    *("throughput", "ensemble", "mixed", "capability", "lublin", "gpu"),
    *("pilot-burst", "pilot-steady", "pilot-cancel"),
]
# These draw on pools that only one machine has, so only their jobs can grow.
POOL_WORKLOADS = {"io-heavy": "C+PFS1BA", "power-hungry": "C+PA"}
CHOICES = [
    "--queue-policy fcfs",
    *(f"--queue-policy {name}" for name in ("easy", "hybrid", "conservative")),
    "--queue-policy conservative-compress",
    "--queue-policy easy --reservations floating",
    *(f"--match-policy {name}" for name in ("low", "high", "lonode", "hinodex", "firstnodex")),
    *(f"--match-policy {name}" for name in ("locality", "variation")),
    *(
        f"--shape 1x{{leaves}} --routing {name}"
        for name in ("round-robin", "random", "least-loaded", "pull", "steal")
    ),
    "--shape 1x{leaves} --wide-jobs shrink",
    "--shape 1x{leaves} --resize on-demand",
]


def cpu_s(hiersim: str, settings: str, cut_off_s: int) -> float:
    """Infinite if the run is cut off."""
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile() as messages:
        command = [hiersim, "run", *settings.split(), "--record=summary", "--threads=1"]
        command += ["--no-report", f"--out={folder}/out"]
        child = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=messages)
        resource.prlimit(child.pid, resource.RLIMIT_CPU, (cut_off_s, cut_off_s))
        _, status, usage = os.wait4(child.pid, 0)
        if status and os.WTERMSIG(status) not in (signal.SIGXCPU, signal.SIGKILL):
            messages.seek(0)
            sys.exit(f"hiersim run {settings} failed:\n{messages.read().decode()}")
    return math.inf if status else usage.ru_utime + usage.ru_stime


def settings_of(workload: str, choice: str, jobs: int, nodes: int) -> str:
    machine = f"node:{nodes}/{NODE}"
    if workload in POOL_WORKLOADS:
        machine, nodes = f"wired --match-subsystems {POOL_WORKLOADS[workload]}", 16
    choice = choice.format(leaves=nodes // NODES_FOR_A_LEAF)
    return f"--machine {machine} --workload {workload} --njobs {jobs} {choice}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("hiersim")
    parser.add_argument("--only", default="", help="rows whose workload and choice hold this")
    parser.add_argument("--cut-off", type=int, default=10, metavar="SECONDS")
    options = parser.parse_args()
    print("workload,choice,cpu_s,more_jobs,more_jobs_and_nodes")
    for workload in [*WORKLOADS, *POOL_WORKLOADS]:
        has_pools = workload in POOL_WORKLOADS
        for choice in CHOICES:
            resizes = "shrink" in choice or "--resize" in choice
            if options.only not in f"{workload},{choice}" or (has_pools and resizes):
                continue
            sizes = [(JOBS, NODES), (10 * JOBS, NODES), (10 * JOBS, 10 * NODES)]
            small, *larger = (
                cpu_s(options.hiersim, settings_of(workload, choice, *size), options.cut_off)
                for size in sizes[: 2 if has_pools else 3]
            )
            ratios = ",".join(f"{time / small:.1f}" for time in larger)
            print(f"{workload},{choice},{small:.3f},{ratios}{',' * has_pools}", flush=True)


if __name__ == "__main__":
    main()
