"""Sends each job down the tree to a leaf, by the rules of the simulator's routings.

A job is a task or a bundle of like tasks, and goes by the position of its first.
"""

import bisect
import functools
import math
from typing import Dict, FrozenSet, Iterator, List, NamedTuple, Optional, Set, Tuple

from job_queue import POSITIONS, JobQueue, rank_of
from sizing import Machine, Need, divided_up
from task_file import LABELS
from tasks import Tasks
from tree import ROOT, Json, Node, Template, templates_of


class Demand(NamedTuple):
    """All that decides where a job may go."""

    need: Optional[Need]
    # The kinds of node whose cores count as open to it.
    partition: FrozenSet[int]
    # Only those that some child asks for.
    labels: Tuple[str, ...]
    # The cores that it adds to a load.
    weight: int
    # Whether it gets a Flux instance of its own.
    has_instance: bool


class Lane:
    """The children that are open to some jobs. Those take their own turns, and have their own queue.

    Of a *divided* child only a part is open, and only that part's cores and load count.
    """

    def __init__(self, children: List["Instance"], open_cores: List[int]) -> None:
        self.cores = {child: cores for child, cores in zip(children, open_cores) if cores}
        self.divided = {
            child for child, cores in self.cores.items() if cores < child.template.cores
        }
        self.loads = {child: 0 if child in self.divided else child.load for child in self.cores}
        self.by_pressure = sorted(map(self.pressure, self.cores))
        self.turns = self.each_turn()
        self.held = JobQueue()

    def pressure(self, child: "Instance") -> Tuple[int, int]:
        """Its place in `by_pressure`: the load for each core, in millionths."""
        return self.loads[child] * 1_000_000 // self.cores[child], child.position

    def add_load(self, child: "Instance", change: int) -> None:
        del self.by_pressure[bisect.bisect_left(self.by_pressure, self.pressure(child))]
        self.loads[child] += change
        bisect.insort(self.by_pressure, self.pressure(child))

    def has_room(self, child: "Instance", weight: int, pull_depth: int) -> bool:
        cores, load, whole = self.cores[child], self.loads[child], child.template
        ahead = pull_depth * divided_up(whole.leaves * cores, whole.cores) * weight
        return not load or load + weight <= cores + ahead

    def each_turn(self) -> Iterator["Instance"]:
        """The children in turn, and in proportion to their cores."""
        unit = functools.reduce(math.gcd, self.cores.values())
        while True:
            for threshold in range(0, max(self.cores.values()), unit):
                yield from (child for child, cores in self.cores.items() if cores > threshold)


class Instance:
    """The dispatcher's account of one Flux instance."""

    def __init__(
        self, router: "Router", template: Template, name: str, parent: Optional["Instance"]
    ) -> None:
        self.router, self.template, self.name, self.parent = router, template, name, parent
        self.position = int(name.rpartition(".")[2]) if parent else 0
        # Those that are up. One that has died has none.
        self.nodes = template.nodes
        self.is_alive = True
        # The cores that are asked for by the jobs at or beneath it. Kept only if its parent pulls.
        self.load = 0
        # Routed to this leaf, and not yet fetched by it.
        self.outbox = JobQueue()
        self.children = [
            Instance(router, router.templates[child], f"{name}.{position}", self)
            for position, (child, _) in enumerate(template.children)
        ]
        self.lanes: Dict[object, Lane] = {}
        self.ways: Dict[Demand, Tuple[Lane, FrozenSet[Instance]]] = {}
        router.instances[name] = self

    def subtree(self) -> Iterator["Instance"]:
        yield self
        for child in self.children:
            yield from child.subtree()

    def accepting(self, demand: Demand) -> List["Instance"]:
        """The children that accept the job's labels, or else those that name no labels."""
        labels = dict(zip(LABELS, demand.labels))
        asking = [
            child
            for child in self.children
            if child.template.accepts
            and all(labels[label] in values for label, values in child.template.accepts.items())
        ]
        return asking or [child for child in self.children if not child.template.accepts]

    def open_cores(self, demand: Demand) -> int:
        """Those that labels and partitions leave to the job."""
        if any(
            instance.template.accepts for child in self.children for instance in child.subtree()
        ):
            return max(sum(child.open_cores(demand) for child in self.accepting(demand)), 1)
        return sum(node.cores for node in self.template.nodes if node.kind in demand.partition)

    def way(self, demand: Demand) -> Tuple[Lane, FrozenSet["Instance"]]:
        """A job's lane, and the children that can run it."""
        if demand not in self.ways:
            children = self.accepting(demand)
            lane = Lane(children, [child.open_cores(demand) for child in children])
            ties = (demand.labels, demand.partition) if lane.divided else frozenset(lane.cores)
            takers = frozenset(child for child in lane.cores if child.can_run(demand))
            self.ways[demand] = self.lanes.setdefault(ties, lane), takers
        return self.ways[demand]

    def can_run(self, demand: Demand) -> bool:
        if self.children:
            return bool(self.way(demand)[1])
        fits, key = self.router.fits, (id(self.nodes), demand.need)
        if key not in fits:
            fits[key] = demand.need is not None and demand.need.fits(self.nodes)
        return fits[key]

    def add_load(self, child: "Instance", demand: Demand, sign: int) -> None:
        child.load += sign * demand.weight
        own = self.way(demand)[0]
        for lane in self.lanes.values():
            if lane is own or child in lane.cores and child not in lane.divided:
                lane.add_load(child, sign * demand.weight)

    def receive(self, rank: int, demand: Demand) -> None:
        """The job must be one that it can run."""
        if not self.children:
            self.outbox.push(rank)
            self.router.with_mail.add(self.name)
            return
        lane, takers = self.way(demand)
        if self.template.pulls:
            lane.held.push(rank)
            self.router.may_pull.add(self.name)
        else:
            next(filter(takers.__contains__, lane.turns)).receive(rank, demand)

    def pull(self) -> None:
        """Gives held jobs, in order, to the least loaded children while those have room."""
        lanes = [lane for lane in self.lanes.values() if lane.held]
        while lanes:
            lane = min(lanes, key=lambda lane: lane.held.first())
            demand = self.router.demand(lane.held.first() % POSITIONS)
            takers = self.way(demand)[1]
            lightest = (self.children[position] for _, position in lane.by_pressure)
            child = next(child for child in lightest if child in takers)
            has_room = lane.has_room(child, demand.weight, self.router.pull_depth)
            if has_room:
                self.add_load(child, demand, 1)
                child.receive(lane.held.pop(), demand)
            if not (has_room and lane.held):
                lanes.remove(lane)

    def queues(self) -> List[JobQueue]:
        return [self.outbox, *(lane.held for lane in self.lanes.values())]


class Router:
    def __init__(self, plan: Json, tasks: Tasks) -> None:
        self.templates, self.tasks, self.pull_depth = templates_of(plan), tasks, plan["pull_depth"]
        self.instances: Dict[str, Instance] = {}
        self.may_pull: Set[str] = set()
        # The leaves whose outboxes have gained jobs.
        self.with_mail: Set[str] = set()
        # By the identity of a list of nodes, which like leaves share.
        self.fits: Dict[Tuple[int, Optional[Need]], bool] = {}
        self.root = Instance(self, self.templates[plan["top"]], ROOT, None)
        machine = Machine(plan)
        rules = [template.accepts for template in self.templates.values()]
        asked = [{value for rule in rules for value in rule.get(label, ())} for label in LABELS]
        self.demands = []
        for kind in tasks.kinds:
            queue = kind.labels[LABELS.index("queue")]
            need = machine.need(kind.size, queue)
            partition = machine.open_kinds(queue, need) if need else frozenset()
            labels = tuple(own if own in known else "" for own, known in zip(kind.labels, asked))
            weight = machine.weight(need) if need else 0
            has_instance = kind.size.nodes > 0 or need is not None and need.nodes != 1
            self.demands.append(Demand(need, partition, labels, weight, has_instance))

    def demand(self, job: int) -> Demand:
        return self.demands[self.tasks.kind_ids[job]]

    def route(self, job: int) -> bool:
        """Whether any leaf can take the job."""
        demand = self.demand(job)
        if not self.root.can_run(demand):
            return False
        self.root.receive(rank_of(job, self.tasks.kind(job).urgency), demand)
        return True

    def settle(self) -> None:
        """Lets every parent that pulls do so, from the root down."""
        while self.may_pull:
            names, self.may_pull = self.may_pull, set()
            for name in sorted(names, key=lambda name: name.count(".")):
                self.instances[name].pull()

    def forget(self, job: int, place: Instance) -> None:
        """Takes a job off the loads. It had reached `place`, and is in no queue."""
        while place.parent is not None:
            if place.parent.template.pulls:
                place.parent.add_load(place, self.demand(job), -1)
                self.may_pull.add(place.parent.name)
            place = place.parent

    def resize(self, name: str, nodes: List[Node]) -> List[int]:
        """Notes which nodes are up in each leaf of a subtree. Returns the jobs to route again."""
        changed = list(self.instances[name].subtree())
        for instance in changed:
            instance.nodes = nodes
        above = changed[0].parent
        while above is not None:
            changed.append(above)
            above = above.parent
        self.fits.clear()
        for instance in changed:
            instance.ways.clear()
        recalled = []
        for instance in changed:
            for queue in instance.queues():
                ranks = queue.ranks()
                queue.clear()
                for rank in ranks:
                    if instance.can_run(self.demand(rank % POSITIONS)):
                        queue.push(rank)
                    else:
                        self.forget(rank % POSITIONS, instance)
                        recalled.append(rank % POSITIONS)
        return sorted(recalled)
