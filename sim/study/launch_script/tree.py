"""The tree that was simulated, and what each of its instances asks Flux for."""

from collections import Counter, defaultdict
from typing import Any, Dict, List, NamedTuple, Optional, Sequence, Tuple

Json = Dict[str, Any]
ROOT = "root"
UNKNOWN_KIND = -1


class Node(NamedTuple):
    """What an instance has of one node."""

    cores: int
    gpus: int
    is_whole: bool
    # An index of the plan's `node_kinds`.
    kind: int = UNKNOWN_KIND


class Request(NamedTuple):
    """Slots of equal size. With `nodes`, each is on a node of its own."""

    slots: int
    cores: int
    gpus: int = 0
    nodes: Optional[int] = None
    is_exclusive: bool = False
    # The only ranks that it may have, if any are listed.
    ranks: Tuple[int, ...] = ()


class Template:
    """What like instances have in common. The plan lists them by name."""

    def __init__(self, name: str, plan: Json) -> None:
        stated = plan["templates"][name]
        self.name = name
        self.label: str = stated["label"]
        self.nodes = [Node(*node) for count, *node in stated["nodes"] for _ in range(count)]
        self.cores = sum(node.cores for node in self.nodes)
        self.leaves: int = stated["leaves"]
        self.pulls: bool = stated["routing"] == "pull"
        self.accepts: Dict[str, List[str]] = stated["accepts"]
        self.conf: Json = stated["conf"]
        # The template of each child, and the positions of its nodes among `nodes`.
        self.children: List[Tuple[str, List[int]]] = stated["children"]


def templates_of(plan: Json) -> Dict[str, Template]:
    return {name: Template(name, plan) for name in plan["templates"]}


def plan_beneath(plan: Json, top: str) -> Json:
    """As much of the plan as one instance needs. It is sent to each, so it is kept small."""
    kept, names = {}, {top}
    while names:
        name = names.pop()
        kept[name] = plan["templates"][name]
        names |= {child for child, _ in kept[name]["children"] if child not in kept}
    return {"top": top, "templates": kept}


def assign_ranks(planned: Sequence[Node], real: Dict[int, Node]) -> Tuple[List[int], bool]:
    """A rank for each planned node, and whether each is large enough.

    Flux lists an allocation in an order of its own. A node of known kind stands for one of that
    kind. Of the rest, those that need the most GPUs choose first, and take the fewest cores that will
    do, which finds a fit whenever there is one.
    """
    spare: Dict[Node, List[int]] = defaultdict(list)
    for rank in sorted(real, reverse=True):
        spare[real[rank]].append(rank)
    ranks, all_fit = [0] * len(planned), True
    for index in sorted(range(len(planned)), key=lambda i: (-planned[i].gpus, -planned[i].cores)):
        wanted = planned[index]
        left = [node for node in spare if spare[node]]
        fitting = [it for it in left if it.cores >= wanted.cores and it.gpus >= wanted.gpus]
        all_fit = all_fit and bool(fitting)
        fitting = [node for node in fitting if node.kind == wanted.kind] or fitting
        ranks[index] = spare[min(fitting) if fitting else max(left)].pop()
    return ranks, all_fit


def as_planned(planned: Sequence[Node], real: Dict[int, Node]) -> Dict[int, Node]:
    """The real nodes, each with the kind of the planned one that it stands for."""
    pairs = dict(zip(assign_ranks(planned[: len(real)], real)[0], planned))
    nodes = {}
    for rank, node in real.items():
        twin = pairs.get(rank, min(planned))
        nodes[rank] = node._replace(is_whole=twin.is_whole, kind=twin.kind)
    return nodes


def child_requests(
    parent: Template, templates: Dict[str, Template], real: Dict[int, Node]
) -> List[Tuple[int, Request]]:
    """The position and request of each child, in the order in which to submit them.

    Each child is tied to its ranks. Left to itself, Fluxion spreads children over the nodes, and the
    last ones find no room.
    """
    ranks = assign_ranks(parent.nodes, real)[0] if len(real) >= len(parent.nodes) else []
    exact, loose = [], []
    for position, (name, places) in enumerate(parent.children):
        nodes = templates[name].nodes
        if not can_ask_for(nodes):
            # It gets the parts of one size, and the plan names this among its departures.
            parts = [node._replace(kind=UNKNOWN_KIND) for node in nodes]
            chosen = max(parts, key=lambda it: (it.gpus > 0, it.cores * parts.count(it)))
            places = [place for place, part in zip(places, parts) if part == chosen]
            nodes = [chosen] * len(places)
        own = tuple(sorted(ranks[place] for place in places)) if ranks else ()
        count, gpus = len(nodes), sum(node.gpus for node in nodes)
        if all(node.is_whole for node in nodes):
            exact.append((position, Request(count, 1, 0, count, True, own)))
        elif len({(node.cores, node.gpus) for node in nodes}) == 1:
            exact.append(
                (position, Request(count, nodes[0].cores, nodes[0].gpus, count, ranks=own))
            )
        else:
            # A jobspec cannot ask for unequal parts of nodes. These get their totals from what the
            # others leave.
            cores = templates[name].cores
            slots = gpus or cores
            loose.append((position, Request(slots, cores // slots, gpus // slots, ranks=own)))
    # Of two that share a node, the first might take the other's part, so neither is tied.
    uses = Counter(rank for _, request in loose for rank in request.ranks)
    untied = []
    for position, request in loose:
        if all(uses[rank] == 1 for rank in request.ranks):
            exact.append((position, request))
        else:
            untied.append((position, request._replace(ranks=())))
    return exact + sorted(untied, key=lambda entry: -entry[1].gpus)


def can_ask_for(nodes: Sequence[Node]) -> bool:
    """Whether one jobspec can: as whole nodes, equal parts, bare cores, or a slot for each GPU."""
    cores, gpus = sum(node.cores for node in nodes), sum(node.gpus for node in nodes)
    return (
        all(node.is_whole for node in nodes)
        or len({(node.cores, node.gpus) for node in nodes}) == 1
        or gpus == 0
        or all(node.cores == node.gpus * (cores // gpus) for node in nodes)
    )
