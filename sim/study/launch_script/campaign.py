"""Decides when each task may go to a leaf, and what became of it. It knows nothing of Flux."""

import heapq
from collections import defaultdict
from typing import Callable, Dict, List, NamedTuple, Optional, Set, Tuple

from routing import Router
from tasks import Task
from tree import Json, Request, templates_of

DONE = "done"


class Result(NamedTuple):
    # `done`, `failed`, `lost`, `stopped`, `rejected` or `skipped`.
    state: str
    reason: str = ""
    leaf: str = ""
    # By the name of the event in Flux's eventlog, in seconds since 1970.
    times: Optional[Dict[str, float]] = None


class Campaign:
    """Tasks go by their positions in `tasks`. Each gets exactly one result."""

    def __init__(
        self, plan: Json, tasks: List[Task], done_before: Set[str], record: Callable[[int], None]
    ) -> None:
        self.tasks, self.record = tasks, record
        self.router = Router(templates_of(plan), plan["top"], tasks, plan["pull_depth"])
        self.results: Dict[int, Result] = {}
        self.to_do = [index for index, task in enumerate(tasks) if task.name not in done_before]
        self.done_before = done_before
        self.positions = {task.name: index for index, task in enumerate(tasks)}
        # The submit time that stands for the start of this run.
        self.origin = tasks[self.to_do[0]].submit if self.to_do else 0.0
        self.submitted = 0
        self.has_setback = False
        self.blockers: Dict[int, int] = {}
        self.dependents: Dict[int, List[int]] = defaultdict(list)
        # Why each instance that died did so.
        self.deaths: Dict[str, str] = {}

    def is_over(self) -> bool:
        return len(self.results) == len(self.to_do)

    def misfits(self) -> List[Task]:
        tasks = (self.tasks[index] for index in self.to_do)
        return [task for task in tasks if not self.router.root.can_run(task)]

    def advance(self, elapsed: float) -> Optional[float]:
        """Routes all that may go by now. Returns when the clock will next free a task, if ever."""
        due = None
        while self.submitted < len(self.to_do):
            index = self.to_do[self.submitted]
            task = self.tasks[index]
            if task.is_barrier and self.has_setback and len(self.results) == self.submitted:
                self.abandon(f"a task before the barrier {task.name!r} is not done")
                break
            if task.submit - self.origin > elapsed:
                due = task.submit - self.origin
                break
            if task.is_barrier and len(self.results) < self.submitted:
                break
            self.submitted += 1
            self.submit(index)
        self.router.settle()
        return due

    def submit(self, index: int) -> None:
        names = set(self.tasks[index].after) - self.done_before
        earlier = sorted(self.positions[name] for name in names)
        for other in earlier:
            if other in self.results and self.results[other].state != DONE:
                self.conclude(index, self.skipped_for(other))
                return
        live = [other for other in earlier if other not in self.results]
        for other in live:
            self.dependents[other].append(index)
        if live:
            self.blockers[index] = len(live)
        else:
            self.conclude(index, self.route(index))

    def route(self, index: int) -> Optional[Result]:
        """Returns a result if no leaf can take the task."""
        if self.router.root.can_run(self.tasks[index]):
            self.router.root.receive(index)
            return None
        leaf = "leaf that is left" if self.deaths else "leaf"
        return Result("rejected", f"no {leaf} both accepts it and can hold it")

    def skipped_for(self, other: int) -> Result:
        return Result("skipped", f"it comes after {self.tasks[other].name!r}, which is not done")

    def fetch(self, leaf: str, most: int) -> List[Tuple[int, Optional[Request]]]:
        """Hands a leaf its next tasks. From then on they may run, so they go nowhere else."""
        instance = self.router.instances[leaf]
        count = min(most, len(instance.outbox))
        indices = [heapq.heappop(instance.outbox)[1] for _ in range(count)]
        return [(i, self.router.request(instance.template, self.tasks[i].size)) for i in indices]

    def conclude(self, index: int, result: Optional[Result]) -> None:
        """Gives a task its result, if there is one, and frees or skips those that wait for it."""
        # A stack, as a chain of dependencies can be longer than Python's limit on recursion.
        pending = [(index, result)]
        while pending:
            index, result = pending.pop()
            if result is None or index in self.results:
                continue
            self.results[index] = result
            self.has_setback = self.has_setback or result.state != DONE
            self.record(index)
            if index in self.router.places:
                self.router.forget(index)
            for dependent in self.dependents.pop(index, []):
                self.blockers[dependent] -= 1
                if result.state != DONE:
                    pending.append((dependent, self.skipped_for(index)))
                elif self.blockers[dependent] == 0 and dependent not in self.results:
                    pending.append((dependent, self.route(dependent)))

    def lose(self, name: str, reason: str) -> None:
        """An instance has died. What it had fetched may have run, so that is not tried again."""
        if not self.router.instances[name].is_alive:
            return
        self.deaths[name] = reason
        lost, recalled = self.router.remove(name)
        for index in recalled:
            self.conclude(index, self.route(index))
        for index in lost:
            leaf = self.router.places[index].name
            self.conclude(index, Result("lost", f"instance {name} died", leaf))

    def abandon(self, reason: str) -> None:
        """Ends the campaign for every task that no leaf has fetched."""
        waiting = set(self.blockers).difference(self.router.places)
        waiting.update(self.to_do[self.submitted :])
        for instance in self.router.instances.values():
            for queue in [instance.outbox, *instance.held.values()]:
                waiting.update(index for _, index in queue)
            instance.outbox.clear()
            instance.held.clear()
        self.submitted = len(self.to_do)
        self.dependents.clear()
        for index in sorted(waiting):
            self.conclude(index, Result("skipped", reason))
