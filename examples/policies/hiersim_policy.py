"""Write a hiersim policy in Python: subclass Routing or QueuePolicy, and pass the class to serve.

Copy this file beside your own. It speaks protocol 1, which docs/policies.md describes. Each scheduler
instance gets an object of your class. Times are simulated seconds. What you print goes to stderr.
"""

import json
import os
import sys
from typing import Any, NamedTuple

PROTOCOL = 1

# What QueuePolicy.attempt may return.
START = "start"  # If it can start now without delaying a reservation.
START_REST = "start-rest"  # The same, for this job and all after it in this pass.
RESERVE = "reserve"  # Start it, or else reserve its earliest start.
SKIP = "skip"
END = "end"  # Leave it and all after it waiting.


class Job(NamedTuple):
    """What a policy may know of a job. A label that it lacks is empty."""

    id: int
    submit: float
    limit: "float | None"
    cores: int
    urgency: int
    class_: str
    user: str
    queue: str


class Pass(NamedTuple):
    """How many jobs this pass over the queue has started, left waiting, and reserved for."""

    started: int
    skipped: int
    reserved: int


class Policy:
    """Its attributes are set before its `__init__` runs, which takes no arguments."""

    instance: str
    cores: int
    nodes: int
    seed: int
    now: float


class QueuePolicy(Policy):
    """Orders one instance's waiting jobs, and says what to try for each. Only `attempt` is required."""

    def priority(self, job: Job) -> float:
        """A job joins the queue. The highest goes first, and ties go by submission."""
        return job.urgency

    def reorder(self) -> "dict[str, dict[Any, float]] | None":
        """A pass begins. May give new priorities by "class", "user", "queue" or "id"."""
        return None

    def attempt(self, job: Job, so_far: Pass) -> str:
        raise NotImplementedError

    def started(self, job: Job) -> None:
        """It has got its resources."""

    def ended(self, job: Job, held: "float | None") -> None:
        """It has left, after holding resources for that long, or without ever getting any."""


class Child(NamedTuple):
    """What a parent knows of one child. `load` is the cores asked for by the jobs that it has."""

    position: int
    cores: int
    leaves: int
    load: int
    can_take: bool


class Routing(Policy):
    """Chooses a child for each job, at one parent. Only `route` is required."""

    # "push" offers each job as it arrives, "pull" only the first of those that wait, and "blind"
    # is "push" with no news from the children.
    handover = "push"

    def route(self, job: Job, children: "list[Child]") -> "int | None":
        """The position of a child that can take the job, or None to keep it for now."""
        raise NotImplementedError

    def left(self, job: Job, child: int) -> None:
        """The parent has heard that a job has left that child."""


def read_job(fields: "dict[str, Any]") -> Job:
    return Job(
        fields["id"],
        fields["submit"],
        fields["limit"],
        fields["cores"],
        fields["urgency"],
        fields["class"],
        fields["user"],
        fields["queue"],
    )


class Instance:
    """A policy's object, and what the messages so far have said of its instance."""

    def __init__(self, kind: "type[Policy]", seed: int, message: "dict[str, Any]") -> None:
        self.policy: Any = kind.__new__(kind)
        vars(self.policy).update(seed=seed, now=0.0)
        vars(self.policy).update({key: message[key] for key in ("instance", "cores", "nodes")})
        kind.__init__(self.policy)
        self.jobs: dict[int, Job] = {}
        self.children: list[Child] = []

    def handle(self, message: "dict[str, Any]") -> "str | None":
        """Returns the answer, if the message takes one."""
        policy, kind = self.policy, message["type"]
        policy.now = message["now"]
        if kind == "route":
            for one in message["children"]:
                child = Child(
                    one["child"], one["cores"], one["leaves"], one["load"], one["can_take"]
                )
                self.children[child.position : child.position + 1] = [child]
            return answer("child", policy.route(read_job(message["job"]), self.children))
        if kind == "attempt":
            so_far = Pass(message["started"], message["skipped"], message["reserved"])
            return answer("attempt", policy.attempt(self.jobs[message["id"]], so_far))
        if kind == "priority":
            return answer("priority", policy.priority(self.jobs[message["id"]]))
        if kind == "reorder":
            return answer("priorities", policy.reorder())
        if kind == "joined":
            self.jobs[message["job"]["id"]] = read_job(message["job"])
        elif kind == "started":
            policy.started(self.jobs[message["id"]])
        elif kind == "ended":
            policy.ended(self.jobs.pop(message["id"]), message["held"])
        elif kind == "left":
            policy.left(read_job(message["job"]), message["child"])
        return None


def answer(key: str, value: Any) -> str:
    # Most answers are a child's position, for which json.dumps takes longer than all the rest.
    return f'{{"{key}":{value if type(value) is int else json.dumps(value)}}}\n'


def serve(kind: "type[Policy]") -> None:
    """Answers hiersim until the run is over."""
    sys.stdout.flush()
    with open(os.dup(1), "wb") as answers:
        os.dup2(2, 1)
        hello = json.loads(sys.stdin.buffer.readline())
        base = Routing if hello["role"] == "routing" else QueuePolicy
        if not issubclass(kind, base):
            sys.exit(f"{kind.__name__} is no {base.__name__}; is it given to the right flag?")
        # hiersim leaves out the messages for methods that the class does not define.
        optional = ["priority", "reorder", "started", "left"]
        hears = [name for name in optional if getattr(kind, name, 0) != getattr(base, name, 0)]
        greeting = {
            "protocol": PROTOCOL,
            "hears": hears,
            "handover": getattr(kind, "handover", None),
        }
        answers.write(json.dumps(greeting).encode() + b"\n")
        answers.flush()
        instances: dict[str, Instance] = {}
        decode = json.JSONDecoder().raw_decode
        for line in sys.stdin.buffer:
            message = decode(line.decode())[0]
            if message["type"] == "instance":
                instances[message["instance"]] = Instance(kind, hello["seed"], message)
            elif reply := instances[message["instance"]].handle(message):
                answers.write(reply.encode())
                answers.flush()
