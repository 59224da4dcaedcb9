"""Decides when each task may go to a leaf, and what became of it. It knows nothing of Flux.

A *job* is a task or a bundle of like tasks. It goes by the position of its first task, also when
only some of its tasks are tried again.
"""

from array import array
from collections import Counter
from typing import Callable, Dict, Iterator, List, NamedTuple, Optional

from bundles import NONE, bundles
from job_queue import POSITIONS
from routing import Instance, Router
from tasks import Tasks
from tree import Json, Node

STATES = ("waiting", "done", "failed", "lost", "stopped", "rejected", "skipped")
WAITING, DONE, FAILED, LOST, STOPPED, REJECTED, SKIPPED = range(len(STATES))
# Why a task never ran, where that is not the position of one that it comes after.
NO_LEAF, NO_LEAF_LEFT, NO_TIME = -1, -2, -3
EXCUSES = {
    NO_LEAF: "no leaf both accepts it and can hold it",
    NO_LEAF_LEFT: "no leaf that is left both accepts it and can hold it",
    NO_TIME: "by its estimate it could not finish in the time that was left",
}


class Result(NamedTuple):
    """Of one attempt at a task."""

    state: str
    reason: str = ""
    host: str = ""
    exit_status: Optional[int] = None
    runtime: Optional[float] = None
    # By the name of the event in Flux's eventlog, in seconds since 1970.
    times: Optional[Dict[str, float]] = None
    # The campaign adds these.
    leaf: str = ""
    attempts: int = 0
    bundle: int = 0
    cores_held: int = 0


class Handout(NamedTuple):
    """A job that a leaf has fetched. Its tasks may run from then on."""

    rank: int
    leaf: Instance
    positions: List[int]


class Campaign:
    """`states` marks the tasks that an earlier run has done. `record` is told each final result."""

    def __init__(
        self, plan: Json, tasks: Tasks, states: bytearray, record: Callable[[int, Result], None]
    ) -> None:
        self.tasks, self.states, self.record = tasks, states, record
        self.retries: int = plan["tasks"]["retries"]
        self.router = Router(plan, tasks)
        # Of a job. Before they are bundled, that is every task that is to be done.
        self.is_first = states.translate(bytes(code == WAITING for code in range(256)))
        self.following = bundles(self.router, self.is_first, plan["tasks"]["bundle"])
        # The submit time that stands for the start of this run.
        self.origin = tasks.submits[max(states.find(WAITING), 0)]
        # The position up to which jobs are submitted, and how many of those have not ended.
        self.submitted = self.live = 0
        self.has_setback = self.has_shrunk = False
        # Whether a task has its result and its job has ended, so that others need not wait for it.
        self.is_settled = bytearray(states)
        # How many tasks a job waits for, and for each task a linked list of the jobs that wait.
        self.blockers = array("i", [0]) * len(tasks)
        self.last_wait = array("i", [NONE]) * len(tasks)
        self.waiters, self.earlier_waits = array("i"), array("i")
        self.excuses = array("i", [0]) * len(tasks)
        self.handouts: Dict[int, Handout] = {}
        # By job, those that it has used up.
        self.attempts: Dict[int, int] = {}
        # By task, its last failure while it may yet be tried again.
        self.failures: Dict[int, Result] = {}
        # Why each instance that died did so.
        self.deaths: Dict[str, str] = {}
        # Why the tasks that are still waiting never ran.
        self.abandoned_for = ""

    def is_over(self) -> bool:
        return self.submitted == len(self.tasks) and not self.live

    def counts(self) -> Dict[str, int]:
        counts = Counter({name: self.states.count(code) for code, name in enumerate(STATES)})
        if self.abandoned_for and not self.handouts:
            counts["skipped"] += counts.pop("waiting")
        return {name: count for name, count in counts.items() if count}

    def excuse(self, position: int) -> Result:
        """The result of a task that never ran."""
        state, excuse = self.states[position], self.excuses[position]
        if state == WAITING:
            return Result("skipped", self.abandoned_for)
        if excuse < 0:
            return Result(STATES[state], EXCUSES[excuse])
        return Result(
            "skipped", f"it comes after {self.tasks.text(excuse).name!r}, which is not done"
        )

    def misfits(self) -> List[int]:
        """The tasks that no leaf can take."""
        demands = enumerate(self.router.demands)
        unfit = {kind for kind, demand in demands if not self.router.root.can_run(demand)}
        kinds = enumerate(self.tasks.kind_ids if unfit else ())
        return [at for at, kind in kinds if kind in unfit and self.states[at] == WAITING]

    def members(self, job: int) -> Iterator[int]:
        """Its tasks that have no final result."""
        while job != NONE:
            if self.states[job] == WAITING:
                yield job
            job = self.following[job]

    def advance(self, elapsed: float, most: int) -> Optional[float]:
        """Submits at most so many tasks. Returns when it can submit more, if only time stops it."""
        tasks, due = self.tasks, None
        end = min(self.submitted + most, len(tasks))
        while self.submitted < end:
            position = self.submitted
            if tasks.is_barrier[position] and self.live:
                break
            if tasks.is_barrier[position] and self.has_setback:
                self.abandon(f"a task before the barrier {tasks.text(position).name!r} is not done")
                break
            if self.is_first[position]:
                if tasks.submits[position] - self.origin > elapsed:
                    due = tasks.submits[position] - self.origin
                    break
                self.submit(position)
            self.submitted += 1
        else:
            due = elapsed if end < len(tasks) else None
        self.router.settle()
        return due

    def submit(self, job: int) -> None:
        self.live += 1
        parents = self.tasks.parents(job) if self.tasks.parent_rows else []
        for parent in parents:
            if self.is_settled[parent] and self.states[parent] != DONE:
                self.settle(self.drop(job, SKIPPED, parent))
                return
        for parent in parents:
            if not self.is_settled[parent]:
                self.blockers[job] += 1
                self.waiters.append(job)
                self.earlier_waits.append(self.last_wait[parent])
                self.last_wait[parent] = len(self.waiters) - 1
        if not self.blockers[job]:
            self.route(job)

    def route(self, job: int) -> None:
        if not self.router.route(job):
            self.settle(self.drop(job, REJECTED, NO_LEAF_LEFT if self.has_shrunk else NO_LEAF))

    def drop(self, job: int, state: int, excuse: int) -> List[int]:
        """Ends a job that will not run, and returns its tasks."""
        positions = list(self.members(job))
        for position in positions:
            self.pass_over(position, state, excuse)
        self.attempts.pop(job, None)
        self.live -= 1
        return positions

    def pass_over(self, position: int, state: int, excuse: int) -> None:
        """If an earlier attempt failed, that is its result."""
        if position in self.failures:
            self.conclude(position, self.failures[position])
        else:
            self.states[position], self.excuses[position] = state, excuse
            self.has_setback = True

    def conclude(self, position: int, result: Result) -> None:
        self.failures.pop(position, None)
        self.states[position] = STATES.index(result.state)
        self.has_setback = self.has_setback or result.state != "done"
        self.record(position, result)

    def settle(self, positions: List[int]) -> None:
        """Frees or skips the jobs that wait for these tasks. A chain may be too long to recurse."""
        freed = []
        # The list grows meanwhile, by the tasks that are skipped.
        for position in positions:
            self.is_settled[position] = True
            waiting, wait = [], self.last_wait[position]
            while wait != NONE:
                waiting.append(self.waiters[wait])
                wait = self.earlier_waits[wait]
            for job in reversed(waiting):
                if self.states[job] != WAITING:
                    continue
                if self.states[position] != DONE:
                    positions.extend(self.drop(job, SKIPPED, position))
                    continue
                self.blockers[job] -= 1
                if not self.blockers[job]:
                    freed.append(job)
        for job in freed:
            self.route(job)

    def fetch(self, leaf: Instance, time_left: float) -> Optional[Handout]:
        """Takes the leaf's next job. None if no task of that can finish in time."""
        rank = leaf.outbox.pop()
        job = rank % POSITIONS
        handout = self.handouts[job] = Handout(rank, leaf, list(self.members(job)))
        if min(map(self.tasks.estimate, handout.positions)) <= time_left:
            return handout
        for position in handout.positions:
            self.pass_over(position, SKIPPED, NO_TIME)
        self.release(job)
        return None

    def note(self, job: int, position: int, result: Result) -> None:
        """An attempt at one task of a job has ended, or was not made for lack of time."""
        if result.state == "skipped":
            self.pass_over(position, SKIPPED, NO_TIME)
            return
        handout, attempts = self.handouts[job], self.attempts.get(job, 0) + 1
        result = result._replace(
            leaf=handout.leaf.name,
            attempts=attempts,
            bundle=len(handout.positions),
            cores_held=self.router.demand(job).weight,
        )
        if result.state in ("failed", "lost") and attempts <= self.retries:
            self.failures[position] = result
        else:
            self.conclude(position, result)

    def release(self, job: int, loss: Optional[Result] = None, is_attempt: bool = True) -> None:
        """A job has ended. `loss` is the result of its tasks that this attempt has given none."""
        handout, attempts = self.handouts[job], self.attempts.get(job, 0) + is_attempt
        for position in list(self.members(job)) if loss else ():
            earlier = self.failures.get(position)
            if loss and (earlier is None or earlier.attempts < attempts):
                self.note(job, position, loss)
        del self.handouts[job]
        self.router.forget(job, handout.leaf)
        ended = [position for position in handout.positions if self.states[position] != WAITING]
        if self.abandoned_for:
            self.live -= 1
            return
        if len(ended) < len(handout.positions):
            self.attempts[job] = attempts
            self.route(job)
        else:
            self.attempts.pop(job, None)
            self.live -= 1
        self.settle(ended)

    def resize(self, name: str, nodes: List[Node]) -> None:
        """These are the nodes that a leaf has now."""
        self.has_shrunk = True
        for job in self.router.resize(name, nodes):
            self.route(job)

    def lose(self, name: str, reason: str) -> None:
        """An instance has died. What it had fetched may have run, so that counts as an attempt."""
        if not self.router.instances[name].is_alive:
            return
        self.deaths[name] = reason
        for instance in self.router.instances[name].subtree():
            instance.is_alive = False
        self.resize(name, [])
        for job in sorted(job for job, it in self.handouts.items() if not it.leaf.is_alive):
            self.release(job, Result("lost", f"instance {name} died"))

    def abandon(self, reason: str) -> None:
        """Ends the campaign for every job that no leaf has fetched."""
        self.abandoned_for = self.abandoned_for or reason
        for instance in self.router.instances.values():
            for queue in instance.queues():
                queue.clear()
        self.submitted, self.live = len(self.tasks), len(self.handouts)

    def close(self, reason: str) -> None:
        """No more will be heard from any leaf, so every task has its result."""
        if not self.is_over():
            self.abandon(reason)
        for job in sorted(self.handouts):
            self.release(job, Result("lost", f"its leaf did not report after {reason}"))
        for position in sorted(self.failures):
            self.conclude(position, self.failures[position])
