"""Routings and queue policies of your own: subclass Routing or QueuePolicy.

Pass the class to `hiersim.run` as `routing=` or `queue_policy=`, or to `serve` in a program for
`--policy`. Each scheduler instance gets an object of your class. Times are simulated seconds.
"""

from __future__ import annotations

import json
import os
import sys
from typing import Any, ClassVar, NamedTuple

PROTOCOL = 1

# What QueuePolicy.attempt may return.
START = "start"  # If it can start now without delaying a reservation.
START_REST = "start-rest"  # The same, for this job and all after it in this pass.
RESERVE = "reserve"  # Start it, or else reserve its earliest start.
SKIP = "skip"
END = "end"  # Leave it and all after it waiting.


# The binding makes these four tuples by position.
class Job(NamedTuple):
    """What a policy may know of a job. A label that it lacks is empty."""

    id: int
    submit: float
    limit: float | None
    cores: int
    urgency: int
    class_: str
    user: str
    queue: str
    nodes: int
    gpus: int
    memory_gb: float


class Pass(NamedTuple):
    """How many jobs this pass over the queue has started, left waiting, and reserved for."""

    started: int
    skipped: int
    reserved: int


class Free(NamedTuple):
    """What an instance has that is up and that no job holds. `nodes` are those that are idle."""

    nodes: int
    cores: int
    gpus: int
    memory_gb: float


class Child(NamedTuple):
    """What a parent knows of one child.

    `load` is the cores asked for by the jobs that it has, be they running or waiting. What is free
    is what would be left if they all ran.
    """

    position: int
    cores: int
    leaves: int
    load: int
    can_take: bool
    nodes: int
    free_cores: int
    free_gpus: int
    free_memory_gb: float


class Policy:
    """These attributes are set before `__init__` runs, which takes no arguments."""

    instance: str
    cores: int
    nodes: int
    seed: int
    now: float
    # Whoever calls a method empties this afterwards.
    _wake_times: list[float]

    def wake_at(self, time: float) -> None:
        """Asks for `woken`, and then for the waiting jobs again, at a time after `self.now`.

        It cannot be called from `started`, `ended` or `left`.
        """
        self._wake_times.append(float(time))

    def woken(self) -> None:
        """A time has come that was given to `wake_at`."""


class QueuePolicy(Policy):
    """Orders one instance's waiting jobs, and says what to try for each. Only `attempt` is required."""

    free: Free  # Up to date in every method but `__init__`.

    def priority(self, job: Job) -> float:
        """A job joins the queue. The highest goes first, and ties go by submission."""
        return job.urgency

    def reorder(self) -> dict[str, dict[Any, float]] | None:
        """A pass begins. May give new priorities by "class", "user", "queue" or "id"."""
        return None

    def attempt(self, job: Job, so_far: Pass) -> str:
        """One of START, START_REST, RESERVE, SKIP and END."""
        raise NotImplementedError

    def started(self, job: Job) -> None:
        """It has got its resources."""

    def ended(self, job: Job, held: float | None) -> None:
        """It has left, after holding resources for that long, or without ever getting any."""


class Routing(Policy):
    """Chooses a child for each job, at one parent. Only `route` is required."""

    # "push" offers each job as it arrives, "pull" only the first of those that wait, and "blind"
    # is "push" with no news from the children.
    handover: ClassVar[str] = "push"

    def route(self, job: Job, children: list[Child]) -> int | None:
        """The position of a child that can take the job, or None to keep it for now."""
        raise NotImplementedError

    def left(self, job: Job, child: int) -> None:
        """The parent has heard that a job has left that child."""


_LATE_WAKE = "wake_at cannot be called from started, ended or left; call it from another method"


def _create(kind: type[Policy], instance: str, cores: int, nodes: int, seed: int) -> Policy:
    policy = kind.__new__(kind)
    policy.instance, policy.cores, policy.nodes, policy.seed = instance, cores, nodes, seed
    policy.now, policy._wake_times = 0.0, []
    kind.__init__(policy)
    return policy


def _defined(kind: type[Policy]) -> list[str]:
    """The optional methods that the class has its own version of. No other is called."""
    base = Routing if issubclass(kind, Routing) else QueuePolicy
    optional = ["priority", "reorder", "started", "ended", "left", "woken"]
    return [name for name in optional if getattr(kind, name, 0) != getattr(base, name, 0)]


def _read_job(fields: dict[str, Any]) -> Job:
    return Job._make([fields[name.rstrip("_")] for name in Job._fields])


class _Served:
    """A policy's object, and what the messages so far have said of its instance."""

    def __init__(self, policy: Any) -> None:
        self.policy = policy
        self.jobs: dict[int, Job] = {}
        self.children: list[Child] = []

    def handle(self, message: dict[str, Any]) -> dict[str, Any] | None:
        """Returns the answer, if the message takes one."""
        policy, kind = self.policy, message["type"]
        policy.now = message["now"]
        if kind == "route":
            for one in message["children"]:
                child = Child(one["child"], *[one[name] for name in Child._fields[1:]])
                self.children[child.position : child.position + 1] = [child]
            return {"child": policy.route(_read_job(message["job"]), self.children[:])}
        if kind == "attempt":
            so_far = Pass(message["started"], message["skipped"], message["reserved"])
            return {"attempt": policy.attempt(self.jobs[message["id"]], so_far)}
        if kind == "priority":
            return {"priority": policy.priority(self.jobs[message["id"]])}
        if kind == "reorder":
            return {"priorities": policy.reorder()}
        if kind == "woken":
            policy.woken()
            return {}
        asked = len(policy._wake_times)
        if kind == "free":
            policy.free = Free._make([message[name] for name in Free._fields])
        elif kind == "joined":
            self.jobs[message["job"]["id"]] = _read_job(message["job"])
        elif kind == "started":
            policy.started(self.jobs[message["id"]])
        elif kind == "ended":
            policy.ended(self.jobs.pop(message["id"]), message["held"])
        elif kind == "left":
            policy.left(_read_job(message["job"]), message["child"])
        if len(policy._wake_times) > asked:
            sys.exit(_LATE_WAKE)
        return None


def serve(kind: type[Policy]) -> None:
    """Answers `hiersim --policy` until the run is over. What the class prints goes to stderr."""
    sys.stdout.flush()
    with open(os.dup(1), "wb") as answers:
        os.dup2(2, 1)
        # NumPy's numbers are no JSON until `item` makes them Python's own.
        encode = json.JSONEncoder(default=lambda number: number.item()).encode
        decode = json.JSONDecoder().raw_decode

        def send(answer: dict[str, Any]) -> None:
            answers.write(encode(answer).encode() + b"\n")
            answers.flush()

        hello = json.loads(sys.stdin.buffer.readline())
        base = Routing if hello["role"] == "routing" else QueuePolicy
        if not issubclass(kind, base):
            sys.exit(f"{kind.__name__} is no {base.__name__}; is it given to the right flag?")
        handover = getattr(kind, "handover", None)
        send({"protocol": PROTOCOL, "hears": [*_defined(kind), "free"], "handover": handover})
        instances: dict[str, _Served] = {}
        for line in sys.stdin.buffer:
            message = decode(line.decode())[0]
            name = message["instance"]
            if message["type"] == "instance":
                policy = _create(kind, name, message["cores"], message["nodes"], hello["seed"])
                instances[name] = _Served(policy)
            elif (answer := instances[name].handle(message)) is not None:
                wake_times = instances[name].policy._wake_times
                send({**answer, "wake": wake_times} if wake_times else answer)
                wake_times.clear()
