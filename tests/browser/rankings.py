"""Checks of the header, the ranking and the charts."""

from pathlib import Path

from playwright.sync_api import Page, expect
from reading import amount, rows, seconds, table

MARKUP = '</script><img src=x onerror="console.error(1)"><!--&amp;'


def check_sweep(page: Page, _results: Path) -> None:
    for is_descending in (False, True):
        page.locator("#ranking th", has_text="Makespan").click()
        values = [seconds(row["Makespan"]) for row in table(page, "#ranking")]
        assert len(set(values)) > 2 and values == sorted(values, reverse=is_descending)
    dot = page.locator("#breadth circle").last
    label = (dot.text_content() or "").split(":")[0]
    dot.click()
    expect(page.locator("#ranking tr.chosen button")).to_have_text(label)
    expect(page.locator("#verdict")).to_contain_text("times as good as flat")

    # A run lies over the flat one, or over none. The list keeps the focus from key to key.
    expect(page.locator("#utilization path")).to_have_count(2)
    rivals = page.get_by_label("Compare in time with")
    rivals.focus()
    for key, curves in (("Home", 1), ("ArrowDown", 2)):
        page.keyboard.press(key)
        expect(page.locator("#utilization path")).to_have_count(curves)
        expect(rivals).to_be_focused()

    # The largest job count comes first, and the others can be chosen. The charts follow.
    cases = page.get_by_label("Case")
    counts = [int(text.split()[0]) for text in cases.locator("option").all_inner_texts()]
    assert len(counts) > 2 and counts == sorted(counts, reverse=True)
    for index in (0, 2):
        cases.select_option(index=index)
        expect(page.locator("#verdict")).to_contain_text(f"for {counts[index]:,} jobs")
        charts = page.locator("#case-figures svg:visible").all_text_contents()
        words = [" ".join(chart.replace(",", "").split()) for chart in charts]
        assert len(words) > 2 and all(f"with {counts[index]} jobs" in chart for chart in words), (
            words
        )
    expect(page.locator("#overview svg:visible").first).to_be_visible()


def check_cases(page: Page, _results: Path) -> None:
    """The list and the numbers agree, however the reader got there."""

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


def check_copies(page: Page, _results: Path) -> None:
    """Seeds change nothing if the jobs are all alike, and nothing is charged."""
    assert "± 95%" not in table(page, "#ranking")[0]
    expect(page.locator("#ranking-note")).to_contain_text("All 3 seeds give the same results")


def check_windows(page: Page, _results: Path) -> None:
    assert all(amount(row["± 95%"].split()[0]) > 0 for row in table(page, "#ranking"))
    expect(page.locator("#ranking-note")).to_contain_text("means over 4 windows")
    expect(page.locator("#samples")).to_contain_text("of the first")


def check_load(page: Page, _results: Path) -> None:
    expect(page.locator("#verdict .flag")).to_contain_text("load")


def check_cut_short(page: Page, results: Path) -> None:
    """Flat is cut short and the tree is not, so there is no ratio of their makespans."""
    flat, tree = rows(results / "runs.csv")
    assert int(flat["unfinished"]) > 0 and tree["unfinished"] == "0"
    assert [row["Makespan"].startswith(">") for row in table(page, "#ranking")] == [False, True]
    expect(page.locator("#verdict")).to_contain_text(
        f"Flat completes {flat['completed']} by the deadline"
    )
    expect(page.locator("#makespans .striped")).to_have_count(1)
    expect(page.locator("#makespans")).to_contain_text("1 (flat) (cut short)")
    expect(page.locator("#breadth circle[fill=white]")).to_have_count(1)


def check_crowded(page: Page, _results: Path) -> None:
    """Gantt views go before anything else does."""
    expect(page.locator("#verdict")).to_contain_text("By mean bounded slowdown")
    expect(page.locator("#scores h3")).to_have_text("Mean bounded slowdown by queue depth")
    expect(page.locator("figure").first).to_contain_text("Mean bounded slowdown by queue depth")
    expect(page.locator("#instances")).to_contain_text("only those that")
    page.locator("#ranking tbody tr").nth(-2).click()
    expect(page.locator("#instances")).to_contain_text("no room for this run's jobs")
    expect(page.locator("#queue path.mean")).to_have_count(2)


def check_cap(page: Page, _results: Path) -> None:
    assert [row["Rank"] for row in table(page, "#ranking")] == [
        "1",
        "2",
        "breaks a cap",
        "breaks a cap",
    ]
    expect(page.locator("#verdict")).to_contain_text("C+PA")
    expect(page.locator("#makespans")).to_contain_text("CA (breaks a cap)")


def check_warnings(page: Page, _results: Path) -> None:
    expect(page.locator("#header .warning").first).to_contain_text("1 skipped")
    expect(page.locator("#header .warning").last).to_be_hidden()
    page.locator("#header summary").click()
    expect(page.locator("#header .warning").last).to_be_visible()
    expect(page.locator("#verdict")).to_contain_text("completes as many in")


def check_hostile(page: Page, _results: Path) -> None:
    expect(page.locator("h1")).to_have_text(MARKUP)
    expect(page.locator("#header")).to_contain_text("job </script>")
    expect(page.locator("#jobs title")).to_contain_text("job <img src=x> of class <img src=y>")
    expect(page.locator("#classes")).to_contain_text("<img src=y>")
    page.evaluate("location.hash = 'instance=<img src=z>'")
    expect(page.get_by_role("alert")).to_contain_text("no instance <img src=z>")
    assert page.locator("img").count() == 0
