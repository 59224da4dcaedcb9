"""The initial program of the root instance. It checks the allocation, and runs the campaign."""

import argparse
import contextlib
import json
import math
import os
import signal
import sys
from typing import Any, Callable, Dict, List

import flux
import flux.hostlist
import instance
import slurm
from checks import check_nodes, check_scheduler, check_version, kinds_of
from children import Children
from dispatcher import EXIT_S, Dispatcher
from folder import Folder
from jobs import modules, ranks_down, real_nodes, resource_status, source_of
from leaf import Leaf
from messages import exit_with, warn
from options import parse_options
from record import Trace
from task_jobs import TaskJobs
from tasks import Tasks
from tree import ROOT, Json, Node, Template


def nodes_up(handle: Any, plan: Json) -> Dict[int, Node]:
    """Also notes in `plan` the kind of each rank."""
    status = resource_status(handle)
    plan["kinds"] = kinds_of(flux.hostlist.Hostlist(handle.attr_get("hostlist")), plan)
    down = set(ranks_down(status))
    return {rank: it for rank, it in real_nodes(status, plan["kinds"]).items() if rank not in down}


def time_limit(handle: Any) -> Callable[[], float]:
    """Tells when the allocation ends, which may change."""
    if slurm.JOB_VARIABLE not in os.environ:
        return lambda: resource_status(handle)["R"]["execution"].get("expiration") or math.inf
    limit = slurm.TimeLimit(os.environ.pop(slurm.JOB_VARIABLE))

    def expiration() -> float:
        before, end = limit.end, limit.expiration()
        if end != before:
            # Flux looks only once a minute, and would meanwhile end its jobs at the old limit.
            # Older releases know of no limit, and refuse this.
            update = {"expiration": end if end < math.inf else 0.0}
            handle.rpc("resource.expiration-update", update, nodeid=0).then(lambda _: None)
        return end

    return expiration


def run_campaign(handle: Any, plan: Json, options: argparse.Namespace) -> int:
    tasks = Tasks(options.file, plan["tasks"], needs_commands=not options.rehearse)
    folder = Folder(options.out)
    folder.claim(options.resume, options.force, options.rehearse)
    trace = Trace(folder.trace, tasks, options.resume, options.rehearse)
    plan["work"] = {"out": os.path.abspath(folder.path)}
    dispatcher = Dispatcher(handle, plan, tasks, trace, folder, time_limit(handle))
    for note in tasks.notes() + dispatcher.notes():
        warn(note)
    # The reactor keeps no reference to what it calls.
    started: List[object] = []

    def start_leaves() -> None:
        if dispatcher.campaign.router.root.children:
            started.append(Children(handle, plan, dispatcher.child_exited))
        else:
            started.append(Leaf(handle, handle, ROOT, TaskJobs(handle, plan), lambda: None))

    dispatcher.run(start_leaves)
    # Flux repeats its signal, and the trace must be written all the same.
    signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT, signal.SIGTERM, signal.SIGHUP})
    status = dispatcher.conclude(plan)
    if not dispatcher.stopped_for:
        # Or Flux would cancel the children as they exit, and print that as an error.
        with contextlib.suppress(OSError):
            handle.rpc("job-manager.idle", {}).wait_for(EXIT_S)
    return status


def run(handle: Any, plan: Json, options: argparse.Namespace) -> int:
    check_version(handle.attr_get("version"))
    check_scheduler(modules(handle))
    for note in check_nodes(nodes_up(handle, plan), plan):
        warn(note)
    plan.update(name=ROOT, first_leaf=0)
    if options.command is None:
        return run_campaign(handle, plan, options)
    plan["work"] = {"command": options.command, "leaves": Template(plan["top"], plan).leaves}
    return instance.run(handle, plan)


def main() -> int:
    plan = json.loads(source_of("plan.json"))
    return run(flux.Flux(), plan, parse_options(sys.argv[1:], plan))


if __name__ == "__main__":
    exit_with(main)
