#!/usr/bin/env python3
"""Run campaigns on real Flux by their launch scripts, and set each beside its prediction.

    benches/campaigns.py target/release/hiersim [NAME ...]

It needs an idle host with Flux, Fluxion and GNU parallel, and takes about five minutes. Each campaign
gets a test instance of its own on loopback. Its nodes are made up and its tasks sleep, so the
prediction is made with `--host-cores`. Tasks of 50 ms are also run by GNU parallel on as many slots.
"""

import argparse
import csv
import os
import re
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from random import Random
from typing import NamedTuple

Task = dict[str, str | int | float]
# The clock runs from the submission of the batch job to its end, with Flux's start and shutdown.
BATCH = """began=$(date +%s.%N)
flux job status "$(flux batch --output=batch.out --time-limit=3m tree.sh)"
echo "$began $(date +%s.%N)"
"""


class Campaign(NamedTuple):
    what: str
    nodes: int
    cores: int
    size: int
    # Given the task's number. Its command sleeps for its `runtime`, unless it has one.
    task: Callable[[int, Random], Task]
    settings: str = ""


def equal(seconds: float) -> Callable[[int, Random], Task]:
    return lambda *_: {"runtime": seconds}


def heavy_tail(median: float) -> Callable[[int, Random], Task]:
    return lambda _, draw: {"runtime": round(median * min(draw.lognormvariate(0, 0.9), 10), 3)}


def chains(number: int, draw: Random) -> Task:
    after = f"t{number - 1}" if number % 3 else ""
    return {"runtime": round(draw.uniform(0.2, 1.2), 3), "after": after}


def widths(_: int, draw: Random) -> Task:
    runtime = round(draw.uniform(0.3, 1.5), 3)
    return {"runtime": runtime, "limit": 2 * runtime + 2, "cores": draw.choice([1, 1, 2, 4, 6])}


def some_wide(number: int, _: Random) -> Task:
    return {"runtime": 1.0, "nodes": 2, "cores": 4} if number % 8 == 0 else {"runtime": 1.5}


def phases(number: int, draw: Random) -> Task:
    return {"runtime": round(draw.uniform(0.3, 1.0), 3), "barrier": int(number % 30 == 0)}


def failing(_: int, draw: Random) -> Task:
    """A fifth of the attempts fail, which the script's `--fail-rate` states and does not cause."""
    failures = next(count for count in range(100) if draw.random() >= 0.2)
    attempt = '$(echo >>"$HIERSIM_TASK.tried"; wc -l <"$HIERSIM_TASK.tried")'
    return {"runtime": 0.6, "command": f"sleep 0.6; [ {attempt} -gt {failures} ]"}


def arriving(number: int, draw: Random) -> Task:
    return {"submit": 3 * (number // 45), "runtime": round(draw.uniform(0.2, 1.0), 3), "cores": 2}


def tree(shape: str, routing: str = "round-robin", bundle: int = 1, more: str = "") -> str:
    return f"--shape={shape} --routing={routing} --bundle={bundle} {more}"


# No cost was set from any of these.
CAMPAIGNS = {
    "equal": Campaign("Tasks of 0.5 s", 2, 6, 216, equal(0.5), tree("1")),
    "burst": Campaign("Tasks of 10 ms", 4, 8, 400, equal(0.01), tree("1x4")),
    "tail": Campaign("A heavy tail", 2, 8, 200, heavy_tail(0.4), tree("1x2")),
    "pull": Campaign("A heavy tail, pulled", 4, 4, 180, heavy_tail(0.5), tree("1x4", "pull")),
    "chains": Campaign("Chains of three", 2, 6, 135, chains, tree("1x2x2")),
    "widths": Campaign("1 to 6 cores", 2, 6, 48, widths, tree("1", more="--queue-policy=easy")),
    "wide": Campaign("Every eighth on two nodes", 4, 4, 64, some_wide, tree("1")),
    "phases": Campaign("Five phases", 3, 4, 150, phases, tree("1x3")),
    "retries": Campaign(
        "A fifth fail", 2, 6, 140, failing, tree("1x2", more="--retries=6 --fail-rate=0.2")
    ),
    "waves": Campaign("Four waves, of two cores", 4, 8, 180, arriving, tree("1x2", "pull")),
    "bundles": Campaign("Tasks of 0.2 s in eights", 2, 8, 768, equal(0.2), tree("1", bundle=8)),
    "tail-bundles": Campaign(
        "A heavy tail in twelves", 4, 6, 1500, heavy_tail(0.08), tree("1x2", "pull", bundle=12)
    ),
}
SHORT_TASKS = {
    "short-12": Campaign("12 slots", 2, 6, 3000, equal(0.05)),
    "short-32": Campaign("32 slots", 4, 8, 4000, equal(0.05)),
}


class Times(NamedTuple):
    predicted: float
    makespan: float
    batch_job: float
    # The first sentences of the advice.
    advice: str

    def error(self) -> float:
        return self.predicted / self.makespan - 1


def write_tasks(campaign: Campaign, folder: Path) -> list[str]:
    """Returns their commands."""
    draw = Random(1)
    tasks = [campaign.task(number, draw) for number in range(campaign.size)]
    for number, task in enumerate(tasks):
        task["job_id"] = f"t{number}"
        task.setdefault("command", f"sleep {task['runtime']}")
    with open(folder / "tasks.csv", "w", newline="") as file:
        table = csv.DictWriter(file, sorted({column for task in tasks for column in task}))
        table.writeheader()
        table.writerows(tasks)
    return [str(task["command"]) for task in tasks]


def launch(hiersim: str, campaign: Campaign, folder: Path) -> Times:
    advise = f"""advise --machine=node:{campaign.nodes}/core:{campaign.cores} --workload=tasks.csv
        --host-cores={len(os.sched_getaffinity(0))} --script=tree.sh {campaign.settings}"""
    advice = subprocess.check_output([hiersim, *advise.split()], cwd=folder, text=True)
    start = ["flux", "start", f"--test-size={campaign.nodes}", "-Stbon.interface-hint=lo"]
    # Such a topology is not this computer's, so Flux binds nothing to its cores.
    cores = {"HWLOC_SYNTHETIC": f"core:{campaign.cores} pu:1", "HWLOC_THISSYSTEM": "0"}
    clock = subprocess.check_output(
        [*start, "sh", "-c", BATCH], cwd=folder, env=os.environ | cores, stdin=subprocess.DEVNULL
    )
    began, ended = map(float, clock.split())
    printed = (folder / "batch.out").read_text()
    makespans = re.search(r"^makespan_s +(\S+) +(\S+)$", printed, re.MULTILINE)
    if not makespans or f"{campaign.size} of {campaign.size} tasks are done" not in printed:
        raise SystemExit(f"the campaign failed:\n{printed}")
    predicted, makespan = map(float, makespans.groups())
    return Times(predicted, makespan, ended - began, " ".join(advice.splitlines()[:2]))


def by_parallel(commands: list[str], slots: int) -> float:
    began = time.perf_counter()
    parallel = ["parallel", "--will-cite", f"-j{slots}"]
    subprocess.run(parallel, input="\n".join(commands), text=True, check=True)
    return time.perf_counter() - began


def main() -> None:
    everything = CAMPAIGNS | SHORT_TASKS
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("hiersim", type=os.path.abspath)
    parser.add_argument("names", nargs="*", help=", ".join(everything))
    arguments = parser.parse_args()
    errors = []
    print("| Campaign | Tasks | Nodes × cores | Measured (s) | Predicted (s) | Error |")
    print("| --- | --: | --- | --: | --: | --: |")
    for name in arguments.names or everything:
        campaign = everything[name]
        with tempfile.TemporaryDirectory() as folder:
            commands = write_tasks(campaign, Path(folder))
            times = launch(arguments.hiersim, campaign, Path(folder))
        print(
            f"| {campaign.what} | {campaign.size} | {campaign.nodes} × {campaign.cores} "
            f"| {times.makespan:.1f} | {times.predicted:.1f} | {times.error():+.0%} |",
            flush=True,
        )
        if name in CAMPAIGNS:
            errors.append(abs(times.error()))
            continue
        parallel = by_parallel(commands, campaign.nodes * campaign.cores)
        print(
            f"  {times.advice}\n  The batch job took {times.batch_job:.1f} s, and GNU parallel "
            f"{parallel:.1f} s: {times.batch_job / parallel:.2f} times as long."
        )
    if errors:
        median, worst = statistics.median(errors), max(errors)
        print(
            f"Over {len(errors)} campaigns the median error is {median:.1%}, the worst {worst:.1%}."
        )


if __name__ == "__main__":
    main()
