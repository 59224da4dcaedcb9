"""The initial program of every instance beneath the root. `plan.json` says which instance this is."""

import json
import os
import signal
import subprocess
import sys
from typing import Any

import flux
import flux.job
from children import Children
from jobs import output_of, root_handle, source_of
from leaf import Leaf
from messages import complain, printable, say
from protocol import DISPATCHER
from task_jobs import TaskJobs
from tree import Json, Template


def run_parent(handle: Any, plan: Json) -> int:
    """Starts the children and waits for them. In a campaign, the dispatcher hears of failures."""
    failures = []
    root = root_handle(handle, plan["name"]) if "out" in plan["work"] else None

    def exited(name: str, failure: str) -> None:
        if root is not None and failure:
            root.rpc(f"{DISPATCHER}.exited", {"name": name, "failure": failure}).get()
        if failure:
            failures.append(name)
            complain(f"instance {name}: {printable(failure)}")
        if children.have_exited():
            handle.reactor_stop()

    children = Children(handle, plan, exited)
    handle.reactor_run()
    return int(bool(failures))


def run_command(handle: Any, plan: Json) -> int:
    """The output of jobs would go with the instance, so that of those which failed is printed."""
    numbers = {"HIERSIM_LEAF": plan["first_leaf"], "HIERSIM_LEAVES": plan["work"]["leaves"]}
    os.environ.update({name: str(number) for name, number in numbers.items()})
    try:
        status = subprocess.call(plan["work"]["command"])
    except OSError as error:
        complain(f"cannot run the command: {error}\n  help: check its path")
        return 2
    status = status or subprocess.call(["flux", "queue", "drain"])
    failed = flux.job.JobList(handle, filters=["failed", "timeout"], max_entries=0).jobs()
    for job in reversed(failed):
        say(f"job {job.id.dec} ({printable(job.name)}) failed with status {job.returncode}")
        say(*output_of(handle, job.id).splitlines())
    return status or int(bool(failed))


def run_leaf(handle: Any, plan: Json) -> int:
    root = root_handle(handle, plan["name"])
    leaf = Leaf(handle, root, plan["name"], TaskJobs(handle, plan), handle.reactor_stop)
    for number in signal.SIGALRM, signal.SIGTERM, signal.SIGHUP:
        reason = f"its leaf got {number.name}"
        handle.signal_watcher_create(
            number, lambda *args: leaf.stop("lost", args[-1]), reason
        ).start()
    handle.reactor_run()
    return 0


def run(handle: Any, plan: Json) -> int:
    if Template(plan["top"], plan).children:
        return run_parent(handle, plan)
    return run_command(handle, plan) if "command" in plan["work"] else run_leaf(handle, plan)


if __name__ == "__main__":
    sys.exit(run(flux.Flux(), json.loads(source_of("plan.json"))))
