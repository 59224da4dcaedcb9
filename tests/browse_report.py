"""Writes reports of small, huge and hostile runs, and clicks through each in Chromium."""

import argparse
import shutil
import subprocess
from collections.abc import Callable
from pathlib import Path

from playwright.sync_api import Browser, Page, expect, sync_playwright

LARGEST_PAGE_BYTES = 5_000_000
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
    "jobs.csv": "job_id,submit,runtime,cores\n<img src=x>,0,5,1\n</script>,0,5,999\n",
    "hostile.toml": f"title = '{MARKUP}'\nnote = '{MARKUP}'\nworkload = 'jobs.csv'\n",
}


def cells(page: Page, column: int) -> list[str]:
    return page.locator(f"#ranking tbody td:nth-child({column})").all_inner_texts()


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
            name = children.first.inner_text()
            children.first.click()
            expect(page.locator("#path")).to_contain_text(name)
        for ancestor in reversed(page.locator("#path button").all()):
            ancestor.click()
        expect(page.locator("#path")).to_have_text("Instance: root")
    for part in ("utilization", "queue", "instances"):
        expect(page.locator(f"#{part} svg").first).to_be_visible()
    assert page.locator("figure svg").count() >= 3


def check_sweep(page: Page) -> None:
    makespan = page.locator("#ranking th", has_text="Makespan")
    for is_descending in (False, True):
        makespan.click()
        values = [float(text.replace(",", "")) for text in cells(page, 4)]
        assert len(set(values)) > 2 and values == sorted(values, reverse=is_descending)
    dot = page.locator("#breadth circle").last
    label = (dot.text_content() or "").split(":")[0]
    dot.click()
    expect(page.locator("#ranking tr.chosen button")).to_have_text(label)


def check_cases(page: Page) -> None:
    assert "rejects jobs" not in cells(page, 1)
    page.locator("#problems select").select_option(index=1)
    assert cells(page, 1) == ["1", "rejects jobs"]


def check_outlier(page: Page) -> None:
    page.get_by_role("button", name="Instance 0.5").click()
    expect(page.locator("#instances")).to_contain_text("An outlier: each placement")
    assert page.locator("#jobs rect").count() == 100


def check_hostile(page: Page) -> None:
    expect(page.locator("h1")).to_have_text(MARKUP)
    expect(page.locator("#header")).to_contain_text("job </script>")
    expect(page.locator("#jobs title")).to_contain_text("job <img src=x>")
    assert page.locator("img").count() == 0


def check_huge(page: Page) -> None:
    expect(page.locator("#verdict")).to_contain_text("1,000,000 jobs")
    assert page.locator("#jobs rect").count() > 0


CASES: dict[str, tuple[str, Callable[[Page], None]]] = {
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
    "hostile": ("run hostile.toml --machine node:2/core:2", check_hostile),
    "million-jobs": ("run --njobs 1000000 --shape 1x32x36 --record jobs", check_huge),
    "100000-instances": (
        "run --machine node:100000/core:4 --shape 1x100x1000 --njobs 1000000 --watch 0.7.3",
        check_huge,
    ),
}


def browse(
    browser: Browser, path: Path, check: Callable[[Page], None], picture: Path | None
) -> None:
    page = browser.new_page(viewport={"width": 1300, "height": 900}, offline=True)
    faults: list[str] = []
    requests: list[str] = []
    page.on("console", lambda message: faults.append(message.text))
    page.on("pageerror", lambda error: faults.append(error.message))
    page.on("request", lambda request: requests.append(request.url))
    try:
        page.goto(path.as_uri())
        if picture:
            page.screenshot(path=picture, full_page=True)
        check(page)
        click_everything(page)
        shown = page.inner_text("body")
        assert not any(word in shown for word in ("NaN", "undefined", "Infinity"))
    finally:
        assert not faults, f"the console of {path} says: {faults}"
    assert requests == [path.as_uri()], f"the page is not self-contained: {requests}"
    page.close()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("hiersim", type=Path)
    parser.add_argument("scratch", type=Path, help="a folder to work in")
    parser.add_argument("--screenshots", type=Path, help="a folder for pictures")
    options = parser.parse_args()
    chromium = shutil.which("chromium")
    if not chromium:
        parser.error("chromium is not on PATH")
    scratch = options.scratch.resolve()
    for name, text in FILES.items():
        (scratch / name).write_text(text)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=FLAGS)
        for name, (arguments, check) in CASES.items():
            command = [options.hiersim.resolve(), *arguments.split(), "--out", name]
            subprocess.run(command, cwd=scratch, check=True, stdout=subprocess.DEVNULL)
            # The page has to work with nothing beside it.
            path = (scratch / name / "report.html").rename(scratch / f"{name}.html")
            shutil.rmtree(scratch / name)
            size = path.stat().st_size
            assert size < LARGEST_PAGE_BYTES, f"{name} has {size} bytes"
            picture = options.screenshots and options.screenshots / f"{name}.png"
            browse(browser, path, check, picture)
            print(f"{name}: {size / 1e6:.2f} MB, and no console error")


if __name__ == "__main__":
    main()
