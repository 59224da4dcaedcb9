#!/usr/bin/env python3
"""Fails if the README shows a chart of results that hiersim no longer gives, or a figure that its page lacks.

Usage: .ci/headlines.py HIERSIM_BINARY
"""

import csv
import math
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

TOP = Path(__file__).resolve().parent.parent
SWEEP = re.compile(r"^hiersim (sweep .*--breadth .*)$", re.MULTILINE)
HEADLINE = re.compile(r"^\| \[[^]]+\]\((docs/[^)#]+)[^)]*\) \| (.+) \|$", re.MULTILINE)
FIGURE = re.compile(r"\d+(?:[.,]\d+)*%?")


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


def stale_charts(readme: str, hiersim: Path) -> Iterator[str]:
    """The runs from which the charts were drawn are kept beside them."""
    sweeps = {"breadth-depth": SWEEP.findall(readme)[0].split(), "shapes": ["sweep"]}
    for name, arguments in sweeps.items():
        with tempfile.TemporaryDirectory() as folder:
            subprocess.check_output([hiersim, *arguments, "--no-report", "--out", folder])
            drawn, now = makespans(TOP / "results/reference" / name), makespans(Path(folder))
        if not all(math.isclose(*pair, rel_tol=0.01) for pair in zip(drawn, now, strict=True)):
            yield f"results/reference/{name} is out of date; see results/README.md"


def main() -> int:
    readme = (TOP / "README.md").read_text(encoding="utf-8")
    hiersim = Path(sys.argv[1]).resolve()
    faults = [*stale_charts(readme, hiersim), *unfounded_figures(readme)]
    print("\n".join(f"README.md: {fault}" for fault in faults) or "README.md: its figures hold")
    return bool(faults)


if __name__ == "__main__":
    sys.exit(main())
