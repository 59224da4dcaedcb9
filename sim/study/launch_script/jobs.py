"""Submits jobs to one Flux instance, and follows each to its end."""

import json
import os
from typing import Any, Callable, Dict, NamedTuple, Set

import flux.constants
import flux.idset
import flux.job
import flux.kvs
from record import EVENTS
from tasks import DEFAULT_URGENCY
from tree import Json, Node, Request

# The dispatcher's, in the root instance.
SERVICE = "hiersim"


class Ending(NamedTuple):
    times: Dict[str, float]
    # Empty if the job succeeded.
    failure: str


class Jobs:
    """Jobs go by keys of the caller's, which travel in their jobspecs."""

    def __init__(self, handle: Any, on_end: Callable[[int, Ending], None]) -> None:
        self.handle, self.on_end = handle, on_end
        self.on_placed: Callable[[int], None] = lambda _: None
        self.live: Dict[int, Ending] = {}
        # Those of the live jobs that Flux has accepted.
        self.ids: Dict[int, int] = {}
        self.keys: Dict[int, int] = {}
        self.cancelled: Set[int] = set()
        # One stream has the events of every job, which costs far less than a watch on each.
        self.journal = handle.rpc(
            "job-manager.events-journal", {"full": False}, flags=flux.constants.FLUX_RPC_STREAMING
        )
        self.journal.then(self.read_journal)

    def submit(self, key: int, jobspec: Json, urgency: int = DEFAULT_URGENCY) -> None:
        self.live[key] = Ending({}, "")
        jobspec["attributes"]["user"] = {SERVICE: key}
        flux.job.submit_async(self.handle, json.dumps(jobspec), urgency).then(self.check, key)

    def check(self, future: Any, key: int) -> None:
        try:
            future.get_id()
        except OSError as error:
            del self.live[key]
            self.on_end(key, Ending({}, f"Flux refused it: {error.strerror}"))

    def cancel(self, key: int, reason: str) -> None:
        """A job that Flux has yet to accept is cancelled as soon as it has."""
        self.cancelled.add(key)
        if key in self.ids:
            # It fails only if the job has ended meanwhile.
            flux.job.cancel_async(self.handle, self.ids[key], reason).then(lambda _: None)

    def read_journal(self, future: Any) -> None:
        entry = future.get()
        future.reset()
        key = entry.get("jobspec", {}).get("attributes", {}).get("user", {}).get(SERVICE)
        if key in self.live and key not in self.ids:
            self.keys[entry["id"]], self.ids[key] = key, entry["id"]
            if key in self.cancelled:
                self.cancel(key, "the campaign was stopped")
        for event in entry["events"]:
            if entry["id"] in self.keys:
                self.note(self.keys[entry["id"]], event)

    def note(self, key: int, event: Json) -> None:
        name, context = event["name"], event.get("context", {})
        times, failure = self.live[key]
        if name == "exception" and context["severity"] == 0 and "finish" not in times:
            failure = failure or f"{context['type']}: {context.get('note', '')}".strip(": ")
        elif name == "finish" and context["status"]:
            failure = failure or describe(context["status"])
        if name in EVENTS:
            times.setdefault(name, event["timestamp"])
        self.live[key] = Ending(times, failure)
        if name == "alloc":
            self.on_placed(key)
        elif name == "clean":
            del self.keys[self.ids.pop(key)]
            self.on_end(key, self.live.pop(key))


def describe(wait_status: int) -> str:
    if os.WIFSIGNALED(wait_status):
        return f"killed by signal {os.WTERMSIG(wait_status)}"
    return f"exit status {os.WEXITSTATUS(wait_status)}"


def nested_instance(request: Request, command: Any, **options: Any) -> Any:
    """The jobspec of a Flux instance that runs `command` once."""
    jobspec = flux.job.JobspecV1.from_nest_command(
        command,
        num_slots=request.slots,
        cores_per_slot=request.cores,
        gpus_per_slot=request.gpus or None,
        num_nodes=request.nodes,
        exclusive=request.is_exclusive,
        **options,
    )
    if request.ranks:
        jobspec.setattr("system.constraints", {"ranks": [str(flux.idset.IDset(request.ranks))]})
    return jobspec


def real_nodes(handle: Any) -> Dict[int, Node]:
    """What the instance has, by rank (RFC 20)."""
    nodes = {}
    for part in flux.kvs.get(handle, "resource.R")["execution"]["R_lite"]:
        cores, gpus = (len(flux.idset.IDset(part["children"].get(k, ""))) for k in ("core", "gpu"))
        nodes.update({rank: Node(cores, gpus, True) for rank in flux.idset.IDset(part["rank"])})
    return nodes
