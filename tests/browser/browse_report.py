"""Writes reports of small, huge and hostile runs, and clicks through each in Chromium."""

import argparse
import shutil
import subprocess
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import rankings
import runs
from playwright.sync_api import Page, expect, sync_playwright

HERE = Path(__file__).parent
LARGEST_PAGE_BYTES = 5_000_000
WIDE, NARROW = 1280, 400
# With these, Chromium calls nobody.
FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


def log(jobs: int) -> str:
    return "job_id,submit,runtime,limit,cores\n" + "".join(
        f"{job},{9 * job},{5 + job * 37 % 50},{10 + job * 37 % 50},{1 + job * 7 % 8}\n"
        for job in range(jobs)
    )


FILES = {
    "fast.toml": "[schedule]\ncpu = 0.002\n[start.broker]\ncpu = 0.5\n",
    "slow.toml": "[schedule]\ncpu = 0.2\n[start.broker]\ncpu = 0.5\n",
    "tree.yaml": """entrypoint: top
groups:
  - {name: top, launch: [{group: usual, count: 110}, {group: slow}, {group: usual, count: 17}]}
  - {name: usual}
  - {name: slow, cost: slow.toml}
""",
    "classes.toml": """class = [
  {name = "model", count = 1, nodes = 2, runtime = "4h"},
  {name = "report", after = {class = "model"}, cores = 1, runtime = "1m"},
  {name = "sim", count = 20, cores = 2, gpus = 1, runtime = "20m"},
  {name = "task", count = 300, cores = 1, runtime = "3m"},
]
""",
    "crowded.csv": log(9000),
    "log.csv": log(200),
    "jobs.csv": "job_id,submit,runtime,cores,class\n<img src=x>,0,5,1,<img src=y>\n</script>,0,5,999,\n",
    "untidy.csv": "job_id,submit,runtime,cores\nx,0,,1\n"
    + "".join(f"{job},0,0.1,1\n" for job in range(40)),
    "hostile.toml": f"title = '{rankings.MARKUP}'\nnote = '{rankings.MARKUP}'\nworkload = 'jobs.csv'\n",
}

Check = Callable[[Page, Path], None]
LOG = "sweep --machine node:2/core:8 --workload log.csv --queue-policy fcfs,easy --shape 1"
# The quick ones come first, and are browsed while the others are simulated.
CASES: dict[str, tuple[str, Check]] = {
    "hostile": ("run hostile.toml --machine node:2/core:2", rankings.check_hostile),
    "earlier-run": ("report", runs.check_earlier_run),
    "earlier-sweep": ("report", runs.check_earlier_sweep),
    "classes": (
        "run --machine node:6/core:8+gpu:2 --workload classes.toml --shape model=2+sim=2+1x1 --deadline 3h",
        runs.check_classes,
    ),
    "failures": (
        "run --machine node:4/core:4 --njobs 37 --runtime 100 --cost ideal --node-mtbf 200s"
        + " --node-repair 5s --on-failure requeue",
        runs.check_failures,
    ),
    "wide": (
        "run --machine node:128/core:2 --njobs 768 --runtime 1 --shape tree.yaml --cost fast.toml",
        runs.check_wide,
    ),
    "gantt": (
        "run --machine medium --workload mixed --njobs 3000 --queue-policy easy --shape 1x4x3",
        runs.check_gantt,
    ),
    "elastic": (
        "run --machine node:16/core:8 --workload mixed --njobs 300 --queue-policy easy --shape 1x4"
        + " --resize on-demand --tune resize.delay=300 --record jobs",
        runs.check_elastic,
    ),
    "cases": (
        "sweep --machine node:4/core:4 --njobs 50 --cores-per-job 1,8 --shape 1,1x4"
        + " --wide-jobs reject --seed 1,2 --record jobs",
        rankings.check_cases,
    ),
    "copies": ("sweep --njobs 64 --shape 1,1x2 --cost ideal --seed 1..3", rankings.check_copies),
    "windows": (f"{LOG} --windows 4", rankings.check_windows),
    "load": (
        "sweep --machine node:8/core:8,node:16/core:8 --workload mixed --njobs 100 --shape 1",
        rankings.check_load,
    ),
    "cut-short": (
        "sweep --machine node:8/core:4 --njobs 400 --runtime 1 --cost slow.toml --shape 1,1x8"
        + " --deadline 40 --objective makespan",
        rankings.check_cut_short,
    ),
    "cap": ("sweep power-cap --njobs 150 --shape 1,1x2", rankings.check_cap),
    "warnings": (
        "sweep --machine node:2/core:2 --workload untidy.csv --shape 1,1x2 --cost slow.toml --deadline 1h"
        + " --record jobs --watch root,"
        + ",".join(f"root.{child}" for child in range(2, 10)),
        rankings.check_warnings,
    ),
    "sweep": ("sweep", rankings.check_sweep),
    "crowded": (
        "sweep --machine node:2/core:8 --workload crowded.csv --shape 1 --queue-policy easy"
        + " --queue-depth 1,2,3,4,5,6,7,8,9,10,11 --reruns none --record jobs",
        rankings.check_crowded,
    ),
    "million-jobs": ("run --njobs 1000000 --shape 1x32x36 --record jobs", runs.check_million_jobs),
    "100000-instances": (
        "run --machine node:100000/core:4 --shape 1x100x1000 --njobs 1000000 --watch root.70",
        runs.check_huge_tree,
    ),
}


def write_report(hiersim: Path, scratch: Path, name: str) -> Path:
    """The page is moved out of its folder, as it has to work with nothing beside it."""
    arguments = CASES[name][0].split()
    if arguments == ["report"]:
        shutil.copytree(
            HERE / "../data/formats/272bbef" / name.removeprefix("earlier-"), scratch / name
        )
    else:
        arguments.append("--out")
    subprocess.run([hiersim, *arguments, name], cwd=scratch, check=True, stdout=subprocess.DEVNULL)
    return (scratch / name / "report.html").rename(scratch / f"{name}.html")


def browse(page: Page, path: Path, check: Check, pictures: Path | None) -> None:
    """Makes the case's own checks in a wide window, and those of every page in that and a narrow one."""
    faults: list[str] = []
    requests: list[str] = []
    page.on("console", lambda message: faults.append(message.text))
    page.on("pageerror", lambda error: faults.append(error.message))
    page.on("request", lambda request: requests.append(request.url))
    try:
        for width in (WIDE, NARROW):
            page.set_viewport_size({"width": width, "height": 900})
            page.goto(path.as_uri())
            if pictures:
                expect(page.locator(".frame:empty")).to_have_count(0)
                page.screenshot(path=pictures / f"{path.stem}-{width}.png", full_page=True)
            if width == WIDE:
                check(page, path.with_suffix(""))
            faults += page.evaluate((HERE / "every_page.js").read_text())
    finally:
        assert not faults, f"{path} has these faults: {faults}"
    assert set(requests) == {path.as_uri()}, f"the page is not self-contained: {requests}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("hiersim", type=Path)
    parser.add_argument("scratch", type=Path, help="a folder to work in")
    parser.add_argument("--screenshots", type=Path, help="a folder for pictures")
    parser.add_argument("--only", nargs="+", choices=CASES, default=CASES, help="these cases")
    options = parser.parse_args()
    chromium = shutil.which("chromium")
    if not chromium:
        parser.error("chromium is not on PATH")
    hiersim, scratch = options.hiersim.resolve(), options.scratch.resolve()
    for name, text in FILES.items():
        (scratch / name).write_text(text)
    with ThreadPoolExecutor(1) as simulator, sync_playwright() as playwright:
        reports = simulator.map(lambda name: write_report(hiersim, scratch, name), options.only)
        browser = playwright.chromium.launch(executable_path=chromium, args=FLAGS)
        context = browser.new_context(offline=True)
        for path in reports:
            size, began = path.stat().st_size, time.monotonic()
            assert size < LARGEST_PAGE_BYTES, f"{path.stem} has {size} bytes"
            with context.new_page() as page:
                browse(page, path, CASES[path.stem][1], options.screenshots)
            shutil.rmtree(path.with_suffix(""))
            print(
                f"{path.stem}: {size / 1e6:.2f} MB, and no fault in {time.monotonic() - began:.1f} s"
            )


if __name__ == "__main__":
    main()
