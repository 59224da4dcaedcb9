#!/usr/bin/env python3
"""Fails if the README shows output or a chart that hiersim does not give, or a figure that its page lacks.

Usage: .ci/headlines.py HIERSIM_BINARY
"""

import csv
import math
import re
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

TOP = Path(__file__).resolve().parent.parent
EXAMPLE = re.compile(r"^```console\n\$ hiersim (.*?)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
HEADLINE = re.compile(r"^\| \[[^]]+\]\((docs/[^)#]+)[^)]*\) \| (.+) \|$", re.MULTILINE)
FIGURE = re.compile(r"\d+(?:[.,]\d+)*%?")


def false_examples(readme: str, hiersim: Path) -> Iterator[str]:
    """An example may have `...` for the end of the output."""
    examples = EXAMPLE.findall(readme)
    if not examples:
        yield "it shows no command with its output"
    for arguments, shown in examples:
        with tempfile.TemporaryDirectory() as folder:
            command = [str(hiersim), *shlex.split(arguments)]
            printed = subprocess.check_output(command, cwd=folder, text=True)
        start = shown.removesuffix("...\n")
        if printed != shown and (start == shown or not printed.startswith(start)):
            yield f"`hiersim {arguments}` now prints:\n{printed}"


def unfounded_figures(readme: str) -> Iterator[str]:
    """The figures of a sentence must stand together, in one paragraph or table row of its page."""
    section = readme.partition("## How far to trust it")[2].partition("\n## ")[0]
    rows = HEADLINE.findall(section)
    if not rows:
        yield "it has no table of headline figures"
    for page, result in rows:
        passages = re.split(r"\n\n|\n(?=\|)", (TOP / page).read_text(encoding="utf-8"))
        for sentence in re.split(r"(?<=\.) (?=[A-Z])", result):
            figures = set(FIGURE.findall(sentence))
            if not any(figures <= set(FIGURE.findall(passage)) for passage in passages):
                yield f"{page} does not have the figures of: {sentence}"


def makespans(folder: Path) -> list[float]:
    with (folder / "runs.csv").open(encoding="utf-8", newline="") as table:
        return [float(row["makespan_s"]) for row in csv.DictReader(table)]


def stale_chart(hiersim: Path) -> Iterator[str]:
    with tempfile.TemporaryDirectory() as folder:
        subprocess.check_output([hiersim, "sweep", "--no-report", "--out", folder])
        pairs = zip(makespans(TOP / "results/reference/shapes"), makespans(Path(folder)), strict=True)
    if not all(math.isclose(drawn, now, rel_tol=0.01) for drawn, now in pairs):
        yield "its chart is out of date; see results/README.md"


def main() -> int:
    readme = (TOP / "README.md").read_text(encoding="utf-8")
    hiersim = Path(sys.argv[1]).resolve()
    faults = [*false_examples(readme, hiersim), *stale_chart(hiersim), *unfounded_figures(readme)]
    print("\n".join(f"README.md: {fault}" for fault in faults) or "README.md: its figures hold")
    return bool(faults)


if __name__ == "__main__":
    sys.exit(main())
