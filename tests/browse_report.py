"""Writes reports of small, huge and hostile runs, and clicks through each in Chromium."""

import argparse
import csv
import re
import shutil
import subprocess
from collections.abc import Callable
from pathlib import Path
from typing import Any

from playwright.sync_api import Browser, Page, expect, sync_playwright

LARGEST_PAGE_BYTES = 5_000_000
WIDTHS = (1280, 400)
SMALLEST_TEXT_PX = 10
SECONDS = {"ms": 1e-3, "s": 1, "min": 60, "h": 3600, "days": 86400}
# With these, Chromium calls nobody.
FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
MARKUP = '</script><img src=x onerror="console.error(1)"><!--&amp;'
FILES = {
    "fast.toml": "[schedule]\ncpu = 0.002\n[start.broker]\ncpu = 0.5\n",
    "slow.toml": "[schedule]\ncpu = 0.2\n[start.broker]\ncpu = 0.5\n",
    "tree.yaml": """entrypoint: top
groups:
  - {name: top, launch: [{group: usual, count: 5}, {group: slow}, {group: usual, count: 2}]}
  - {name: usual}
  - {name: slow, cost: slow.toml}
""",
    "crowded.csv": "job_id,submit,runtime,cores\n"
    + "".join(f"{job},{10 * job},{5 + job * 37 % 50},{1 + job * 7 % 8}\n" for job in range(9000)),
    "jobs.csv": "job_id,submit,runtime,cores\n<img src=x>,0,5,1\n</script>,0,5,999\n",
    "untidy.csv": "job_id,submit,runtime,cores\nx,0,,1\n"
    + "".join(f"{job},0,0.1,1\n" for job in range(40)),
    "hostile.toml": f"title = '{MARKUP}'\nnote = '{MARKUP}'\nworkload = 'jobs.csv'\n",
}
# The bars of the Gantt view of jobs, and the ticks by which a reader would place them.
READ_GANTT = """() => {
    const all = (selector) => [...document.querySelectorAll(`#jobs ${selector}`)];
    const at = (node, name) => Number(node.getAttribute(name));
    return {
        bars: all("rect").map((bar) => [
            bar.textContent, bar.getAttribute("fill"), ...["x", "width", "y", "height"].map((name) => at(bar, name))]),
        x: all("text.x").map((tick) => [at(tick, "x"), Number(tick.textContent)]),
        y: all("text.y").map((tick) => [at(tick, "y") - 4, Number(tick.textContent) + 0.5]),
        unit: document.querySelector("#jobs svg").getAttribute("aria-label").match(/\\((.*)\\)/)[1],
    };
}"""
SMALLEST_TEXT = """() => Math.min(...[...document.querySelectorAll("svg text")]
    .filter((text) => text.getClientRects().length).map(
    (text) => parseFloat(getComputedStyle(text).fontSize) * text.ownerSVGElement.getScreenCTM().a))"""

Check = Callable[[Page, Path], None]


def cells(page: Page, column: int) -> list[str]:
    return page.locator(f"#ranking tbody td:nth-child({column})").all_inner_texts()


def seconds(text: str) -> float:
    amount, unit = text.split()
    return float(amount) * SECONDS[unit]


def open_instance(page: Page, name: str) -> None:
    page.locator("#children").get_by_role("button", name=name, exact=True).click()
    expect(page.locator("#path")).to_have_text(re.compile(f"› {re.escape(name)}$"))


def click_everything(page: Page) -> None:
    """Sorts by each column, chooses each entrant, and goes down to a leaf and back."""
    for heading in page.locator("#ranking th, #groups th").all():
        heading.click()
        expect(heading).to_have_attribute("aria-sort", "ascending")
    for row in page.locator("#ranking tbody tr").all():
        row.click()
        label = row.locator("button").inner_text()
        expect(page.locator("#chosen")).to_contain_text(f"Diagnosis of {label} (")
        children = page.locator("#children tbody button")
        while children.count():
            open_instance(page, children.last.inner_text())
        expect(page.locator("#instances")).to_contain_text("Children: 0.")
        for depth in reversed(range(page.locator("#path button").count())):
            page.locator("#path button").last.click()
            expect(page.locator("#path button")).to_have_count(depth)
        expect(page.locator("#path")).to_have_text("Instance: root")
    for part in ("utilization", "queue", "instances"):
        expect(page.locator(f"#{part} svg").first).to_be_visible()
    assert page.locator("figure svg:visible").count() >= 3
    assert page.evaluate(SMALLEST_TEXT) >= SMALLEST_TEXT_PX
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def check_sweep(page: Page, _results: Path) -> None:
    makespan = page.locator("#ranking th", has_text="Makespan")
    for is_descending in (False, True):
        makespan.click()
        values = [seconds(text) for text in cells(page, 3)]
        assert len(set(values)) > 2 and values == sorted(values, reverse=is_descending)
    dot = page.locator("#breadth circle").last
    label = (dot.text_content() or "").split(":")[0]
    dot.click()
    expect(page.locator("#ranking tr.chosen button")).to_have_text(label)
    expect(page.locator("#verdict")).to_contain_text("times as good as flat")
    # A run lies over the flat one, or over none.
    expect(page.locator("#utilization path")).to_have_count(2)
    page.get_by_label("Compare with").select_option("nothing")
    expect(page.locator("#utilization path")).to_have_count(1)
    # The largest job count comes first, and the others can be chosen.
    cases = page.get_by_label("Case")
    counts = [int(text.split()[0]) for text in cases.locator("option").all_inner_texts()]
    assert len(counts) > 2 and counts == sorted(counts, reverse=True)
    cases.select_option(index=2)
    expect(page.locator("#verdict")).to_contain_text(f"for {counts[2]:,} jobs")


def check_cases(page: Page, _results: Path) -> None:
    """The selector and the numbers agree, however the reader got there."""

    def expect_case(index: int) -> None:
        expect(page.locator("#ranking .flag")).to_have_count(index)
        assert page.get_by_label("Case").evaluate("list => list.selectedIndex") == index

    expect_case(0)
    page.get_by_label("Case").select_option(index=1)
    expect_case(1)
    page.goto("about:blank")
    page.go_back()
    expect_case(1)
    page.go_back()
    expect_case(0)


def reading(ticks: list[list[float]]) -> Callable[[float], float]:
    """Turns a position into the value that an axis gives it."""
    (first_at, first), (last_at, last) = ticks[0], ticks[-1]
    return lambda at: first + (at - first_at) * (last - first) / (last_at - first_at)


def drawn_jobs(page: Page) -> tuple[dict[str, dict[str, Any]], float]:
    """Each job as its bars show it, and the seconds in a pixel."""
    expect(page.locator("#jobs svg")).to_be_visible()
    view = page.evaluate(READ_GANTT)
    time, core, unit = reading(view["x"]), reading(view["y"]), SECONDS[view["unit"]]
    jobs: dict[str, dict[str, Any]] = {}
    for title, colour, left, width, top, height in view["bars"]:
        span = (unit * time(left), unit * time(left + width))
        job = jobs.setdefault(title.split()[1], {"span": span, "colour": colour, "cores": set()})
        assert (job["span"], job["colour"]) == (span, colour)
        job["cores"].update(range(round(core(top)), round(core(top + height))))
    return jobs, unit * (time(1) - time(0))


def cores_of(row: dict[str, str]) -> set[int]:
    ends = (part.split("-") for part in row["allocated_resources"].split())
    return {core for pair in ends for core in range(int(pair[0]), int(pair[-1]) + 1)}


def check_gantt(page: Page, results: Path) -> None:
    """A leaf's view has its own jobs of jobs.csv and no others, where that file puts them."""
    with open(results / "jobs.csv") as file:
        rows = list(csv.DictReader(file))
    origin = min(float(row["submission_time"]) for row in rows)
    own = {row["job_id"]: row for row in rows if row["instance"] == "root.1.2"}
    cores = set().union(*map(cores_of, own.values()))
    assert any(row["instance"] in ("root", "root.1") and cores_of(row) & cores for row in rows)
    open_instance(page, "root.1")
    open_instance(page, "root.1.2")
    drawn, pixel = drawn_jobs(page)
    assert drawn.keys() == own.keys()
    for name, row in own.items():
        times = (float(row[column]) - origin for column in ("starting_time", "finish_time"))
        assert all(abs(a - b) < pixel for a, b in zip(drawn[name]["span"], times, strict=True))
        assert drawn[name]["cores"] == cores_of(row), name
    assert len({job["colour"] for job in drawn.values()}) > 0.75 * len(own)
    expect(page.locator("#instances")).to_contain_text(f"All {len(own)} jobs")

    page.get_by_role("button", name="Zoom in").click()
    assert abs(drawn_jobs(page)[1] / pixel - 0.5) < 0.01
    page.get_by_role("button", name="Show all").click()
    expect(page.locator("#jobs svg")).to_be_visible()
    page.locator("#jobs").scroll_into_view_if_needed()
    box = page.locator("#jobs").bounding_box()
    assert box
    page.mouse.move(box["x"] + 60, box["y"] + 15)
    page.mouse.down()
    page.mouse.move(box["x"] + 100, box["y"] + 150)
    page.mouse.up()
    expect(page.locator("#jobs text.name").first).to_be_visible()
    zoomed, smaller_pixel = drawn_jobs(page)
    assert smaller_pixel < pixel / 4 and zoomed.keys() < own.keys()
    assert set(page.locator("#jobs text.name").all_text_contents()) <= zoomed.keys()
    page.get_by_role("button", name="Show all").click()
    assert drawn_jobs(page)[0] == drawn


def check_crowded(page: Page, _results: Path) -> None:
    """Gantt views go before anything else does."""
    expect(page.locator("#verdict")).to_contain_text("By mean bounded slowdown")
    expect(page.locator("#scores h3")).to_have_text("Mean bounded slowdown by queue depth")
    expect(page.locator("figure").first).to_contain_text("Mean bounded slowdown by queue depth")
    expect(page.locator("#instances")).to_contain_text("only those that")
    page.locator("#ranking tbody tr").nth(-2).click()
    expect(page.locator("#instances")).to_contain_text("no room for this run's jobs")
    expect(page.locator("#queue path.mean")).to_have_count(2)


def check_elastic(page: Page, results: Path) -> None:
    """Every use of cores has its own colour, and a child's jobs show on the nodes that it got."""
    colours = page.evaluate("data.uses.map(([use]) => USE_COLOURS[use])")
    assert None not in colours and len(set(colours)) == len(colours)
    for part in ("accounts", "account", "instances"):
        expect(page.locator(f"#{part}")).to_contain_text("resize")
    with open(results / "jobs.csv") as file:
        own = [row for row in csv.DictReader(file) if row["instance"] == "root.1"]
    with open(results / "runs.csv") as file:
        longest = float(next(csv.DictReader(file))["max_wait_s"])
    assert abs(seconds(page.locator("#waits td").last.inner_text()) / longest - 1) < 0.01
    expect(page.locator("#queue path.peak")).to_have_count(1)
    open_instance(page, "root.1")
    expect(page.locator("#instances")).to_contain_text("Cores: 32.")
    drawn = {name: job["cores"] for name, job in drawn_jobs(page)[0].items()}
    assert drawn == {row["job_id"]: cores_of(row) for row in own}
    assert len(set().union(*drawn.values())) > 32


def check_outlier(page: Page, _results: Path) -> None:
    page.get_by_role("button", name="Instance 0.5").click()
    expect(page.locator("#instances")).to_contain_text("An outlier: each placement")
    expect(page.locator("#jobs rect")).to_have_count(100)


def check_hostile(page: Page, _results: Path) -> None:
    expect(page.locator("h1")).to_have_text(MARKUP)
    expect(page.locator("#header")).to_contain_text("job </script>")
    expect(page.locator("#jobs title")).to_contain_text("job <img src=x>")
    assert page.locator("img").count() == 0


def check_cap(page: Page, _results: Path) -> None:
    assert cells(page, 1) == ["1", "2", "breaks a cap", "breaks a cap"]
    expect(page.locator("#verdict")).to_contain_text("C+PA")
    expect(page.locator("#accounts")).to_contain_text("CA (breaks a cap)")


def check_warnings(page: Page, _results: Path) -> None:
    expect(page.locator("#header .warning").first).to_contain_text("1 skipped")
    expect(page.locator("#header .warning").last).to_be_hidden()
    page.locator("#header summary").click()
    expect(page.locator("#header .warning").last).to_be_visible()
    expect(page.locator("#verdict")).to_contain_text("completes as many in")


def check_huge(page: Page, _results: Path) -> None:
    expect(page.locator("#verdict")).to_contain_text("1,000,000 jobs")
    expect(page.locator("#jobs rect").first).to_be_attached()


CASES: dict[str, tuple[str, Check]] = {
    "sweep": ("sweep", check_sweep),
    "cases": (
        "sweep --machine node:4/core:4 --njobs 50 --cores-per-job 1,8 --shape 1,1x4"
        + " --wide-jobs reject --seed 1,2 --record jobs",
        check_cases,
    ),
    "outlier": (
        "run --machine node:8/core:4 --njobs 800 --runtime 0.1 --shape tree.yaml --cost fast.toml",
        check_outlier,
    ),
    "gantt": (
        "run --machine medium --workload mixed --njobs 3000 --queue-policy easy --shape 1x4x3"
        + " --record jobs",
        check_gantt,
    ),
    "crowded": (
        "sweep --machine node:2/core:8 --workload crowded.csv --shape 1 --queue-policy easy"
        + " --queue-depth 1,2,3,4,5,6,7,8,9,10,11,12,13,14 --record jobs",
        check_crowded,
    ),
    "elastic": (
        "run --machine node:16/core:8 --workload mixed --njobs 300 --queue-policy easy --shape 1x4"
        + " --resize on-demand --tune resize.delay=300 --record jobs",
        check_elastic,
    ),
    "cap": ("sweep power-cap --njobs 150 --shape 1,1x2", check_cap),
    "warnings": (
        "sweep --machine node:2/core:2 --workload untidy.csv --shape 1,1x2 --cost slow.toml --deadline 1h"
        + " --record jobs --watch root,"
        + ",".join(f"root.{child}" for child in range(2, 10)),
        check_warnings,
    ),
    "hostile": ("run hostile.toml --machine node:2/core:2", check_hostile),
    "million-jobs": ("run --njobs 1000000 --shape 1x32x36 --record jobs", check_huge),
    "100000-instances": (
        "run --machine node:100000/core:4 --shape 1x100x1000 --njobs 1000000 --watch root.7.3",
        check_huge,
    ),
}


def browse(browser: Browser, path: Path, check: Check, width: int, pictures: Path | None) -> None:
    page = browser.new_page(viewport={"width": width, "height": 900}, offline=True)
    faults: list[str] = []
    requests: list[str] = []
    page.on("console", lambda message: faults.append(message.text))
    page.on("pageerror", lambda error: faults.append(error.message))
    page.on("request", lambda request: requests.append(request.url))
    try:
        page.goto(path.as_uri())
        check(page, path.with_suffix(""))
        if pictures:
            expect(page.locator(".frame:empty")).to_have_count(0)
            page.screenshot(path=pictures / f"{path.stem}-{width}.png", full_page=True)
        click_everything(page)
        shown = page.inner_text("body")
        assert not any(word in shown for word in ("NaN", "undefined", "Infinity", "`"))
    finally:
        assert not faults, f"the console of {path} says: {faults}"
    assert set(requests) == {path.as_uri()}, f"the page is not self-contained: {requests}"
    page.close()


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
    scratch = options.scratch.resolve()
    for name, text in FILES.items():
        (scratch / name).write_text(text)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=FLAGS)
        for name in options.only:
            arguments, check = CASES[name]
            command = [options.hiersim.resolve(), *arguments.split(), "--out", name]
            subprocess.run(command, cwd=scratch, check=True, stdout=subprocess.DEVNULL)
            # The page has to work with nothing beside it.
            path = (scratch / name / "report.html").rename(scratch / f"{name}.html")
            size = path.stat().st_size
            assert size < LARGEST_PAGE_BYTES, f"{name} has {size} bytes"
            for width in WIDTHS:
                browse(browser, path, check, width, options.screenshots)
            shutil.rmtree(scratch / name)
            print(f"{name}: {size / 1e6:.2f} MB, and no console error")


if __name__ == "__main__":
    main()
