"""Sends each task down the tree to a leaf, by the rules of the simulator's routings."""

import bisect
import functools
import heapq
import math
from typing import Dict, FrozenSet, Iterator, List, Optional, Set, Tuple

from tasks import LABELS, Size, Task
from tree import Request, Template

# A heap. The most urgent task is first, and then the one that was submitted first.
Queue = List[Tuple[int, int]]


class Instance:
    """The dispatcher's account of one Flux instance. Tasks go by their positions in `tasks`."""

    def __init__(
        self, router: "Router", template: Template, name: str, parent: Optional["Instance"]
    ) -> None:
        self.router, self.template, self.name, self.parent = router, template, name, parent
        self.position = int(name.rpartition(".")[2])
        self.is_alive = True
        # The cores that are asked for by the tasks at or beneath it.
        self.load = 0
        # Routed to this leaf, and not yet fetched by it.
        self.outbox: Queue = []
        self.children = [
            Instance(router, router.templates[child], f"{name}.{position}", self)
            for position, (child, _) in enumerate(template.children)
        ]
        self.by_pressure = [(0, child.position) for child in self.children]
        # Tasks that wait for a child to have room, by the children that their labels allow.
        self.held: Dict[FrozenSet[int], Queue] = {}
        self.turns: Dict[FrozenSet[int], Iterator[Instance]] = {}
        self.allowed: Dict[Tuple[str, ...], FrozenSet[int]] = {}
        self.takers: Dict[Tuple[Size, Tuple[str, ...]], FrozenSet[int]] = {}
        router.instances[name] = self

    def subtree(self) -> Iterator["Instance"]:
        yield self
        for child in self.children:
            yield from child.subtree()

    def pressure(self) -> Tuple[int, int]:
        """Its place in its parent's `by_pressure`: the load for each core, in millionths."""
        return self.load * 1_000_000 // self.template.cores, self.position

    def each_turn(self, allowed: FrozenSet[int]) -> Iterator["Instance"]:
        """Those children in turn, and in proportion to their cores."""
        children = [self.children[position] for position in sorted(allowed)]
        cores = [child.template.cores for child in children]
        unit = functools.reduce(math.gcd, cores)
        while True:
            for threshold in range(0, max(cores), unit):
                yield from (child for child in children if child.template.cores > threshold)

    def allowed_for(self, task: Task) -> FrozenSet[int]:
        """The children that accept the task's labels, or else those that name no labels."""
        if task.labels not in self.allowed:
            labels = dict(zip(LABELS, task.labels))
            rules = [child.template.accepts for child in self.children]
            asking = frozenset(
                position
                for position, rule in enumerate(rules)
                if rule and all(labels[label] in values for label, values in rule.items())
            )
            others = frozenset(position for position, rule in enumerate(rules) if not rule)
            self.allowed[task.labels] = asking or others
        return self.allowed[task.labels]

    def takers_of(self, task: Task) -> FrozenSet[int]:
        key = task.size, task.labels
        if key not in self.takers:
            allowed = self.allowed_for(task)
            self.takers[key] = frozenset(p for p in allowed if self.children[p].can_run(task))
        return self.takers[key]

    def can_run(self, task: Task) -> bool:
        if self.children:
            return bool(self.takers_of(task))
        return self.is_alive and self.router.request(self.template, task.size) is not None

    def add_load(self, change: int) -> None:
        if self.parent is None or not self.parent.template.pulls:
            self.load += change
            return
        order = self.parent.by_pressure
        del order[bisect.bisect_left(order, self.pressure())]
        self.load += change
        bisect.insort(order, self.pressure())

    def receive(self, index: int) -> None:
        """The task must be one that it can run."""
        task = self.router.tasks[index]
        self.add_load(self.router.weight(task))
        self.router.places[index] = self
        if not self.children:
            heapq.heappush(self.outbox, (-task.urgency, index))
            self.router.with_mail.add(self.name)
        elif self.template.pulls:
            heapq.heappush(self.held.setdefault(self.allowed_for(task), []), (-task.urgency, index))
            self.router.may_pull.add(self.name)
        else:
            allowed, takers = self.allowed_for(task), self.takers_of(task)
            turns = self.turns.setdefault(allowed, self.each_turn(allowed))
            next(child for child in turns if child.position in takers).receive(index)

    def pull(self) -> None:
        """Gives held tasks, in order, to the least loaded children while those have room."""
        queues = [queue for queue in self.held.values() if queue]
        while queues:
            queue = min(queues, key=lambda queue: queue[0])
            task = self.router.tasks[queue[0][1]]
            takers, cores = self.takers_of(task), self.router.weight(task)
            child = next(self.children[p] for _, p in self.by_pressure if p in takers)
            ahead = self.router.pull_depth * child.template.leaves * cores
            has_room = not child.load or child.load + cores <= child.template.cores + ahead
            if has_room:
                child.receive(heapq.heappop(queue)[1])
            if not (has_room and queue):
                queues = [other for other in queues if other is not queue]


class Router:
    def __init__(
        self, templates: Dict[str, Template], top: str, tasks: List[Task], pull_depth: int
    ) -> None:
        self.templates, self.tasks, self.pull_depth = templates, tasks, pull_depth
        self.instances: Dict[str, Instance] = {}
        # For each task that has been routed and has not ended, the lowest instance that it reached.
        self.places: Dict[int, Instance] = {}
        self.may_pull: Set[str] = set()
        # The leaves whose outboxes have gained tasks.
        self.with_mail: Set[str] = set()
        self.requests: Dict[Tuple[str, Size], Optional[Request]] = {}
        self.root = Instance(self, templates[top], "0", None)

    def request(self, leaf: Template, size: Size) -> Optional[Request]:
        if (leaf.name, size) not in self.requests:
            self.requests[leaf.name, size] = leaf.request_for(size)
        return self.requests[leaf.name, size]

    def weight(self, task: Task) -> int:
        """The cores that a task adds to a load. Whole nodes count as average ones."""
        nodes, cores, _ = task.size
        if not cores:
            return nodes * self.root.template.cores // len(self.root.template.nodes)
        return nodes * -(-cores // nodes) if nodes else cores

    def settle(self) -> None:
        """Lets every parent that pulls do so, from the root down."""
        while self.may_pull:
            names, self.may_pull = self.may_pull, set()
            for name in sorted(names, key=lambda name: name.count(".")):
                self.instances[name].pull()

    def forget(self, index: int) -> None:
        """Takes a task that is in no queue off the loads."""
        instance: Optional[Instance] = self.places.pop(index)
        while instance is not None:
            instance.add_load(-self.weight(self.tasks[index]))
            if instance.held:
                self.may_pull.add(instance.name)
            instance = instance.parent

    def remove(self, name: str) -> Tuple[List[int], List[int]]:
        """Gives up an instance. Returns the tasks that it took along, and those to route again."""
        for instance in self.instances[name].subtree():
            instance.is_alive = False
        recalled: List[int] = []
        for instance in self.instances.values():
            instance.takers.clear()
            recalled.extend(index for queue in instance.held.values() for _, index in queue)
            instance.held.clear()
            if not instance.is_alive:
                recalled.extend(index for _, index in instance.outbox)
                instance.outbox.clear()
        for index in recalled:
            self.forget(index)
        lost = [index for index, place in self.places.items() if not place.is_alive]
        return lost, sorted(recalled)
