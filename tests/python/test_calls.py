"""Holds the calls to the command line."""

import ast
import json
import os
import re
import signal
import subprocess
import sys
import threading
import time
from datetime import timedelta
from pathlib import Path

import hiersim
import numpy as np
import pandas as pd
import pytest
from hiersim import _settings

SMALL = {"machine": "node:4/core:4", "workload": "mixed", "njobs": 60}
SMALL_FLAGS = "--machine node:4/core:4 --workload mixed --njobs 60"


def repeatable(folder):
    """Each file, without the wall times, which no two runs share."""
    files = {}
    for path in sorted(Path(folder).rglob("*.*")):
        name, data = str(path.relative_to(folder)), path.read_bytes()
        if path.name == "decisions.csv":
            data = pd.read_csv(path, dtype=str).drop(columns="wall_ns").to_csv()
        elif path.name == "runs.jsonl":
            runs = [{**json.loads(line), "timing": None} for line in data.splitlines()]
            data = sorted(runs, key=lambda run: run["run"])
        elif path.name in ("timing.csv", "report.html") or "wall" in path.name:
            data = None
        files[name] = data
    return files


def test_a_saved_run_is_what_the_command_writes(command):
    run = hiersim.run(**SMALL, shape="1x2", group_by="size", tune={"link.latency": "5ms"})
    assert not os.listdir()
    run.save("ours")
    flags = "--shape 1x2 --group-by size --tune link.latency=5ms"
    printed = command(f"run {SMALL_FLAGS} {flags} --json --out theirs")
    assert repeatable("ours") == repeatable("theirs")
    assert {"jobs.csv", "levels.csv", "groups.csv", "report.html"} <= set(repeatable("ours"))
    assert run.summary == json.loads(printed)["runs"][0]
    with pytest.raises(hiersim.InputError, match="ours"):
        run.save("ours")
    run.save("ours", force=True)


def test_a_saved_sweep_is_what_the_command_writes(command):
    sweep = hiersim.sweep(**SMALL, breadth=np.array([2, 4]), depth=range(2), record="jobs")
    sweep.save("ours")
    command(f"sweep {SMALL_FLAGS} --breadth 2,4 --depth 0,1 --record jobs --out theirs")
    assert repeatable("ours") == repeatable("theirs")
    assert list(sweep.runs["shape"]) == [run.summary["shape"] for run in sweep]
    assert sorted(sweep.runs["shape"]) == ["1", "1x2", "1x4"]
    loaded = hiersim.load("theirs")
    pd.testing.assert_frame_equal(loaded.runs, sweep.runs)
    for number in sweep.runs["run"]:
        pd.testing.assert_frame_equal(loaded[number].jobs, sweep[number].jobs)


@pytest.mark.parametrize("name", ["runs", "levels", "jobs", "decisions", "instances", "profiles"])
def test_a_table_has_the_cells_of_its_file(name):
    run = hiersim.run(**SMALL, shape="1x2", deadline="2h")
    run.save("out", report=False)
    table = getattr(run, name)
    texts = {column: str for column in table if not pd.api.types.is_numeric_dtype(table[column])}
    saved = pd.read_csv(f"out/{name}.csv", dtype=texts)
    assert len(saved) > 0
    pd.testing.assert_frame_equal(table, saved, check_dtype=False, rtol=1e-12)


def test_names_stay_text_and_times_are_floats():
    ids, classes = ["007", "1.10", "7"], ["=1+1", "<b>1</b>", "12"]
    tasks = pd.DataFrame({"job_id": ids, "submit": 0, "runtime": 5, "cores": 1, "class": classes})
    run = hiersim.run(machine="node:1/core:1", workload=tasks, cost="ideal")
    assert (list(run.jobs["job_id"]), list(run.jobs["class"])) == (ids, classes)
    assert run.runs["shape"][0] == "1"
    assert (run.jobs["finish_time"].dtype, run.runs["jobs"].dtype) == (float, np.int64)
    assert "<b>" not in run._repr_html_()


def test_a_frame_gives_the_run_of_the_same_file():
    Path("tasks.csv").write_text(
        "job_id,submit,runtime,limit,cores,nodes,after\na,0,90,,2,,\nb,30,0.00001,600,,1,\nc,60,5,,1,,a b\n"
    )
    tasks = pd.DataFrame(
        {
            "submit": pd.Timestamp("2024-05-01 12:00") + pd.to_timedelta([0, 30, 60], unit="s"),
            "runtime": [90, 1e-5, 5],
            "limit": pd.to_timedelta([None, "10min", None]),
            "cores": [2, None, 1],
            "nodes": [None, 1, None],
            "after": [[], None, ["a", "b"]],
        },
        index=pd.Index(["a", "b", "c"], name="job_id"),
    )
    before = tasks.copy()
    ours, theirs = (
        hiersim.run(machine="node:1/core:2", workload=workload).jobs.drop(columns="workload_name")
        for workload in (tasks, Path("tasks.csv"))
    )
    pd.testing.assert_frame_equal(ours, theirs)
    pd.testing.assert_frame_equal(tasks, before)


@pytest.mark.parametrize("more", [{}, {"command": "true"}])
def test_the_index_gives_the_ids_that_after_names(more):
    tasks = pd.DataFrame({"runtime": [10, 1000, 20], "cores": 1, "after": [[], [], [1]], **more})
    jobs = hiersim.run(workload=tasks, cost="ideal").jobs.set_index("job_id")
    assert jobs["starting_time"][2] == 1000


def test_values_are_taken_as_python_has_them():
    given = hiersim.run(machine="tiny", njobs=1e1, runtime=timedelta(milliseconds=20), seed=None)
    assert (given.summary["jobs"], set(given.jobs["execution_time"].round(1))) == (10, {0})
    exact = hiersim.run(machine="tiny", njobs=np.int64(1), runtime=2.5e-5, cost="ideal")
    assert exact.summary["makespan_s"] == 2.5e-5


@pytest.mark.parametrize(
    ("settings", "phrase"),
    [
        ({"njob": 3}, "did you mean `njobs`"),
        ({"max_runs": 3}, "unknown setting `max_runs`"),
        ({"out": "there"}, r"\.save\(folder\)"),
        ({"shape": "1x9999"}, "1x9999"),
        ({"shape": ["1", "1x2"]}, "several values"),
        ({"shape": []}, "empty list"),
        ({"njobs": True}, "type bool"),
        ({"njobs": 2.5}, "whole"),
        ({"threads": 0}, "above 0"),
        ({"workload": "missing.csv"}, "missing.csv"),
        ({"routing": int}, "no subclass of hiersim.policy.Routing"),
    ],
)
def test_bad_input_raises_with_a_remedy(settings, phrase):
    with pytest.raises(hiersim.InputError, match=phrase) as caught:
        hiersim.run(**settings)
    assert caught.value.remedy


def test_a_bad_cell_is_named_by_its_row():
    cells = {"submit": 0, "runtime": 1, "cores": 1, "class": ["two\nlines", "", ""]}
    tasks = pd.DataFrame({**cells, "urgency": [1, 99, 1]}, index=[10, 20, 30])
    with pytest.raises(hiersim.InputError, match="DataFrame: row 20: `99`"):
        hiersim.run(workload=tasks)


def test_a_table_that_is_missing_says_how_to_get_it():
    sweep = hiersim.sweep(**SMALL, shape=["1", "1x2"])
    with pytest.raises(hiersim.InputError, match="2 runs"):
        _ = sweep.jobs
    with pytest.raises(hiersim.InputError, match='record="jobs"'):
        _ = sweep[0].jobs


def test_a_warning_blames_the_line_of_the_call():
    with pytest.warns(hiersim.InputWarning, match="rejected") as caught:
        hiersim.run(machine="node:1/core:2", njobs=2, cores_per_job=3)
    assert caught[0].filename == __file__


def test_jupyter_shows_the_ranking_and_the_charts():
    sweep = hiersim.sweep(machine="node:8/core:8", njobs=[64, 512], runtime=0, shape=["1", "1x4"])
    page = sweep._repr_html_()
    assert page.count("<img") == len(sweep.charts) > 0
    assert page.index("<td>1x4</td>") > 0


def test_advice_is_what_the_command_gives(command):
    Path("tasks.txt").write_text("true\n" * 40)
    flags = "--machine node:4/core:4 --workload tasks.txt --runtime 60 --deadline 10min"
    flags += " --nodes auto --max-runs 8"
    advice = hiersim.advise(
        machine="node:4/core:4",
        workload="tasks.txt",
        runtime=60,
        deadline="10min",
        nodes="auto",
        max_runs=8,
    )
    assert dict(advice) == json.loads(command(f"advise {flags} --json --script theirs.sh"))
    assert str(advice).splitlines()[0] == command(f"advise {flags}").splitlines()[0]
    advice.write_script("ours.sh")
    assert Path("ours.sh").read_text() == Path("theirs.sh").read_text()
    assert os.access("ours.sh", os.X_OK)
    with pytest.raises(hiersim.InputError, match=r"ours\.sh"):
        advice.write_script("ours.sh")
    with pytest.raises(hiersim.InputError, match=r"tasks\.txt"):
        advice.write_script("tasks.txt", force=True)


def test_results_of_every_release_load(repository):
    folders = [path.parent for path in (repository / "tests/data/formats").rglob("runs.csv")]
    assert len(folders) > 2
    for folder in folders:
        saved = pd.read_csv(folder / "runs.csv")
        assert list(hiersim.load(folder).runs["makespan_s"]) == pytest.approx(
            list(saved.makespan_s)
        )


def test_a_long_call_lets_other_threads_run_and_stops_on_ctrl_c():
    """The signal comes from a thread of Python's, and the sweep would take minutes."""
    # A shell has the programs that it starts in the background ignore it.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Timer(0.3, os.kill, [os.getpid(), signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        hiersim.sweep(njobs=300_000, seed=range(100), workload="mixed", shape="1")
    assert hiersim.run(**SMALL).summary["jobs"] == 60


def test_a_long_call_shows_its_progress(monkeypatch, capsys):
    monkeypatch.setitem(hiersim._progress.FIRST_LINE_AFTER_S, False, 0)

    class Slow(hiersim.policy.Routing):
        def route(self, job, children):
            time.sleep(0.01)
            return 0

    hiersim.run(njobs=20, shape="1x2", routing=Slow, reruns="none")
    assert re.search(r"hiersim: \d+% of 1 run after", capsys.readouterr().err)


def test_the_stub_has_each_keyword():
    stub = ast.parse(Path(hiersim.__file__).with_name("_keywords.pyi").read_text())
    fields = {node.target.id for node in ast.walk(stub) if isinstance(node, ast.AnnAssign)}
    others = _settings.OF_EVERY_CALL + _settings.OF_RECORDS + _settings.OF_ADVICE
    assert {field for field in fields if field[0] != "_"} == {*_settings.SETTINGS, *others}


def test_the_command_starts_itself_again_and_not_python(command):
    array = command("sweep --shape 1,1x2 --emit slurm --out array")
    assert str(Path(sys.executable).with_name("hiersim")) in array
    command("run --shape nonsense", status=2)


def test_only_a_table_needs_pandas():
    program = (
        "import sys, hiersim; hiersim.run(njobs=2).summary; assert 'pandas' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", program], check=True)
