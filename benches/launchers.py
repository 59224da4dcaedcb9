#!/usr/bin/env python3
"""Time srun steps, GNU parallel and HyperQueue on this host, beside their cost profiles.

    benches/launchers.py target/release/hiersim [srun] [parallel] [hyperqueue]

`srun` must be run in a Slurm allocation of 4 nodes with 8 CPUs each, whose daemons are on this
host. `hyperqueue` needs the Python package of that name. Its server listens on every interface, so
run this where there is only loopback: in `unshare --net --uts`, with `lo` up and the host named
localhost. The host must be idle, as all its CPU time is counted.
"""

import argparse
import json
import os
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

NODES, CORES = 4, 8
TICKS = os.sysconf("SC_CLK_TCK")
# Tasks, how many run at once, and their seconds. The profiles are made from the first two.
RUNS = {"singly": (100, 1, 0.0), "burst": (400, 32, 0.0), "0.1 s": (1000, 32, 0.1)}
# An srun step takes some tens of times as long as a task of the others.
SRUN_SHARE = 4
# Runs the tasks, and returns the CPU seconds of each process or thread that all tasks pass.
Launch = Callable[[int, int, float], dict[str, float]]


def own_cpu(stat: Path) -> float:
    """proc(5): utime and stime follow the command's name and 11 fields."""
    return sum(map(int, stat.read_text().rsplit(")", 1)[1].split()[11:13])) / TICKS


def host_cpu() -> float:
    user, nice, system, _, _, *interrupts = map(int, Path("/proc/stat").read_text().split()[1:8])
    return (user + nice + system + sum(interrupts)) / TICKS


@contextmanager
def cpu_by_name(folder: str, names: tuple[str, ...]) -> Iterator[dict[str, float]]:
    """Of the processes or threads in `folder` whose names start so."""
    tasks = {}
    for task in Path(folder).glob("[0-9]*"):
        try:
            tasks[task] = (task / "comm").read_text().strip(), own_cpu(task / "stat")
        except OSError:
            continue
    used: dict[str, float] = {}
    yield used
    for task, (name, before) in tasks.items():
        if name.startswith(names):
            used[name] = used.get(name, 0.0) + own_cpu(task / "stat") - before


def feed(command: list[str], count: int, seconds: float) -> float:
    """Gives the command a line for each task. Returns its own CPU seconds."""
    with tempfile.TemporaryFile("w+") as lines:
        lines.write(f"{seconds}\n" * count)
        lines.seek(0)
        with subprocess.Popen(command, stdin=lines) as process:
            os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)
            cpu = own_cpu(Path(f"/proc/{process.pid}/stat"))
    if process.returncode:
        raise SystemExit(f"{command[0]} failed")
    return cpu


def srun(count: int, slots: int, seconds: float) -> dict[str, float]:
    step = ["srun", "--quiet", "--exact", "--nodes=1", "--ntasks=1", "sleep"]
    with cpu_by_name("/proc", ("slurmctld", "slurmd")) as used:
        feed(["xargs", f"-P{slots}", "-n1", *step], count, seconds)
    return used


def parallel(count: int, slots: int, seconds: float) -> dict[str, float]:
    return {"parallel": feed(["parallel", "--will-cite", f"-j{slots}", "sleep"], count, seconds)}


def hyperqueue(count: int, slots: int, seconds: float) -> dict[str, float]:
    from hyperqueue import Job, LocalCluster
    from hyperqueue.cluster import WorkerConfig

    job = Job()
    for _ in range(count):
        job.program(["sleep", str(seconds)], stdout=None, stderr=None)
    with tempfile.TemporaryDirectory() as folder, LocalCluster(folder) as cluster:
        for _ in range(-(-slots // CORES)):
            cluster.start_worker(WorkerConfig(min(slots, CORES)))
        client = cluster.client()
        threads = sorted(Path("/proc/self/task").iterdir(), key=lambda task: int(task.name))
        before = [own_cpu(thread / "stat") for thread in threads]
        client.wait_for_jobs([client.submit(job)])
        used = [own_cpu(thread / "stat") - cpu for thread, cpu in zip(threads, before)]
    # The threads have no names. They start in this order.
    return {"client": used[0], "server": used[1], "workers": sum(used[2:])}


def predicted(hiersim: str, name: str, count: int, slots: int, seconds: float) -> float:
    # One `parallel` has all the slots.
    nodes = 1 if name == "parallel" else -(-slots // CORES)
    settings = f"--machine=node:{nodes}/core:{slots // nodes} --njobs={count} --runtime={seconds}"
    host = f"--cost={name} --host-cores={len(os.sched_getaffinity(0))}"
    with tempfile.TemporaryDirectory() as folder:
        command = [hiersim, "run", *settings.split(), *host.split(), "--no-report", "--json"]
        printed = subprocess.check_output([*command, f"--out={folder}/out"])
    return float(json.loads(printed)["runs"][0]["makespan_s"])


def main() -> None:
    launchers: dict[str, Launch] = {it.__name__: it for it in (srun, parallel, hyperqueue)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("hiersim")
    parser.add_argument("launchers", nargs="+", choices=launchers)
    arguments = parser.parse_args()
    print("| Launcher | Run | Tasks | Measured (s) | Simulated (s) | CPU for a task (ms) |")
    print("| --- | --- | --: | --: | --: | --- |")
    for name in arguments.launchers:
        for run, (count, slots, seconds) in RUNS.items():
            count //= SRUN_SHARE if name == "srun" else 1
            began, cpu = time.perf_counter(), host_cpu()
            used = launchers[name](count, slots, seconds)
            wall, used = time.perf_counter() - began, {"all": host_cpu() - cpu, **used}
            simulated = predicted(arguments.hiersim, name, count, slots, seconds)
            parts = ", ".join(f"{part} {1000 * cpu / count:.2f}" for part, cpu in used.items())
            print(f"| {name} | {run} | {count} | {wall:.2f} | {simulated:.2f} | {parts} |")


if __name__ == "__main__":
    main()
