"""Checks of one run's classes, instances and jobs, against the files that were written with the page."""

import math
import re
from pathlib import Path

from playwright.sync_api import Page, expect
from reading import (
    amount,
    cores_of,
    drawn_jobs,
    expect_instance,
    follow_link,
    open_child,
    rows,
    seconds,
    table,
)

# The mean height of a curve, by the ticks of its axis.
MEAN_OF_CURVE = """(selector) => {
    const path = document.querySelector(`${selector} path.mean`);
    const [left, floor, ...steps] = path.getAttribute("d").slice(1).split(/[ VH]/).map(Number);
    const [low, high] = [0, -1].map((at) => [...document.querySelectorAll(`${selector} text.y`)].at(at));
    const perPixel = (high.textContent - low.textContent) / (low.getAttribute("y") - high.getAttribute("y"));
    let [area, from] = [0, left];
    for (let at = 0; at + 1 < steps.length; at += 2) {
        [area, from] = [area + (floor - steps[at]) * (steps[at + 1] - from), steps[at + 1]];
    }
    return (perPixel * area) / (from - left);
}"""


def expect_children_agree(page: Page, results: Path) -> int:
    """Returns how many are listed."""
    instances = {row["instance"]: row for row in rows(results / "instances.csv")}
    children = table(page, "#children")
    for child in children:
        row = instances[child["Instance"].removesuffix(" ◄")]
        assert amount(child["Cores"]) == int(row["cores"])
        assert abs(amount(child["Utilization"]) - 100 * float(row["utilization"])) < 0.0501, child
    return len(children)


def expect_decisions_agree(page: Page, results: Path, name: str) -> None:
    """The chosen instance's own decisions, and those beneath it by level."""
    charges: dict[tuple[str, str], list[float]] = {}
    for row in rows(results / "decisions.csv"):
        if f"{row['instance']}.".startswith(f"{name}."):
            who = (
                f"{name} itself"
                if row["instance"] == name
                else f"level {row['instance'].count('.')}"
            )
            outcome = "failed" if row["outcome"] in ("busy", "reserved") else "succeeded"
            charges.setdefault((who, outcome), []).append(float(row["charged_s"]))
    shown = {(row["Scheduler"], row["Match"]): row for row in table(page, "#decisions")}
    assert shown.keys() == charges.keys()
    for key, row in shown.items():
        assert amount(row["Decisions"]) == len(charges[key])
        assert math.isclose(
            seconds(row["Mean"]), sum(charges[key]) / len(charges[key]), rel_tol=0.01
        )
    expect(page.locator("#decisions circle").first).to_be_visible()


def check_classes(page: Page, results: Path) -> None:
    """The deadline stops `model`, and `report` waits for that. No grouping was asked for."""
    jobs = rows(results / "jobs.csv")
    expect(page.locator("#verdict")).to_contain_text(
        "Cut short by the deadline at 3 h, with 2 of 322 jobs"
    )
    expect(page.locator("#verdict")).to_contain_text("Classes model and report missed it")
    classes = {row["Class"]: row for row in table(page, "#classes")}
    assert list(classes) == ["model", "report", "sim", "task"]
    for name, row in classes.items():
        own = [job for job in jobs if job["class"] == name]
        states = [job["final_state"] for job in own]
        assert amount(row["Completed"]) == states.count("COMPLETED_SUCCESSFULLY")
        assert amount(row["Unfinished"]) == states.count("UNFINISHED")
        if "UNFINISHED" in states:
            assert row["Last finish"] == "missed the deadline"
        else:
            last = max(float(job["finish_time"]) for job in own)
            assert math.isclose(seconds(row["Last finish"]), last, rel_tol=0.01)
    assert classes["report"]["Mean wait"] == "none started"
    assert [child["Classes"] for child in table(page, "#children")] == ["model", "sim", "task"]

    expect(page.locator("#gpus text.deadline")).to_be_visible()
    gpus = 100 * float(rows(results / "runs.csv")[0]["gpu_utilization"])
    assert gpus > 1 and math.isclose(page.evaluate(MEAN_OF_CURVE, "#gpus"), gpus, rel_tol=0.01)
    drawn = drawn_jobs(page)[0]
    for job in (job for job in jobs if job["starting_time"]):
        assert re.search(
            f"of class {job['class']} in .*{job['final_state']}", drawn[job["job_id"]]["title"]
        )
    expect(page.locator("#jobs .stripes.unfinished").first).to_be_visible()


def check_failures(page: Page, results: Path) -> None:
    """Each placement of a job is drawn, as launches are instant and so none is lost before its start."""
    [run], decisions = rows(results / "runs.csv"), rows(results / "decisions.csv")
    placed = sum(row["outcome"] == "allocated" for row in decisions)
    assert placed == int(run["jobs"]) + int(run["requeues"]) > int(run["jobs"])
    expect(page.locator("#instances")).to_contain_text(f"and {run['requeues']} earlier runs lost")
    expect(page.locator("#jobs .stripes.lost").first).to_be_visible()
    titles = set(page.locator("#jobs title").all_text_contents())
    assert len(titles) == placed
    assert sum("node failure, and requeued" in title for title in titles) == int(run["requeues"])


def check_gantt(page: Page, results: Path) -> None:
    """A leaf's view has its own jobs of jobs.csv and no others, where that file puts them."""
    jobs = rows(results / "jobs.csv")
    origin = min(float(row["submission_time"]) for row in jobs)
    own = {row["job_id"]: row for row in jobs if row["instance"] == "root.1.2"}
    cores = set().union(*map(cores_of, own.values()))
    # Wide jobs take the cores of these instances for a time, which their utilization must count.
    assert any(row["instance"] in ("root", "root.1") and cores_of(row) & cores for row in jobs)
    for name in ("root", "root.1", "root.1.2"):
        if name != "root":
            expect_children_agree(page, results)
            open_child(page, name)
        expect_decisions_agree(page, results, name)
    drawn, pixel = drawn_jobs(page)
    assert drawn.keys() == own.keys()
    for name, row in own.items():
        times = (float(row[column]) - origin for column in ("starting_time", "finish_time"))
        assert all(abs(a - b) < pixel for a, b in zip(drawn[name]["span"], times, strict=True))
        assert drawn[name]["cores"] == cores_of(row), name
    starts = {job["title"].split("starts at ")[1].split()[0] for job in drawn.values()}
    assert len(starts) == len({row["starting_time"] for row in own.values()})
    expect(page.locator("#instances")).to_contain_text(f"All {len(own)} jobs")

    page.get_by_text("Zoom in").click()
    assert abs(drawn_jobs(page)[1] / pixel - 0.5) < 0.01
    page.get_by_text("Show all").click()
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
    page.keyboard.press("Escape")
    assert drawn_jobs(page)[0] == drawn


def check_wide(page: Page, results: Path) -> None:
    """Of 128 children, the one at 110 is slow. All of this is done by keyboard."""
    assert expect_children_agree(page, results) == 128
    marked = page.locator("#children tr", has=page.locator(".worst"))
    expect(marked).to_contain_text("root.110 ◄")
    page.locator("#children .scrolls").evaluate("view => view.scrollIntoView()")
    expect(marked).to_be_in_viewport()
    marked.locator("button").focus()
    page.keyboard.press("Enter")
    expect_instance(page, "root.110")
    expect(page.locator("#facts")).to_contain_text("An outlier: each placement")
    expect(page.locator("#path")).to_be_focused()

    jobs = rows(results / "jobs.csv")
    own = sorted(
        (job for job in jobs if job["instance"] == "root.110"),
        key=lambda job: float(job["starting_time"]),
    )
    page.get_by_label("Find job").fill(own[1]["job_id"])
    page.keyboard.press("Enter")
    expect(page.locator("#job")).to_contain_text(f"Job {own[1]['job_id']} ")
    expect(page.locator("#jobs path.current")).to_be_visible()
    # Past the buttons, to the chart.
    for _ in range(9):
        page.keyboard.press("Tab")
    expect(page.locator("#jobs")).to_be_focused()
    page.keyboard.press("ArrowRight")
    expect(page.locator("#job")).to_contain_text(f"Job {own[2]['job_id']} ")
    other = next(job for job in jobs if job["instance"] == "root.10")
    page.get_by_label("Find job").fill(other["job_id"])
    page.keyboard.press("Enter")
    expect(page.locator("#job")).to_have_text(f"Job {other['job_id']} ran in root.10.")

    page.get_by_label("Go to instance").fill("root.127")
    page.keyboard.press("Enter")
    expect_instance(page, "root.127")
    follow_link(page, "0.100", "root.100")
    follow_link(page, "root.128", "root")
    expect(page.get_by_role("alert")).to_contain_text("no instance root.128")


def check_elastic(page: Page, results: Path) -> None:
    """Every use of cores has its own colour, and a child's jobs show on the nodes that it got."""
    colours = page.evaluate("data.uses.map(([use]) => USE_COLOURS[use])")
    assert None not in colours and len(set(colours)) == len(colours)
    for part in ("core-time", "instances"):
        expect(page.locator(f"#{part}")).to_contain_text("resize")
    own = [row for row in rows(results / "jobs.csv") if row["instance"] == "root.1"]
    longest = float(rows(results / "runs.csv")[0]["max_wait_s"])
    assert math.isclose(seconds(table(page, "#waits")[0]["Longest"]), longest, rel_tol=0.01)
    expect(page.locator("#queue path.peak")).to_have_count(1)
    expect_children_agree(page, results)
    open_child(page, "root.1")
    expect(page.locator("#facts")).to_contain_text("Cores: 32.")
    drawn = {name: job["cores"] for name, job in drawn_jobs(page)[0].items()}
    assert drawn == {row["job_id"]: cores_of(row) for row in own}
    assert len(set().union(*drawn.values())) > 32


def check_million_jobs(page: Page, results: Path) -> None:
    expect(page.locator("#verdict")).to_contain_text("1,000,000 jobs")
    expect(page.locator("#jobs rect").first).to_be_attached()
    follow_link(page, "root.31")
    assert expect_children_agree(page, results) == 36


def check_huge_tree(page: Page, results: Path) -> None:
    """One of the last of 1,000 siblings has only a few figures, and they are right."""
    follow_link(page, "root.70")
    assert expect_children_agree(page, results) < 1000
    follow_link(page, "root.70.998")
    row = rows(results / "instances.csv")[-2]
    utilization = f"Utilization: {100 * float(row['utilization']):.1f}%"
    expect(page.locator("#facts")).to_contain_text(
        re.compile(f"Jobs: {row['jobs']}\\..*{utilization}")
    )
    assert {row["Scheduler"] for row in table(page, "#decisions")} == {"all of level 2"}
    follow_link(page, "root.99.999")
    expect(page.locator("#facts")).to_contain_text("Cores: 4.")


def check_earlier_run(page: Page, _results: Path) -> None:
    """That release saved no utilization of instances, and none is made up."""
    children = table(page, "#children")
    assert [child["Instance"] for child in children] == ["root.0", "root.1"]
    assert "Utilization" not in children[0]
    assert len(drawn_jobs(page)[0]) == 12


def check_earlier_sweep(page: Page, results: Path) -> None:
    groups = [row for row in rows(results / "groups.csv") if row["run"] == "0"]
    page.evaluate("location.hash = 'run=0'")
    expect(page.locator("#chosen")).to_contain_text("(run 0)")
    shown = [(row["Class"], row["Completed"]) for row in table(page, "#classes")]
    assert shown == [(row["group"], row["completed"]) for row in groups]
