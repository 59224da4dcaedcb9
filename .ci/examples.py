#!/usr/bin/env python3
"""Runs the examples on pages of the manual, with the `hiersim` and the `python` of the path.

Usage: .ci/examples.py PAGE...
docs/internals/development.md says which blocks are run, and what each must do.
"""

import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

TOP = Path(__file__).resolve().parent.parent
BLOCK = re.compile(r"^```(sh|console|python)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
# A command may go on after a backslash. What follows it, up to the next, is its output.
PROMPTED = re.compile(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)
# The other checks build, test and install.
BUILD_LINE = re.compile(r"^(cargo|pip) .*\n", re.MULTILINE)
LEFT_OUT = "# Needs "
BASH = ["bash", "-euo", "pipefail", "-c"]


@dataclass(frozen=True)
class Example:
    line: int
    command: list[str]
    shown: str | None = None


def examples(text: str) -> Iterator[Example]:
    """A page's Python is one program, which runs last, as its blocks use each other's names."""
    program: list[tuple[int, str]] = []
    for block in BLOCK.finditer(text):
        (kind, body), line = block.groups(), text.count("\n", 0, block.start()) + 1
        if body.startswith(LEFT_OUT):
            continue
        if kind == "python":
            program.append((line, body))
        elif kind == "sh":
            yield Example(line, [*BASH, BUILD_LINE.sub("", body)])
        elif body.startswith("$ "):
            for command, shown in PROMPTED.findall(body):
                yield Example(line, [*BASH, command], shown)
        else:
            raise ValueError(f"the block at line {line} begins with no command")
    if program:
        yield Example(program[0][0], ["python", "-c", "".join(body for _, body in program)])


def agrees(shown: str, printed: str) -> bool:
    lines = shown.splitlines(keepends=True)
    pattern = "".join(r"(?:.*\n)*?" if line == "...\n" else re.escape(line) for line in lines)
    return re.fullmatch(pattern, printed) is not None


def fault(example: Example, folder: str) -> str | None:
    done = subprocess.run(
        example.command,
        cwd=folder,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        check=False,
    )
    if done.returncode != 0:
        return f"exits with {done.returncode}:\n{done.stderr}"
    if example.shown is not None and not agrees(example.shown, done.stdout):
        return f"now prints:\n{done.stdout}"
    return None


def check(page: Path) -> bool:
    text, start = page.read_text(encoding="utf-8"), time.monotonic()
    with tempfile.TemporaryDirectory() as folder:
        (Path(folder) / "examples").symlink_to(TOP / "examples")
        results = [(example.line, fault(example, folder)) for example in examples(text)]
    faults = [f"{page}:{line}: FAILED. It {what}" for line, what in results if what]
    firsts = [body.partition("\n")[0] for _, body in BLOCK.findall(text)]
    left_out = [f"  left out: {first[2:]}" for first in firsts if first.startswith(LEFT_OUT)]
    summary = f"{page}: {len(results)} ran in {time.monotonic() - start:.0f} s"
    print("\n".join([summary, *left_out, *faults]), flush=True)
    return bool(results) and not faults


def main() -> int:
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        passed = list(pool.map(check, map(Path, sys.argv[1:])))
    return not (passed and all(passed))


if __name__ == "__main__":
    sys.exit(main())
