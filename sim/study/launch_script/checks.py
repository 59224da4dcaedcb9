"""Compares the allocation with the plan, before any task runs."""

import re
from collections import Counter
from typing import Dict, Iterable, List

from messages import BadInput
from protocol import FLUXION
from tree import UNKNOWN_KIND, Json, Node, Template, assign_ranks

# The first whose journal of events has the jobspecs.
OLDEST_FLUX = 0, 63


def check_version(version: str) -> None:
    stated = re.search(r"(\d+)\.(\d+)\.\d", version)
    if stated and tuple(map(int, stated.groups())) < OLDEST_FLUX:
        needed = ".".join(map(str, OLDEST_FLUX))
        problem = f"this is flux-core {'.'.join(stated.groups())}, and the script needs {needed}"
        raise BadInput(problem, "put a newer Flux on the path")


def check_scheduler(modules: Iterable[str]) -> None:
    if not set(FLUXION) <= set(modules):
        raise BadInput(
            "this Flux has no Fluxion scheduler, so it cannot follow the advised policies",
            "install flux-sched beside flux-core, or put a Flux that has it on the path",
        )


def check_node_count(count: int, root: Template) -> None:
    if count < len(root.nodes):
        raise BadInput(
            f"the tree is for {len(root.nodes)} nodes, and this allocation has {count}",
            "submit the script without -N, or write one for this many nodes",
        )


def check_nodes(real: Dict[int, Node], plan: Json) -> List[str]:
    """`real` are those that are up. Returns what is worth a warning."""
    root = Template(plan["top"], plan)
    check_node_count(len(real), root)
    if not assign_ranks(root.nodes, real)[1]:
        remedy = "ask for such nodes, or write the script for these with `hiersim advise --machine`"
        if any(node.gpus for node in root.nodes) and not any(node.gpus for node in real.values()):
            remedy += ". Flux sees GPUs only if its hwloc was built with CUDA, NVML or RSMI"
        has = f"the tree is for {in_words(root.nodes)}, and Flux finds {in_words(real.values())}"
        raise BadInput(has, remedy)
    notes = []
    cores = sum(node.cores for node in real.values())
    if cores > root.cores:
        notes.append(f"the allocation has {cores} cores, and the tree was planned for {root.cores}")
    kinds = [plan["node_kinds"][index] for index in {node.kind for node in root.nodes}]
    are_told_apart = len({(kind["cores"], kind["gpus"]) for kind in kinds}) == len(kinds)
    if not are_told_apart and any(node.kind == UNKNOWN_KIND for node in real.values()):
        notes.append(
            "the plan does not name these hosts, so they may be taken for others of their size"
        )
    return notes


def in_words(nodes: Iterable[Node]) -> str:
    sizes = sorted(Counter((node.cores, node.gpus) for node in nodes).items())
    return " and ".join(
        f"{count} node{'s' * (count > 1)} of {cores} cores" + (f" and {gpus} GPUs" if gpus else "")
        for (cores, gpus), count in sizes
    )


def kinds_of(hosts: Iterable[str], plan: Json) -> List[int]:
    """By name, as Flux knows neither the memory of a node nor its partitions."""
    known = {host: index for index, kind in enumerate(plan["node_kinds"]) for host in kind["hosts"]}
    return [known.get(host, known.get(host.partition(".")[0], UNKNOWN_KIND)) for host in hosts]
