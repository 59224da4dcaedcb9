"""Policies that are Python classes, in the process and through `--policy`."""

import runpy
import shlex
import sys
import traceback
from pathlib import Path

import hiersim
import pandas as pd
import pytest
from hiersim.policy import SKIP, START, QueuePolicy, Routing

CASE = {"machine": "node:8/core:8", "workload": "mixed", "njobs": 200, "load": 1.5, "shape": "1x2"}
GPU_MACHINE = "node:2/core:4+gpu:2+memory:8@1GB"


@pytest.mark.parametrize(
    ("file", "name", "setting"),
    [
        ("round_robin", "RoundRobin", "routing"),
        ("two_choices", "TwoChoices", "routing"),
        ("easy", "Easy", "queue_policy"),
        ("fair_share", "FairShare", "queue_policy"),
        ("night_shift", "NightShift", "queue_policy"),
    ],
)
def test_an_example_gives_the_same_jobs_in_the_process_as_through_the_pipe(
    repository, file, name, setting
):
    path = repository / "examples" / "policies" / f"{file}.py"
    kind, command = runpy.run_path(path)[name], shlex.join([sys.executable, "-B", str(path)])
    hiersim.run(**CASE, **{setting: kind}, reruns="none").save("ours", report=False)
    piped = hiersim.run(**CASE, **{setting: "mine"}, policy=f"mine={command}", reruns="none")
    piped.save("theirs", report=False)
    assert piped.summary["completed"] > 100
    assert Path("ours/jobs.csv").read_bytes() == Path("theirs/jobs.csv").read_bytes()


def test_a_class_competes_with_the_policy_whose_name_it_has():
    class Easy(QueuePolicy):
        def attempt(self, job, so_far):
            return START if job.id % 2 == 0 or self.free.cores == self.cores else SKIP

    runs = hiersim.sweep(**CASE, queue_policy=["easy", Easy], threads=2).runs
    assert list(runs["queue_policy"]) == ["easy", "Easy"]
    assert runs["mean_wait_s"][0] == hiersim.run(**CASE, queue_policy="easy").summary["mean_wait_s"]
    assert runs["mean_wait_s"][0] != runs["mean_wait_s"][1]


def two_jobs():
    sizes = {"nodes": [1, 2], "cores": [1, 2], "gpus": [1, 2], "memory": ["3GB", "2GB"]}
    return pd.DataFrame({"submit": [0, 5], "runtime": 10, **sizes})


def test_a_queue_policy_sees_sizes_and_what_is_free():
    seen = []

    class Watcher(QueuePolicy):
        def attempt(self, job, so_far):
            seen.append((self.now, job.nodes, job.gpus, job.memory_gb, tuple(self.free)))
            return START

        def ended(self, job, held):
            seen.append((self.now, tuple(self.free)))

    hiersim.run(
        machine=GPU_MACHINE, workload=two_jobs(), cost="ideal", queue_policy=Watcher, reruns="none"
    )
    assert seen == [
        (0, 1, 1, 3, (2, 8, 4, 16)),
        (5, 2, 2, 2, (1, 7, 3, 13)),
        (10, (0, 6, 2, 14)),
        (15, (2, 8, 4, 16)),
    ]


def test_a_routing_sees_what_is_free_and_is_woken():
    seen = []

    class Hourly(Routing):
        is_open = False

        def route(self, job, children):
            if not self.is_open:
                self.wake_at(3600)
                return None
            seen.append((self.now, *children[0][-4:]))
            return 0

        def woken(self):
            self.is_open = True

    settings = {"workload": two_jobs(), "cost": "ideal", "reruns": "none"}
    run = hiersim.run(
        machine="node:4/core:4+gpu:2+memory:8@1GB", shape="1x2", routing=Hourly, **settings
    )
    assert seen == [(3600, 2, 8, 4, 16), (3600, 2, 7, 3, 13)]
    assert list(run.jobs["starting_time"]) == [3600, 3600]


@pytest.mark.parametrize("call", [hiersim.run, hiersim.sweep, hiersim.advise])
def test_an_exception_arrives_with_its_traceback(call):
    class Broken(QueuePolicy):
        def attempt(self, job, so_far):
            return {}["missing"]

    with pytest.raises(KeyError, match="missing") as caught:
        call(machine="tiny", njobs=4, queue_policy=Broken)
    assert traceback.extract_tb(caught.value.__traceback__)[-1].name == "attempt"


@pytest.mark.parametrize(
    ("methods", "phrase"),
    [
        ({"attempt": lambda *_: None}, "`Bad.attempt` failed at instance root: it returned None"),
        ({"priority": lambda *_: float("nan")}, "finite number"),
        ({"reorder": lambda _: {"group": {}}}, "by id, user, class or queue"),
        ({"reorder": lambda self: self.wake_at(self.now)}, "no time after now"),
        ({"ended": lambda self, *_: self.wake_at(1e6)}, "cannot be called from"),
    ],
)
def test_a_wrong_answer_names_its_method(methods, phrase):
    kind = type("Bad", (QueuePolicy,), {"attempt": lambda *_: START, **methods})
    with pytest.raises(hiersim.InputError, match=phrase):
        hiersim.run(machine="tiny", njobs=4, queue_policy=kind)


def test_classes_go_by_level_under_their_names():
    asked = set()

    class Last(Routing):
        def route(self, job, children):
            asked.add(self.instance)
            return len(children) - 1

    run = hiersim.run(
        machine="node:4/core:2", njobs=8, shape="1x2x2", policy=Last, routing="round-robin:Last"
    )
    assert (asked, set(run.jobs["instance"])) == ({"root.0", "root.1"}, {"root.0.1", "root.1.1"})
