"""What the tests on real Flux and on real Slurm share. Each node seems to have 6 cores."""

import csv
import itertools
import json
import os
import random
import signal
import subprocess
import time
from collections import Counter

from workspace import Workspace, rough_campaign

# Such a topology is not this computer's, so Flux binds nothing to its cores.
SIX_CORES = {"HWLOC_SYNTHETIC": "core:6 pu:1", "HWLOC_THISSYSTEM": "0"}
LOOPBACK = {"FLUX_IPADDR_INTERFACE": "lo", "FLUX_SSH": "/bin/false"}
NOTE = 'echo "$HIERSIM_TASK" >>ran'


class Cases(Workspace):
    """A subclass says how to start the script in a batch job, and how to cancel and extend that."""

    # The shortest time limit that its scheduler takes, and that leaves time to start.
    short_limit_s = 40

    def start(self, *arguments, nodes=2, limit_s=300):
        """Returns a process whose exit status is the script's, and whose output is in batch.out."""
        raise NotImplementedError

    def spawn(self, command, **environment):
        with open(self.here / "outer.out", "a") as output:
            process = subprocess.Popen(
                command,
                cwd=self.here,
                env={**os.environ, **SIX_CORES, **LOOPBACK, **environment},
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
            )
        self.addCleanup(process.wait)
        self.addCleanup(process.terminate)
        return process

    def finish(self, process, *statuses):
        status = process.wait(900)
        printed = "".join(log.read_text() for log in sorted(self.here.glob("*.out")))
        self.assertIn(status, statuses or [status], printed)
        self.assertNotIn("Traceback", printed)
        return printed

    def run_tasks(self, status, *arguments, **options):
        return self.finish(self.start(*arguments, **options), status)

    def run_out_of_time(self, *arguments):
        """On a busy host, Flux may still be shutting down at the limit, and give its own status."""
        printed = self.finish(self.start(*arguments, limit_s=self.short_limit_s))
        self.assertRegex(printed, r"rc2.0: .*(script|root.py).* Exited \(rc=1\)")
        return printed

    def wait_for(self, condition, patience=300):
        deadline = time.time() + patience
        while not condition():
            self.assertLess(time.time(), deadline, "gave up waiting")
            time.sleep(0.05)

    def ran(self):
        path = self.here / "ran"
        return sorted(path.read_text().splitlines()) if path.exists() else []

    def noted(self, count, **columns):
        return [{"job_id": f"t{n}", "command": NOTE, **columns} for n in range(count)]

    def log(self, task):
        return self.run_script(0, f"--log={task}")

    def test_a_list_of_commands_runs_with_no_options(self):
        (self.here / "tasks.txt").write_text(f"# all\n{NOTE}; echo $HIERSIM_TASK, said\n" * 60)
        self.script("--machine=node:2/core:6", "--workload=tasks.txt", "--runtime=50ms")
        self.assertIn("60 of 60 tasks are done", self.run_tasks(0))
        self.assertEqual(self.ran(), sorted(str(n + 1) for n in range(60)))
        self.assertEqual(self.log(17), "17, said\n")
        files = {"trace.csv", "status.json", ".lock", f"tasks-{os.uname().nodename}.log"}
        self.assertEqual(set(os.listdir(self.here / "tasks-run")), files)

    def test_tasks_of_every_kind(self):
        names = ["$(touch${IFS}injected)", "`touch injected`", "{{id}}", "../é'\"", "-N2"]
        tasks = [{"job_id": name, "command": NOTE} for name in names]
        tasks += [
            {"job_id": "braces", "command": "echo '{{id}}'"},
            {"job_id": "long-limit", "limit": "12h", "command": NOTE},
            {"job_id": "input", "command": "cat; echo ok"},
            {"job_id": "one-node", "nodes": 1, "command": "flux run -n6 echo a"},
            {"job_id": "both-nodes", "nodes": 2, "command": "flux run -N2 echo b"},
            {"job_id": "all-cores", "cores": 12, "command": "flux run -n12 echo c"},
            {"job_id": "six", "cores": 6, "command": "flux run -n6 echo d"},
            {
                "job_id": "six-more",
                "cores": 6,
                "command": "flux job attach $(flux submit -n6 echo e)",
            },
            {"job_id": "slow", "limit": 0.5, "command": "test -e mended || sleep 100"},
            {"job_id": "flaky", "command": "echo try; ! mkdir tried 2>/dev/null"},
            {"job_id": "next", "after": "slow", "command": NOTE},
        ]
        self.plan_for(tasks, "--shape=1", "--queue-policy=easy", "--bundle=2", "--retries=1")
        self.assertIn("'slow': it reached its limit", self.run_tasks(1))
        self.assertEqual(self.states(), {"done": 14, "failed": 1, "skipped": 1})
        said = {
            "braces": "{{id}}\n",
            "input": "ok\n",
            "one-node": "a\n" * 6,
            "both-nodes": "b\n" * 2,
        }
        said.update(
            {"all-cores": "c\n" * 12, "six": "d\n" * 6, "six-more": "e\n" * 6, "flaky": "try\n" * 2}
        )
        self.assertEqual({name: self.log(name) for name in said}, said)
        (self.here / "mended").touch()
        self.assertIn("16 of 16 tasks are done", self.run_tasks(0, "--resume"))
        self.assertEqual(self.ran(), sorted([*names, "long-limit", "next"]))
        self.assertFalse((self.here / "injected").exists())

    def test_memory_keeps_tasks_apart(self):
        tasks = self.noted(12, memory="32GB", command="sleep 1")
        self.plan_for(tasks, "--machine=node:2/core:6+memory:64@1GB")
        self.run_tasks(0)
        spans = [(float(row["t_start"]), float(row["t_finish"])) for row in self.trace().values()]
        self.assertEqual(max(sum(a <= start < b for a, b in spans) for start, _ in spans), 4)

    def test_a_rehearsal_never_counts_and_a_second_run_is_refused(self):
        self.plan_for(
            self.noted(3, runtime=0.1, command=f"{NOTE}; until test -e go; do sleep 0.1; done")
        )
        self.run_tasks(0, "--rehearse", "--out=tasks-run")
        first = self.start("--resume")
        self.wait_for(lambda: len(self.ran()) == 3)
        self.assertIn("another run is using", self.run_tasks(2, "--resume"))
        # The counts are written every 2 s.
        self.wait_for(lambda: "3 running" in self.run_script(0, "--status"))
        status = self.run_script(0, "--status")
        self.assertRegex(
            status, r"has been running for .*\n0 of 3 tasks are done, 3 running\.\n.* has 0:04:"
        )
        (self.here / "go").touch()
        self.finish(first, 0)
        self.assertEqual(self.ran(), ["t0", "t1", "t2"])

    def test_tasks_of_a_dead_leaf_are_tried_again(self):
        tasks = self.noted(40)
        tasks[5]["command"] = (
            f"if mkdir struck; then kill -9 $(flux getattr broker.pid); sleep 5; else {NOTE}; fi"
        )
        self.plan_for(tasks, "--shape=1x2x2", "--routing=pull", "--retries=1")
        self.assertRegex(self.run_tasks(0), r"Instance root\.\d\.\d died")
        self.assertEqual((self.states(), self.trace()["t5"]["attempts"]), ({"done": 40}, "2"))

    def test_a_leaf_loses_a_node(self):
        tasks = self.noted(6, nodes=2) + [{"job_id": "narrow", "command": NOTE}]
        # It holds both nodes of its leaf, and kills the leaf's broker on the second.
        strike = "kill -9 $(flux --parent exec -r1 flux getattr broker.pid); sleep 5; false"
        tasks[0]["command"] = f"if mkdir struck; then {strike}; else {NOTE}; fi"
        self.plan_for(tasks, "--machine=node:4/core:6", "--retries=1")
        self.run_tasks(0, nodes=4, limit_s=180)
        leaves = [row["leaf"] for row in self.trace().values()]
        self.assertEqual(leaves, ["root.1"] * 6 + ["root.0"])

    def test_time_runs_out(self):
        tasks = self.noted(3) + [{"job_id": "too-long", "runtime": "1h", "command": NOTE}]
        tasks[0]["command"] = "sleep 600"
        tasks[1]["after"] = "t0"
        self.plan_for(tasks)
        printed = self.run_out_of_time()
        self.assertIn("stopped, as time ran out", printed)
        self.assertRegex(
            printed, r"\[0:00:1\d\] 1 of 4 tasks are done, 1 skipped, 1 running, 1 waiting"
        )
        self.assertEqual(
            (self.states(), self.ran()), ({"done": 1, "stopped": 1, "skipped": 2}, ["t2"])
        )

    def test_it_goes_on_when_the_time_limit_is_extended(self):
        tasks = self.noted(2, limit="1h")
        tasks[0]["command"] = f"{NOTE}; sleep {self.short_limit_s + 5}"
        tasks[1]["after"] = "t0"
        self.plan_for(tasks, "--shape=1x2x2")
        process = self.start(limit_s=self.short_limit_s)
        self.wait_for(self.ran)
        self.extend()
        self.finish(process, 0)

    def test_half_a_million_tasks_are_cancelled(self):
        self.plan_for(self.noted(1), "--bundle=20")
        (self.here / "tasks.txt").write_text(f"{NOTE}; sleep 0.5\n" * 500_000)
        process = self.start("--tasks=tasks.txt")
        self.wait_for(lambda: len(self.ran()) > 40)
        self.cancel()
        self.assertRegex(
            self.finish(process), r"\d+ of 500000 tasks are done(.|\n)*\n49\d{4} skipped"
        )
        self.assert_whole_trace()

    def test_half_a_million_tasks_run_out_of_time(self):
        self.plan_for(self.noted(1), "--bundle=20")
        (self.here / "tasks.txt").write_text("sleep 0.5\n" * 500_000)
        printed = self.run_out_of_time("--tasks=tasks.txt")
        self.assertRegex(printed, r"\d+ of 500000 tasks are done(.|\n)*\n49\d{4} skipped")
        self.assert_whole_trace()

    def assert_whole_trace(self):
        with open(self.here / "tasks-run/trace.csv", newline="") as file:
            states = Counter(row[-1] for row in csv.reader(file))
        self.assertEqual(sum(states.values()), 1 + 500_000, states)
        self.assertEqual(states.keys() - {"stopped"}, {"state", "done", "skipped"})

    def test_three_kills_lose_no_task_and_repeat_none_that_was_recorded(self):
        tasks, flaky, hopeless = rough_campaign(2000, seed=3)
        for task in tasks:
            name = task["job_id"]
            ending = (
                "false"
                if name in hopeless
                else f"! mkdir {name} 2>/dev/null"
                if name in flaky
                else "true"
            )
            task["command"] = f"{NOTE}; {'flux run -N2 ' * ('nodes' in task)}sleep 0.02; {ending}"
        self.plan_for(
            tasks, "--machine=node:4/core:6", "--routing=pull", "--bundle=20", "--retries=1"
        )
        draw, recorded = random.Random(3), []
        for starts in *(draw.randrange(100, 500) for _ in range(3)), None:
            before, process = len(self.ran()), self.start("--resume", nodes=4)
            if starts:
                self.wait_for(lambda least=before + starts: len(self.ran()) >= least)
                os.kill(self.dispatcher_pid(), signal.SIGKILL)
            self.finish(process, *([] if starts else [1]))
            counts = Counter(self.ran())
            recorded.append(
                {name: counts[name] for name, row in self.trace().items() if row["state"] == "done"}
            )
        for earlier, later in itertools.pairwise(recorded):
            self.assertLess(earlier.items(), later.items())
        self.assertEqual(recorded[-1].keys(), {task["job_id"] for task in tasks} - hopeless)
        self.assertEqual((len(counts), self.states()), (2000, {"done": 1997, "failed": 3}))
        print(
            f"\ndone after each run: {[len(done) for done in recorded]}; attempts: {len(self.ran())}"
        )

    def dispatcher_pid(self):
        return json.loads((self.here / "tasks-run/status.json").read_text())["pid"]

    def test_the_output_of_failed_jobs_of_a_command_is_kept(self):
        self.plan_for(self.noted(1))
        self.run_tasks(1, "sh", "-c", "flux submit sh -c 'echo sorry $HIERSIM_LEAF >&2; exit 3'")
        for leaf in range(2):
            self.assertIn(
                f"status 3\nsorry {leaf}", (self.here / f"level1-1n-{leaf}.out").read_text()
            )

    def test_too_few_cores_are_refused_before_any_task(self):
        self.plan_for(self.noted(1), "--machine=node:2/core:8")
        self.assertIn("is for 2 nodes of 8 cores, and Flux finds 2 nodes of 6", self.run_tasks(2))
        self.assertFalse((self.here / "tasks-run/trace.csv").exists())
