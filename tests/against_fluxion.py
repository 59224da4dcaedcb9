#!/usr/bin/env python3
"""Compare `hiersim query` with a real resource-query on random machines and commands.

    tests/against_fluxion.py --peer PATH/resource-query --cases 1000 -- hiersim query

The generator stays clear of the differences in docs/reference/fluxion.md, except tie order among more than
16 candidates, which it cannot foresee. Cases that differ are kept in the folder that --keep names.
"""

import argparse
import json
import random
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

Json = dict[str, Any]

POLICIES = ["first", "firstnodex", "low", "high", "lonode", "hinode", "lonodex", "hinodex"]
POLICIES += ["locality", "variation", "policy=low node_centric=true stop_on_1_matches=true"]
FORMATS = ["simple", "simple", "pretty_simple", "jgf", "rlite", "rv1", "rv1_nosched"]
FILTERS = ["", "", "ALL:core", "ALL:node", "ALL:core,ALL:gpu,ALL:node", "ALL:core,rack:node"]
OPERATIONS = ["allocate"] * 3 + ["allocate_orelse_reserve"] * 5
OPERATIONS += ["allocate_with_satisfiability", "satisfiability"]
OPERATIONS += ["without_allocating", "without_allocating_future"]


@dataclass
class Level:
    type: str
    count: int
    size: int = 1
    children: list["Level"] = field(default_factory=list)


def random_node(rng: random.Random, has_sockets: bool) -> Level:
    leaves = [Level("core", rng.randint(2, 6))]
    if rng.random() < 0.7:
        leaves.append(Level("memory", rng.randint(1, 4), rng.choice([2, 4, 16])))
    leaves.append(Level("gpu", rng.randint(1, 2)))
    rng.shuffle(leaves)
    if has_sockets:
        leaves = [Level("socket", rng.randint(1, 2), children=leaves)]
    return Level("node", rng.choice([1, 2, 3, 4, 5, 14]), children=leaves)


def random_machine(rng: random.Random) -> Level:
    kinds, has_sockets = range(rng.choice([1, 1, 2])), rng.random() < 0.5
    racks = [
        Level("rack", rng.randint(1, 3), children=[random_node(rng, has_sockets)]) for _ in kinds
    ]
    return Level("cluster", 1, children=racks)


def graphml(machine: Level, rng: random.Random, header: str) -> str:
    """`header` holds the key declarations. Sibling recipe nodes get ids that do not collide."""
    nodes: list[str] = []
    edges: list[str] = []

    def data(**values: object) -> str:
        return "".join(f'<data key="{key}">{value}</data>' for key, value in values.items())

    def add(level: Level) -> str:
        key = f"n{len(nodes)}"
        values = data(root=int(not nodes), type=level.type, basename=level.type, size=level.size)
        nodes.append(f'<node id="{key}">{values}</node>')
        for number, child in enumerate(level.children):
            start = rng.choice([0, 0, 1, 7]) + (100 * number if child.type == "rack" else 0)
            values = data(
                multi_scale=child.count,
                id_scope=rng.choice([0, 1, 2, 4, 4]),
                id_start=start,
                id_stride=rng.choice([1, 1, 2]),
            )
            edges.append(f'<edge source="{key}" target="{add(child)}">{values}</edge>')
        return key

    add(machine)
    graph = "\n".join(nodes + edges)
    return f'{header}<graph id="g" edgedefault="directed">\n{graph}\n</graph></graphml>\n'


def random_count(rng: random.Random, most: int) -> int | Json:
    least = rng.randint(1, max(1, most))
    if rng.random() < 0.8:
        return least
    operator, operand = rng.choice([("+", 1), ("+", 2), ("*", 2)])
    return {
        "min": least,
        "max": least + rng.randint(0, 9),
        "operator": operator,
        "operand": operand,
    }


def random_request(rng: random.Random, machine: Level) -> list[Json]:
    """Follows one kind of rack downwards, and holds cores. A few ask for what no machine has."""
    if rng.random() < 0.02:
        return [{"type": "ssd", "count": 1, "exclusive": True}]
    chain = [machine, rng.choice(machine.children)]
    while chain[-1].children[0].children:
        chain.append(chain[-1].children[0])
    leaves = [leaf for leaf in chain[-1].children if leaf.type == "core" or rng.random() < 0.4]
    chain = chain[rng.randint(0, len(chain)) :]
    slot_at = rng.choice([None, *range(bool(chain) and chain[0] is machine, len(chain) + 1)])

    def entry(level: Level, inner: list[Json], exclusive: bool) -> Json:
        made: Json = {
            "type": level.type,
            "count": random_count(rng, min(level.count, 4) * level.size),
        }
        return (
            made | ({"with": inner} if inner else {}) | ({"exclusive": True} if exclusive else {})
        )

    def slot(inner: list[Json]) -> list[Json]:
        count = random_count(rng, rng.choice([1, 1, 2, 5]))
        return [{"type": "slot", "count": count, "label": "task", "with": inner}]

    entries = [entry(leaf, [], slot_at is None) for leaf in leaves]
    for depth in reversed(range(len(chain) + 1)):
        if depth < len(chain):
            entries = [entry(chain[depth], entries, depth > 0 and rng.random() < 0.15)]
        if depth == slot_at:
            entries = slot(entries)
    return entries


def random_jobspec(rng: random.Random, machine: Level) -> Json:
    system: Json = {"duration": rng.choice([60, 600, 1800, 3600, 5400])}
    if rng.random() < 0.2:
        rules = [{"properties": [rng.choice(["fast", "^fast"])]}, {"ranks": ["0-1,3,6-20"]}]
        rules.append({"hostlist": ["node[0-3,7]"]})
        system["constraints"] = rng.choice([*rules, {"not": rules[1:2]}, {"or": rules[::2]}])
    return {
        "version": 9999,
        "resources": random_request(rng, machine),
        "attributes": {"system": system},
        "tasks": [{"command": ["app"], "slot": "task", "count": {"per_slot": 1}}],
    }


def random_commands(rng: random.Random, paths: list[str], output_format: str) -> list[str]:
    nodes = [path for path in paths if path.rsplit("/")[-1].startswith("node")]
    lines = [f"set-property {node} perf_class={rng.randint(1, 3)}" for node in nodes[::2]]
    for number in range(1, 41):
        roll = rng.random()
        if roll < 0.04:
            lines.append(f"{rng.choice(['get-status', 'get-property'])} {rng.choice(nodes)}")
        elif roll < 0.1:
            jobspecs = " ".join(f"{rng.randrange(6)}.json" for _ in range(3))
            lines.append(f"multi-match {rng.choice(OPERATIONS)} {jobspecs}")
        elif roll < 0.65:
            lines.append(f"match {rng.choice(OPERATIONS)} {rng.randrange(6)}.json")
        elif roll < 0.85:
            lines.append(f"cancel {rng.randint(1, max(1, number // 2))}")
        elif roll < 0.9:
            lines.append(f"set-property {rng.choice(nodes)} fast=1")
        elif roll < 0.96:
            below_racks = [path for path in paths if path.count("/") > 2]
            path = rng.choice(rng.choice([nodes, below_racks]))
            lines.append(f"set-status {path} {rng.choice(['up', 'down', 'down'])}")
        elif output_format in ("simple", "pretty_simple"):
            terms = ["status=down", "sched-now=allocated", "sched-future=free", "property=fast"]
            terms += [f"jobid-{kind}={rng.randint(1, 9)}" for kind in ("alloc", "tag", "reserved")]
            first, second = rng.sample(terms, 2)
            lines.append(f"find {first} {rng.choice(['and', 'or'])} {second}")
    return lines


def run(command: list[str], flags: list[str], lines: list[str], folder: Path) -> list[Any]:
    script = "\n".join([*lines, "quit", ""])
    arguments = [*command, "-L", "machine.graphml", "-d", "-t", "out", *flags]
    subprocess.run(
        arguments, cwd=folder, input=script, text=True, capture_output=True, timeout=60, check=True
    )
    results = (folder / "out").read_text().splitlines()
    return [json.loads(line) if line.startswith(("{", "[")) else line for line in results]


def compare(
    seed: int, peer: list[str], ours: list[str], header: str, folder: Path
) -> tuple[int, bool]:
    """Returns the number of commands, and whether the results agree."""
    rng = random.Random(seed)
    machine = random_machine(rng)
    (folder / "machine.graphml").write_text(graphml(machine, rng, header))
    for number in range(6):
        (folder / f"{number}.json").write_text(json.dumps(random_jobspec(rng, machine)))
    everything = run(peer, ["-F", "jgf"], ["find status=up"], folder)[0]["graph"]["nodes"]
    paths = [node["metadata"]["paths"]["containment"] for node in everything]

    output_format = rng.choice(FORMATS)
    flags = [
        "-P",
        rng.choice(POLICIES),
        "-F",
        output_format,
        f"--prune-filters={rng.choice(FILTERS)}",
    ]
    lines = random_commands(rng, paths, output_format)
    if output_format == "rlite":
        # In this format Fluxion misreports failures and reuses their ids, so only resources compare.
        lines = [line for line in lines if not line.startswith("cancel")]
    results = [run(command, flags, lines, folder) for command in (peer, ours)]
    if output_format == "rlite":
        results = [[line for line in result if not isinstance(line, str)] for result in results]
    (folder / "commands").write_text("\n".join([f"# {' '.join(flags)}", *lines, "quit", ""]))
    return len(lines), results[0] == results[1]


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--peer", type=Path, required=True, help="Fluxion's resource-query")
    parser.add_argument("--cases", type=int, default=200)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--keep", type=Path, help="a folder for the cases that differ")
    parser.add_argument("command", nargs="+")
    options = parser.parse_args()
    program = shutil.which(options.command[0])
    if program is None:
        parser.error(f"cannot find {options.command[0]}")
    ours = [str(Path(program).resolve()), *options.command[1:]]
    recipe = subprocess.run(
        [ours[0], "grug", "gen", "node:1"], text=True, capture_output=True, check=True
    )
    header = recipe.stdout[: recipe.stdout.index("<graph id")]

    commands, differing = 0, []
    for seed in range(options.first_seed, options.first_seed + options.cases):
        with tempfile.TemporaryDirectory() as scratch:
            count, agrees = compare(
                seed, [str(options.peer.resolve())], ours, header, Path(scratch)
            )
            commands += count
            if not agrees:
                differing.append(seed)
                if options.keep:
                    shutil.copytree(scratch, options.keep / str(seed), dirs_exist_ok=True)
    print(f"{options.cases} cases of {commands} commands; {len(differing)} differ: {differing}")
    return bool(differing)


if __name__ == "__main__":
    sys.exit(main())
