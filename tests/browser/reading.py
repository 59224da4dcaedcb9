"""Reads a page as its reader would, and the files that it must agree with."""

import csv
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from playwright.sync_api import Page, expect

Row = dict[str, str]
SECONDS = {"ns": 1e-9, "µs": 1e-6, "ms": 1e-3, "s": 1, "min": 60, "h": 3600, "days": 86400}
READ_TABLE = """(selector) => {
    const texts = (cells) => [...cells].map((cell) => cell.textContent);
    const { tHead, tBodies } = document.querySelector(`${selector} table`);
    const names = texts(tHead.rows[0].cells);
    return [...tBodies[0].rows].map((row) => Object.fromEntries(texts(row.cells).map((text, at) => [names[at], text])));
}"""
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


def rows(path: Path) -> list[Row]:
    with open(path) as file:
        return list(csv.DictReader(file))


def table(page: Page, selector: str) -> list[Row]:
    return page.evaluate(READ_TABLE, selector)


def amount(text: str) -> float:
    return float(text.strip("> %").replace(",", ""))


def seconds(text: str) -> float:
    figure, unit = text.removeprefix("> ").split()
    return amount(figure) * SECONDS[unit]


def expect_instance(page: Page, name: str) -> None:
    expect(page.locator("#path")).to_have_text(re.compile(f"[:›] {re.escape(name)}$"))


def open_child(page: Page, name: str) -> None:
    page.locator("#children button").get_by_text(name, exact=True).click()
    expect_instance(page, name)


def follow_link(page: Page, name: str, shown: str | None = None) -> None:
    page.evaluate("name => location.hash = `instance=${name}`", name)
    expect_instance(page, shown or name)


def axis(ticks: list[list[float]]) -> Callable[[float], float]:
    """Turns a position into the value that an axis gives it."""
    (first_at, first), (last_at, last) = ticks[0], ticks[-1]
    return lambda at: first + (at - first_at) * (last - first) / (last_at - first_at)


def drawn_jobs(page: Page) -> tuple[dict[str, dict[str, Any]], float]:
    """Each job's last run as its bars show it, and the seconds in a pixel."""
    expect(page.locator("#jobs svg")).to_be_visible()
    view = page.evaluate(READ_GANTT)
    time, core, unit = axis(view["x"]), axis(view["y"]), SECONDS[view["unit"]]
    jobs: dict[str, dict[str, Any]] = {}
    for title, colour, left, width, top, height in view["bars"]:
        if "requeued" in title:
            continue
        run = {
            "span": (unit * time(left), unit * time(left + width)),
            "colour": colour,
            "title": title,
        }
        job = jobs.setdefault(title.split()[1], {**run, "cores": set()})
        assert job.items() >= run.items()
        job["cores"].update(range(round(core(top)), round(core(top + height))))
    return jobs, unit * (time(1) - time(0))


def cores_of(row: Row) -> set[int]:
    ends = (part.split("-") for part in row["allocated_resources"].split())
    return {core for pair in ends for core in range(int(pair[0]), int(pair[-1]) + 1)}
