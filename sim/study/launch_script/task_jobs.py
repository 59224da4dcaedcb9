"""Turns a leaf's work into Flux jobs, each of which runs `runner.py`."""

import json
import os
import subprocess
import sys
import time
from typing import Any, Dict, Tuple

import _cffi_backend
import _flux._core
import flux.job
from jobs import (
    Jobs,
    modules,
    nested_instance,
    ranks_down,
    real_nodes,
    resource_status,
    source_of,
    tie,
)
from protocol import FLUXION, Ending
from sizing import Need
from tree import Json, Node, Request, Template, as_planned

# Flux keeps about 32 KB for each finished job, so it is told to forget them after this many.
PURGE_STEP = 50
# Added to the duration of a job that starts an instance, and to the time that one must have left.
SLACK_S = 10.0
# The argument of `runner.py` that names its job.
JOB_ARGUMENT = "JOB"


class TaskJobs(Jobs):
    def __init__(self, handle: Any, plan: Json) -> None:
        super().__init__(handle)
        self.folder, template = plan["work"]["out"], Template(plan["top"], plan)
        self.nodes = as_planned(template.nodes, real_nodes(resource_status(handle), plan["kinds"]))
        self.backfills = template.conf["sched-fluxion-qmanager"]["queue-policy"] != "fcfs"
        self.sources = {name: source_of(name) for name in ("runner.py", "flux_on_demand.sh")}
        # Each is filled in anew for every job. With it goes the index of JOB_ARGUMENT.
        self.jobspecs: Dict[Tuple[Need, bool], Tuple[Json, int]] = {}
        self.finished = 0

    def nodes_up(self) -> Dict[int, Node]:
        down = set(ranks_down(resource_status(self.handle)))
        return {rank: node for rank, node in self.nodes.items() if rank not in down}

    def mend_scheduler(self) -> None:
        """With flux-core 0.88, Fluxion may exit when a node is lost. No job would start again."""
        loaded = modules(self.handle)
        for name in FLUXION:
            if name not in loaded:
                subprocess.check_call(["flux", "module", "load", name], stdin=subprocess.DEVNULL)

    def times_of(self, job: int) -> Dict[str, float]:
        return self.live[job].times

    def submit_task(self, stated: Json, need: Need, urgency: int, end: float) -> None:
        key = need, stated["has_instance"]
        if key not in self.jobspecs:
            blank = self.blank_jobspec(*key)
            self.jobspecs[key] = blank, blank["tasks"][0]["command"].index(JOB_ARGUMENT)
        jobspec, argument = self.jobspecs[key]
        jobspec["tasks"][0]["command"][argument] = str(stated["job"])
        # Only backfilling needs a duration. A job with none ends with the allocation, also if that
        # is extended, and Flux refuses one that is longer than what is left.
        duration = stated["duration"] and stated["duration"] + SLACK_S * stated["has_instance"]
        is_stated = self.backfills and time.time() + duration + SLACK_S < end
        jobspec["attributes"]["system"].update(
            duration=duration if is_stated else 0, job={"name": stated["name"]}
        )
        self.submit(stated["job"], jobspec, urgency)

    def blank_jobspec(self, need: Need, has_instance: bool) -> Json:
        bindings = os.path.dirname(os.path.dirname(_flux._core.__file__))
        command = [sys.executable, "-S", "-E", "{{tmpdir}}/runner.py", JOB_ARGUMENT]
        command += ["instance" if has_instance else "process"]
        command += [bindings, os.path.dirname(_cffi_backend.__file__)]
        ranks = tuple(rank for rank, node in self.nodes.items() if node.kind in need.kinds)
        ranks = ranks if len(ranks) < len(self.nodes) else ()
        if not has_instance:
            jobspec = flux.job.JobspecV1.from_command(
                command, cores_per_task=need.cores, gpus_per_task=need.gpus or None, num_nodes=1
            )
            jobspec.add_file("flux", self.sources["flux_on_demand.sh"], perms=0o700)
            tie(jobspec, ranks)
        elif need.nodes:
            # As under `flux batch`, the command runs once, and can `flux run` on all of its nodes.
            whole = not need.cores
            request = Request(need.nodes, need.cores or 1, need.gpus, need.nodes, whole, ranks)
            jobspec = nested_instance(request, command)
        else:
            jobspec = nested_instance(Request(need.cores, 1, ranks=ranks), command)
        jobspec.add_file("runner.py", self.sources["runner.py"])
        # Flux expands {{...}} in a job's arguments, and leaves its environment alone.
        jobspec.cwd, jobspec.environment = os.getcwd(), dict(os.environ, HIERSIM_OUT=self.folder)
        return dict(json.loads(jobspec.dumps()))

    def finish(self, key: int, ending: Ending) -> None:
        super().finish(key, ending)
        self.finished += 1
        if self.finished % PURGE_STEP == 0:
            limits = {"age_limit": -1.0, "num_limit": PURGE_STEP, "batch": 2 * PURGE_STEP}
            self.handle.rpc("job-manager.purge", {**limits, "force": True}).then(lambda _: None)
