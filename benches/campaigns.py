#!/usr/bin/env python3
"""Run campaigns on real Flux by their launch scripts, and set each beside its prediction.

    benches/campaigns.py target/release/hiersim [NAME ...] [--cost PROFILE]

It needs an idle host with Flux, Fluxion and GNU parallel, and takes about five minutes. Each campaign
gets a test instance of its own on loopback. Its nodes are made up and its tasks sleep, so the
prediction is made with `--host-cores`. Tasks of 50 ms are also run by GNU parallel on as many slots.

A virtual machine's speed drifts. So a burst of plain Flux jobs is timed now and then, and each campaign
is also predicted with the one factor that `calibrate` fits to the latest burst.
"""

import argparse
import csv
import json
import os
import re
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from random import Random
from typing import Any, NamedTuple

Task = dict[str, str | int | float]
# From the submission of the batch job to its end, with Flux's start and shutdown.
BATCH = 'flux job status "$(flux batch --output=batch.out --time-limit=3m tree.sh)"'
BURST_JOBS = 192
BURST = f"flux submit --quiet --cc=1-{BURST_JOBS} true; flux queue drain"
CAMPAIGNS_FOR_A_BURST = 4
HOST_CORES = len(os.sched_getaffinity(0))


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
    makespan: float
    predicted: float
    calibrated: float
    batch_job: float
    # Those of the tree that ran.
    settings: str

    def errors(self) -> list[float]:
        return [seconds / self.makespan - 1 for seconds in (self.predicted, self.calibrated)]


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


def time_in_flux(command: str, nodes: int, cores: int, folder: Path) -> float:
    start = ["flux", "start", f"--test-size={nodes}", "-Stbon.interface-hint=lo", "sh", "-c"]
    # Such a topology is not this computer's, so Flux binds nothing to its cores.
    topology = {"HWLOC_SYNTHETIC": f"core:{cores} pu:1", "HWLOC_THISSYSTEM": "0"}
    clock = subprocess.check_output(
        [*start, f"date +%s.%N; {command}; date +%s.%N"],
        cwd=folder,
        env=os.environ | topology,
        stdin=subprocess.DEVNULL,
    )
    began, ended = map(float, clock.split())
    return ended - began


class Simulator(NamedTuple):
    binary: str
    cost: str

    def output(self, arguments: str, folder: Path) -> str:
        command = [self.binary, *arguments.split()]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
        if done.returncode:
            raise SystemExit(done.stderr)
        return done.stdout

    def cost_scale(self, folder: Path) -> float:
        seconds = time_in_flux(BURST, 2, 8, folder)
        (folder / "burst.csv").write_text(
            "nodes,cores_per_node,host_cores,client,jobs,makespan_s\n"
            f"2,8,{HOST_CORES},bulk,{BURST_JOBS},{seconds:.3f}\n"
        )
        fit = f"calibrate burst.csv --from={self.cost} --only=cost_scale --out=site.toml"
        return float(re.findall(r"cost_scale +1 +(\S+)", self.output(fit, folder))[0])

    def launch(self, campaign: Campaign, cost_scale: float, folder: Path) -> Times:
        def ask(command: str) -> Any:
            machine = f"--machine=node:{campaign.nodes}/core:{campaign.cores}"
            case = f"{machine} --workload=tasks.csv --host-cores={HOST_CORES} --cost={self.cost}"
            return json.loads(self.output(f"{command} {case} --json", folder))

        best = ask(f"advise --script=tree.sh {campaign.settings}")["best"]
        settings = campaign.settings or tree(best["shape"], best["routing"], best["bundle"])
        scaled = ask(f"run --client=script --cost-scale={cost_scale} --no-report {settings}")
        batch_job = time_in_flux(BATCH, campaign.nodes, campaign.cores, folder)
        printed = (folder / "batch.out").read_text()
        makespans = re.search(r"^makespan_s +(\S+) +(\S+)$", printed, re.MULTILINE)
        if not makespans or f"{campaign.size} of {campaign.size} tasks are done" not in printed:
            raise SystemExit(f"the campaign failed:\n{printed}")
        predicted, makespan = map(float, makespans.groups())
        return Times(makespan, predicted, scaled["runs"][0]["makespan_s"], batch_job, settings)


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
    parser.add_argument("--cost", default="flux", help="a preset, or a profile's absolute path")
    arguments = parser.parse_args()
    simulator, errors, scale = Simulator(arguments.hiersim, arguments.cost), [], 1.0
    print("| Campaign | Tasks | Slots | Measured (s) | Predicted (s) | Error | Factor | With it |")
    print("| --- | --: | --- | --: | --: | --: | --: | --: |")
    for number, name in enumerate(arguments.names or everything):
        campaign = everything[name]
        with tempfile.TemporaryDirectory() as folder:
            if number % CAMPAIGNS_FOR_A_BURST == 0:
                scale = simulator.cost_scale(Path(folder))
            commands = write_tasks(campaign, Path(folder))
            times = simulator.launch(campaign, scale, Path(folder))
        error, calibrated = times.errors()
        print(
            f"| {campaign.what} | {campaign.size} | {campaign.nodes} × {campaign.cores} "
            f"| {times.makespan:.1f} | {times.predicted:.1f} | {error:+.0%} "
            f"| {scale:.2f} | {calibrated:+.0%} |",
            flush=True,
        )
        if name in CAMPAIGNS:
            errors.append([abs(error), abs(calibrated)])
            continue
        parallel = by_parallel(commands, campaign.nodes * campaign.cores)
        print(
            f"  With {times.settings.strip()}, the batch job took {times.batch_job:.1f} s. "
            f"GNU parallel took {parallel:.1f} s, so the ratio is {times.batch_job / parallel:.2f}.",
            flush=True,
        )
    for which, each in zip(("As it is", "With the factor"), zip(*errors)):
        print(f"{which}: median error {statistics.median(each):.1%}, worst {max(each):.1%}")


if __name__ == "__main__":
    main()
