#!/usr/bin/env python3
"""Fail if an import in sim/ points up the layers, or if files import each other in a circle.

A name that is re-exported counts as an import of the file that defines it. A module may use its
own parts and they may use it, so those imports make no circle. Tests are left out.
"""

import graphlib
import re
import sys
from collections.abc import Iterator
from pathlib import Path

Module = tuple[str, ...]

# From the top down. The modules of one layer may use each other, though not both ways.
LAYERS = [
    "lib main fuzzing",
    "cli library",
    "tools",
    "sweep fit",
    "report",
    "analysis",
    "results",
    "engine",
    "settings",
    "routing queue workload cost hierarchy query external",
    "matcher policy",
    "machine jobspec",
    "planner random telemetry",
    "input",
    "time labels",
]
# No part of one of these modules may use another.
SEPARATE_PARTS = [("tools",)]

DEPTH = {name: depth for depth, layer in enumerate(LAYERS) for name in layer.split()}
COMMENT_OR_STRING = re.compile(r'//.*|r(#+)"(?s:.*?)"\1|\'(?:\\.|")\'|"(?:\\(?s:.)|[^"\\])*"')
TEST_MODULE = re.compile(r"^#\[cfg\(test\)\]\nmod \w+ \{\n.*?^\}", re.MULTILINE | re.DOTALL)
USE = re.compile(r"\b(pub(?:\([^)]*\))? )?use ([^;]+);")
INLINE_PATH = re.compile(r"(?<!\(in )\b(?:crate|super)(?:::\w+)+")


def paths_in(tree: str) -> Iterator[tuple[Module, str]]:
    """Each path of a `use` tree, and the name that it gets."""
    prefixes: list[Module] = [()]
    for path, alias, mark in re.findall(r"([\w:*]*)(?: as (\w+))?\s*([{},])\s*", tree + ","):
        full = prefixes[-1] + tuple(part for part in path.split("::") if part not in ("", "self"))
        if mark == "{":
            prefixes.append(full)
        elif path:
            yield full, alias or full[-1]
        if mark == "}":
            prefixes.pop()


class Crate:
    def __init__(self, folder: Path) -> None:
        self.code: dict[Module, str] = {}
        for file in sorted(folder.rglob("*.rs")):
            parts = file.relative_to(folder).with_suffix("").parts
            if not {"tests", "testing"} & set(parts):
                code = COMMENT_OR_STRING.sub("", file.read_text())
                self.code[tuple(p for p in parts if p != "mod")] = TEST_MODULE.sub("", code)
        self.names = {
            module: {name: path for _, tree in USE.findall(code) for path, name in paths_in(tree)}
            for module, code in self.code.items()
        }

    def definer(self, module: Module, path: Module) -> Module | None:
        """The file that a path in `module` leads to, or None if it leads out of the crate."""
        if path[0] not in ("crate", "super") and (*module, path[0]) not in self.code:
            return None
        for part in path:
            if part in ("crate", "super"):
                module = () if part == "crate" else module[:-1]
            elif (*module, part) in self.code:
                module = (*module, part)
            else:
                holder = module or ("lib",)
                origin = self.names[holder].get(part)
                return (self.definer(module, origin) if origin else None) or holder
        return module

    def imports(self, module: Module) -> set[Module]:
        code = self.code[module]
        paths = [*self.names[module].values()]
        paths += [tuple(path.split("::")) for path in INLINE_PATH.findall(USE.sub("", code))]
        return {found for path in paths if (found := self.definer(module, path))} - {module}


def circle_in(edges: dict[Module, set[Module]]) -> Iterator[str]:
    while True:
        try:
            graphlib.TopologicalSorter(edges).prepare()
            return
        except graphlib.CycleError as error:
            circle: list[Module] = error.args[1][::-1]
            yield "a circle: " + " -> ".join("::".join(module) for module in circle)
            edges[circle[0]].remove(circle[1])


def faults(crate: Crate) -> Iterator[str]:
    if unknown := {module[0] for module in crate.code} - DEPTH.keys():
        yield f"no layer holds {', '.join(sorted(unknown))}: add it to {Path(__file__).name}"
        return
    files: dict[Module, set[Module]] = {}
    folders: dict[Module, set[Module]] = {}
    for module in crate.code:
        for used in sorted(crate.imports(module)):
            what = f"{'::'.join(module)} imports {'::'.join(used)}"
            if DEPTH[used[0]] < DEPTH[module[0]]:
                yield f"{what}, which is in a higher layer"
            elif used[: len(module)] == module or module[: len(used)] == used:
                continue
            elif module[:1] == used[:1] in SEPARATE_PARTS and module[1] != used[1]:
                yield f"{what}, and those must stay apart"
            elif module[0] == used[0]:
                files.setdefault(module, set()).add(used)
            else:
                folders.setdefault(module[:1], set()).add(used[:1])
    yield from circle_in(folders)
    yield from circle_in(files)


def main() -> int:
    crate = Crate(Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).parents[1] / "sim")
    found = list(faults(crate))
    print(*found, f"{len(crate.code)} files, {len(found)} faults", sep="\n")
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
