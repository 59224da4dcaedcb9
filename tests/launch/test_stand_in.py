"""Runs campaigns on the real dispatcher and leaves, against a stand-in for Flux."""

import random
import shutil
import signal
from collections import Counter
from pathlib import Path

from stand_in import World
from workspace import Workspace, pipeline, rough_campaign

# isort: split
from messages import BadInput

OLD_TRACE = Path(__file__).parents[1] / "data/formats/272bbef/trace.csv"


def plain(count, **columns):
    return [{"job_id": f"t{n}", **columns} for n in range(count)]


class StandIn(Workspace):
    def world(self, plan, *arguments, failing=(), runtime=1.0):
        """A task fails as often as it is listed in `failing`."""
        failures = Counter(failing)

        def behaviour(name):
            failures[name] -= 1
            return runtime, 3 if failures[name] >= 0 else 0

        return World(plan, self.here, behaviour, arguments)

    def ran(self, status, *arguments, **options):
        world = self.world(*arguments, **options)
        self.assertEqual(world.go(), status, world.printed)
        return world

    def test_a_failure_holds_back_its_dependents_until_it_is_run_again(self):
        plan = self.plan_for(pipeline(30))
        world = self.ran(1, plan, failing=["t3", "t5"])
        self.assertEqual(self.states(), {"done": 27, "failed": 2, "skipped": 1})
        self.assertIn("  't4': it comes after 't3', which is not done", world.printed)
        self.assertCountEqual(self.ran(0, plan, "--resume").names(), ["t3", "t4", "t5"])
        self.assertEqual(self.states(), {"done": 30})

    def test_a_failure_holds_back_all_from_the_next_barrier(self):
        tasks = pipeline(30)
        tasks[12]["barrier"] = 1
        self.ran(1, self.plan_for(tasks), failing=["t2"])
        self.assertEqual(self.states(), {"done": 11, "failed": 1, "skipped": 18})

    def test_a_barrier_holds_though_its_own_task_is_done(self):
        plan = self.plan_for(plain(1, barrier=1))
        self.ran(0, plan)
        tasks = [{"job_id": "new"}, *plain(1, barrier=1), {"job_id": "last"}]
        self.write_tasks([{"command": "true", **task} for task in tasks])
        self.assertAlmostEqual(dict(self.ran(0, plan, "--resume").started)["last"], 1, 2)

    def test_each_task_of_a_bundle_has_its_own_attempts_limit_and_row(self):
        tasks = plain(8)
        tasks[3]["limit"] = 0.5
        plan = self.plan_for(tasks, "--bundle=4", "--retries=2")
        world = self.ran(1, plan, failing=["t1", "t5", "t5", "t5"])
        self.assertEqual(
            Counter(world.names()) - Counter(self.trace().keys()), {"t1": 1, "t3": 2, "t5": 2}
        )
        columns = "state", "attempts", "exit_status", "bundle", "command", "host"
        rows = {name: [row[column] for column in columns] for name, row in self.trace().items()}
        self.assertEqual(rows["t0"], ["done", "1", "0", "4", "true", "host0"])
        self.assertEqual(rows["t1"][:4], ["done", "2", "0", "2"])
        self.assertEqual(rows["t5"][:4], ["failed", "3", "3", "1"])
        self.assertEqual(self.states(), {"done": 6, "failed": 2})

    def test_tasks_of_a_dead_leaf_are_lost_or_tried_again(self):
        plan = self.plan_for(plain(90), "--shape=1x2x2", "--routing=pull")
        for retries, states in (0, {"done": 87, "lost": 3}), (1, {"done": 90}):
            world = self.world(plan, "--force", f"--retries={retries}")
            world.after(2.5, lambda world=world: world.kill_leaf("root.1.0")).go()
            self.assertEqual(self.states(), states)
            self.assertEqual(len(world.started), 90 + 3 * retries)
            self.assertIn("Instance root.1.0 died: killed", world.printed)

    def test_a_task_that_no_longer_fits_its_leaf_goes_elsewhere_or_is_rejected(self):
        tasks = plain(40, nodes=2) + [{"job_id": "narrow"}]
        for nodes, shape, wide in (4, "1x2", {"done": 39}), (2, "1", {"done": 2, "rejected": 37}):
            plan = self.plan_for(tasks, f"--machine=node:{nodes}/core:2", f"--shape={shape}")
            world = self.world(plan, "--force")
            world.after(2.5, lambda it=world: next(iter(it.leaves.values())).lose_node(1)).go()
            self.assertEqual(self.trace()["narrow"]["state"], "done")
            self.assertEqual(self.states() - Counter(done=1), {"lost": 1, **wide})

    def test_memory_keeps_tasks_apart(self):
        plan = self.plan_for(plain(12, memory="32GB"), "--machine=node:2/core:6+memory:64@1GB")
        starts = Counter(round(start) for _, start in self.ran(0, plan).started)
        self.assertEqual(starts, {0: 4, 1: 4, 2: 4})

    def test_a_task_that_was_freed_late_keeps_its_place(self):
        tasks = plain(600)
        tasks[1]["after"] = "t0"
        self.assertLess(dict(self.ran(0, self.plan_for(tasks, "--shape=1")).started)["t1"], 2.5)

    def test_no_task_starts_that_cannot_finish(self):
        tasks = plain(200, runtime=4, limit=3600) + [{"job_id": "short", "runtime": 0.5}]
        for bundle in 1, 5:
            world = self.world(self.plan_for(tasks, f"--bundle={bundle}"), "--force", runtime=4)
            world.behaviour = lambda name: (0.5 if name == "short" else 4, 0)
            # The campaign ends at 18 s.
            world.expiration = world.began + 22.5
            self.assertEqual(world.go(), 1)
            self.assertEqual(self.states(), {"done": 49, "skipped": 152})
            self.assertIn("could not finish", self.trace()["t199"]["reason"])
            self.assertEqual(self.trace()["t199"]["runtime"], "4.000000")

    def test_it_stops_before_the_time_limit_unless_that_is_extended(self):
        plan = self.plan_for(plain(24))
        world = self.world(plan, runtime=30)
        world.expiration = world.began + 50
        self.assertEqual(world.go(), 1)
        self.assertIn("stopped, as time ran out", world.printed)
        self.assertEqual(self.states(), {"done": 12, "stopped": 12})
        self.assertEqual({row["runtime"][:4] for row in self.trace().values()}, {"30.0", "1.00"})
        world = self.world(plan, "--force", runtime=30)
        world.expiration = world.began + 50
        self.assertEqual(
            world.after(39.5, lambda: setattr(world, "expiration", world.began + 99)).go(), 0
        )

    def test_a_cancelled_campaign_has_a_row_for_every_task_in_order(self):
        tasks = pipeline(5000)
        world = self.world(self.plan_for(tasks, "--bundle=10"))
        self.assertEqual(world.after(2.5, lambda: world.signals[signal.SIGTERM]()).go(), 1)
        self.assertEqual(self.states(), {"done": 24, "stopped": 12, "skipped": 4964})
        self.assertEqual(list(self.trace()), [task["job_id"] for task in tasks])
        self.assertIn("4964 skipped", world.printed)
        # The rows of whole pages were drafted beforehand, and the last ones were not.
        drafted, last = (self.trace()[name] for name in ("t2001", "t4998"))
        self.assertEqual({**drafted, "job_id": "t4998", "runtime": last["runtime"]}, last)

    def test_three_kills_lose_no_task_and_repeat_none_that_was_recorded(self):
        for seed, bundle in (1, 1), (2, 7):
            tasks, flaky, hopeless = rough_campaign(2000, seed)
            machine = "--machine=node:4/core:3"
            plan = self.plan_for(
                tasks, machine, f"--bundle={bundle}", "--retries=1", "--routing=pull"
            )
            shutil.rmtree(self.here / "tasks-run", ignore_errors=True)
            draw, done, ran = random.Random(seed), set(), set()
            for moment in [*(draw.uniform(0.2, 1) for _ in range(3)), 1000]:
                world = self.world(
                    plan, "--resume", failing=[*flaky, *hopeless, *hopeless], runtime=0.02
                )
                self.assertEqual(
                    world.after(moment, world.kill).go(), 1 if moment == 1000 else None
                )
                self.assertFalse(done & set(world.names()))
                ran |= set(world.names())
                before, done = (
                    done,
                    {name for name, row in self.trace().items() if row["state"] == "done"},
                )
                self.assertLess(before, done)
                # As if it had been killed in the middle of a row.
                with open(self.here / "tasks-run/trace.csv", "a") as file:
                    file.write('t1999,0,0.1,,,1,,,16,,0,,,,"tr' * (moment != 1000))
            self.assertEqual(len(ran), 2000)
            self.assertEqual(done, ran - hopeless)

    def test_a_rehearsal_never_counts(self):
        plan = self.plan_for(plain(5))
        self.assertIn("5 of 5 tasks are rehearsed", self.ran(0, plan, "--rehearse").printed)
        self.assertEqual(self.ran(0, plan, "--rehearse", "--resume").names(), [])
        self.assertEqual(len(self.ran(0, plan, "--resume").names()), 5)
        with self.assertRaisesRegex(BadInput, "is of a real run"):
            self.world(plan, "--rehearse", "--force").go()

    def test_a_second_run_in_one_folder_is_refused(self):
        plan = self.plan_for(plain(5))

        def second():
            with self.assertRaisesRegex(BadInput, "another run is using"):
                self.world(plan, "--resume").go()
            seen.append(True)

        seen = []
        self.assertEqual(self.world(plan, "--resume").after(0.5, second).go(), 0)
        self.assertEqual((seen, self.states()), ([True], {"done": 5}))
        with self.assertRaisesRegex(BadInput, "add --resume"):
            self.world(plan).go()

    def test_status_and_progress_tell_counts_failures_and_the_time_left(self):
        world = self.world(self.plan_for(plain(240)), failing=["t7"])
        world.expiration, seen = world.began + 3600, []
        world.after(10.5, lambda: seen.append(self.run_script(0, "--status"))).go()
        for text in seen[0], world.printed:
            self.assertRegex(
                text, r"1[01]\d of 240 tasks are done, 1 failed, 12 running, 1\d\d waiting"
            )
            self.assertRegex(text, r"the rest need 0:00:1\d. The allocation has 0:59:\d\d left")
            self.assertIn("'t7': exit status 3", text)
        self.assertIn(
            "has ended.\n239 of 240 tasks are done, 1 failed.", self.run_script(0, "--status")
        )

    def test_an_edited_list_goes_on_by_its_commands(self):
        plan, path = self.plan_for(plain(1)), self.here / "tasks.csv"
        path.write_text("./a\n./b\n./a\n./c\n./gone\n")
        self.ran(1, plan, failing=["3", "4"])
        path.write_text("./new\n./a\n./c\n./b\n./a\n")
        self.assertCountEqual(self.ran(0, plan, "--resume").names(), ["1", "3", "5"])
        commands = {name: row["command"] for name, row in self.trace().items()}
        listed = dict(zip("12345", path.read_text().split()))
        self.assertEqual(commands, {"was-5": "./gone", **listed})

    def test_a_trace_of_the_last_release_is_resumed(self):
        (self.here / "tasks-run").mkdir()
        shutil.copy(OLD_TRACE, self.here / "tasks-run")
        old = {name: row for name, row in self.trace().items() if row["state"] == "done"}
        world = self.ran(0, self.plan_for(plain(len(old) + 5)), "--resume")
        self.assertEqual(set(world.names()), self.trace().keys() - old.keys())
        for name, row in old.items():
            row["leaf"] = f"root{row['leaf'][1:]}"
            self.assertEqual(self.trace()[name], {**self.trace()[name], **row, "command": "true"})

    def test_a_trace_replays_with_no_warning_and_with_the_estimates_of_what_was_not_done(self):
        world = self.world(self.plan_for(plain(13, runtime=7)), runtime=2)
        world.after(3, lambda: world.signals[signal.SIGTERM]()).go()
        replay = (
            "run",
            "--workload=tasks-run/trace.csv",
            "--no-report",
            "--cost=ideal",
            "--out=replay",
        )
        self.hiersim(*replay)
        self.assertNotIn("ignored", self.complaints)
        times = Counter(
            float(row["execution_time"]) for row in self.rows("replay/jobs.csv").values()
        )
        self.assertEqual(times, {2: 12, 7: 1})

    def test_a_name_like_a_formula_stays_text_and_reads_back(self):
        names = ["=1+1", "'@a", "-O3", "-5", "it's"]
        guarded = ["'=1+1", "''@a", "'-O3", "-5", "it's"]
        tasks = [
            {"job_id": name, "class": name, "command": '=a "b",\nc'}
            for name in ["=1+1", *guarded[1:]]
        ]
        tasks[1]["after"] = "=1+1"
        plan = self.plan_for(tasks)
        self.assertCountEqual(self.ran(0, plan).names(), names)
        # Resuming writes the rows again, and must not guard them twice.
        self.assertEqual(self.ran(0, plan, "--resume").names(), [])
        written = self.trace()
        self.assertEqual(
            [(name, row["class"]) for name, row in written.items()], [*zip(guarded, guarded)]
        )
        self.assertEqual(
            (written["''@a"]["after"], written["-5"]["command"]), ("'=1+1", '\'=a "b",\nc')
        )
        self.hiersim("run", "--workload=tasks-run/trace.csv", "--no-report", "--out=replay")
        self.assertCountEqual(self.rows("replay/jobs.csv"), guarded)

    def test_a_task_that_no_leaf_can_hold_is_rejected(self):
        tasks = pipeline(6)
        tasks[0]["cores"] = 4
        world = self.ran(1, self.plan_for(tasks, "--shape=1x4"))
        self.assertEqual(self.states(), {"done": 4, "rejected": 1, "skipped": 1})
        self.assertIn("no leaf both accepts it and can hold it", world.printed)
