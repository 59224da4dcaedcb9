"""Submits jobs to one Flux instance, and follows each to its end."""

import base64
import json
import os
from typing import Any, Callable, Dict, Iterable, List, Optional

import flux.constants
import flux.idset
import flux.job
from protocol import DEFAULT_URGENCY, DISPATCHER, EVENTS, Ending
from tree import UNKNOWN_KIND, Json, Node, Request

# As much of a failed job's output as goes into its reason, in characters.
LAST_WORDS = 300


class Jobs:
    """Jobs go by keys of the caller's, which travel in their jobspecs."""

    def __init__(self, handle: Any) -> None:
        self.handle = handle
        self.on_end: Callable[[int, Ending], None] = lambda *_: None
        self.on_placed: Callable[[int], None] = lambda _: None
        self.live: Dict[int, Ending] = {}
        # Those of the live jobs that Flux has accepted.
        self.ids: Dict[int, int] = {}
        self.keys: Dict[int, int] = {}
        self.cancelled: Dict[int, str] = {}
        # One stream has the events of every job, which costs far less than a watch on each.
        self.journal = handle.rpc(
            "job-manager.events-journal", {"full": False}, flags=flux.constants.FLUX_RPC_STREAMING
        )
        self.journal.then(self.read_journal)

    def submit(self, key: int, jobspec: Json, urgency: int = DEFAULT_URGENCY) -> None:
        self.live[key] = Ending({}, "")
        jobspec["attributes"]["user"] = {DISPATCHER: key}
        # Flux would start a Python process to validate what its own bindings have built.
        future = flux.job.submit_async(
            self.handle, signed(jobspec), urgency, pre_signed=True, novalidate=True
        )
        future.then(self.check, key)

    def check(self, future: Any, key: int) -> None:
        try:
            future.get_id()
        except OSError as error:
            del self.live[key]
            self.cancelled.pop(key, None)
            self.on_end(key, Ending({}, f"Flux refused it: {error.strerror}"))

    def cancel(self, key: int, reason: str) -> None:
        """A job that Flux has yet to accept is cancelled as soon as it has."""
        self.cancelled[key] = reason
        if key in self.ids:
            # It fails only if the job has ended meanwhile.
            flux.job.cancel_async(self.handle, self.ids[key], reason).then(lambda _: None)

    def read_journal(self, future: Any) -> None:
        entry = future.get()
        future.reset()
        key = entry.get("jobspec", {}).get("attributes", {}).get("user", {}).get(DISPATCHER)
        if key in self.live and key not in self.ids:
            self.keys[entry["id"]], self.ids[key] = key, entry["id"]
            if key in self.cancelled:
                self.cancel(key, self.cancelled[key])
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
            jobid = self.ids.pop(key)
            del self.keys[jobid], self.live[key]
            if self.cancelled.pop(key, None) is None and failure:
                words = output_of(self.handle, jobid).strip()[-LAST_WORDS:]
                failure += words and f": {words}"
            self.finish(key, Ending(times, failure))

    def finish(self, key: int, ending: Ending) -> None:
        self.on_end(key, ending)


def signed(jobspec: Json) -> str:
    """With the mechanism `none` of RFC 39, as Flux would for the owner of an instance.

    Built without flux-security, Flux never frees what it has signed: a jobspec's worth for each job.
    """
    header = f"version\0i1\0userid\0i{os.getuid()}\0mechanism\0snone\0"
    parts = (base64.b64encode(text.encode()).decode() for text in (header, json.dumps(jobspec)))
    return ".".join([*parts, "none"])


def output_of(handle: Any, jobid: int) -> str:
    """What a job wrote, unless that went to a file."""
    try:
        return "".join(flux.job.job_output(handle, jobid, nowait=True))
    except (OSError, ValueError):
        return ""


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
    tie(jobspec, request.ranks)
    return jobspec


def tie(jobspec: Any, ranks: Iterable[int]) -> None:
    """To those ranks, if any are listed."""
    if ranks:
        jobspec.setattr("system.constraints", {"ranks": [str(flux.idset.IDset(ranks))]})


def source_of(name: str) -> str:
    """One of the script's own files."""
    with open(os.path.join(os.path.dirname(__file__), name), encoding="utf-8") as file:
        return file.read()


def resource_status(handle: Any) -> Json:
    return dict(handle.rpc("resource.status", nodeid=0).get())


def modules(handle: Any) -> List[str]:
    return [module["name"] for module in handle.rpc("module.list").get()["mods"]]


def real_nodes(status: Json, kinds: Optional[List[int]] = None) -> Dict[int, Node]:
    """What an instance has, by rank (RFC 20). `kinds` are by rank too, if they are known."""
    nodes = {}
    for part in status["R"]["execution"]["R_lite"]:
        cores, gpus = (len(flux.idset.IDset(part["children"].get(k, ""))) for k in ("core", "gpu"))
        for rank in flux.idset.IDset(part["rank"]):
            kind = kinds[rank] if kinds and rank < len(kinds) else UNKNOWN_KIND
            nodes[rank] = Node(cores, gpus, True, kind)
    return nodes


def ranks_down(status: Json) -> List[int]:
    idsets = [status["offline"], status["exclude"], *status["drain"]]
    return [rank for idset in idsets for rank in flux.idset.IDset(idset)]


def root_handle(handle: Any, name: str) -> Any:
    """A handle on the root's broker on this node, which shares the reactor of `handle`."""
    root = handle
    for _ in range(name.count(".")):
        root = flux.Flux(root.attr_get("parent-uri"))
    root.flux_set_reactor(handle.get_reactor())
    return root
