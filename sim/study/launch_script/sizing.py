"""Decides what a task asks for, once for the whole machine and as the simulator does."""

from typing import FrozenSet, Iterable, NamedTuple, Optional

from tree import Json, Node, Template


class Size(NamedTuple):
    """Totals for a task. Nodes without cores are whole nodes."""

    nodes: int
    cores: int
    gpus: int
    memory_bytes: int


class Need(NamedTuple):
    """What a task asks of each of its nodes. No cores means a whole node."""

    # 0 if its cores, which are then a total, may lie anywhere.
    nodes: int
    cores: int
    gpus: int
    # The only kinds of node that it may have, by their indices in the plan.
    kinds: FrozenSet[int]

    def fits(self, nodes: Iterable[Node]) -> bool:
        allowed = [node for node in nodes if node.kind in self.kinds]
        if not self.nodes:
            return sum(node.cores for node in allowed) >= self.cores
        roomy = (
            node.cores >= self.cores
            and node.gpus >= self.gpus
            and (self.cores > 0 or node.is_whole)
            for node in allowed
        )
        return sum(roomy) >= self.nodes


def divided_up(total: int, parts: int) -> int:
    return -(-total // parts)


class Machine:
    """The whole machine, of which the tree may have only some nodes."""

    def __init__(self, plan: Json) -> None:
        self.kinds, self.default = plan["node_kinds"], plan["default_partition"]
        self.root = Template(plan["top"], plan)
        self.counts = [kind["count"] for kind in self.kinds]
        self.has_partitions = any(kind["partitions"] for kind in self.kinds)
        self.all = frozenset(range(len(self.kinds)))

    def partition(self, queue: str) -> FrozenSet[int]:
        """The kinds of node in any of the partitions named. If it has none, a queue is a label."""
        names = {name.strip() for name in (queue or self.default or "").split(",")}
        if names == {""} or not self.has_partitions:
            return self.all
        return frozenset(k for k in self.all if names.intersection(self.kinds[k]["partitions"]))

    def need(self, size: Size, queue: str) -> Optional[Need]:
        """None if the machine could never run it."""
        need = self.need_among(size, self.partition(queue))
        return need if need or queue else self.need_among(size, self.all)

    def open_kinds(self, queue: str, need: Need) -> FrozenSet[int]:
        """Those of its partition, but for any that only its memory keeps it from."""
        if not self.has_partitions:
            return self.all
        kinds = self.partition(queue) if need.kinds <= self.partition(queue) else self.all
        too_small = {
            index
            for index, kind in enumerate(self.kinds)
            if kind["cores"] < need.cores or kind["gpus"] < need.gpus
        }
        return kinds & (need.kinds | too_small)

    def need_among(self, size: Size, kinds: FrozenSet[int]) -> Optional[Need]:
        if not any(self.kinds[k]["bytes"] for k in kinds):
            size = size._replace(memory_bytes=0)
        need = self.spread(size, size.nodes or 1, kinds)
        if need or size.nodes:
            return need
        if not (size.gpus or size.memory_bytes):
            cores = sum(self.kinds[k]["cores"] * self.counts[k] for k in kinds)
            return Need(0, size.cores, 0, kinds) if size.cores <= cores else None
        most = min(size.cores, sum(self.counts[k] for k in kinds))
        return next(filter(None, (self.spread(size, n, kinds) for n in range(2, most + 1))), None)

    def spread(self, size: Size, nodes: int, kinds: FrozenSet[int]) -> Optional[Need]:
        """An equal part on each of so many nodes."""
        cores, gpus, memory = (divided_up(total, nodes) for total in size[1:])
        roomy = {
            index: kind
            for index, kind in enumerate(self.kinds)
            if index in kinds
            and kind["cores"] >= cores
            and kind["gpus"] >= gpus
            and kind["bytes"] >= memory
        }
        if cores and memory:
            # Flux does not schedule memory, so a task holds the cores that go with its share.
            shares = (divided_up(memory * kind["cores"], kind["bytes"]) for kind in roomy.values())
            cores = max([cores, *shares])
        fitting = frozenset(index for index, kind in roomy.items() if kind["cores"] >= cores)
        has_enough = sum(self.counts[k] for k in fitting) >= nodes
        return Need(nodes, cores, gpus, fitting) if has_enough else None

    def weight(self, need: Need) -> int:
        """The cores that it adds to a load. Whole nodes count as average ones."""
        if not need.cores:
            return need.nodes * self.root.cores // len(self.root.nodes)
        return need.cores * max(need.nodes, 1)
