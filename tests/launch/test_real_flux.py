"""Runs launch scripts in a test instance of Flux, whose two brokers each seem to have 6 cores."""

import os
import shutil
import subprocess
import unittest
from collections import Counter

from workspace import LABELLED, Workspace, pipeline

MACHINE = "--machine=node:2/core:6"
# Such a topology is not this computer's, so Flux binds nothing to its cores.
SIX_CORES = {"HWLOC_SYNTHETIC": "core:6 pu:1", "HWLOC_THISSYSTEM": "0"}
# Nested instances inherit it.
LOOPBACK = "-Stbon.interface-hint=lo"
BATCH = """
flux module list | grep -q fluxion || { echo Fluxion is not installed; exit 99; }
flux job status "$(flux batch --output=batch.out --time-limit=4m "$@")"
"""
NOTE = 'echo "$HIERSIM_TASK" >>ran'


@unittest.skipUnless(shutil.which("flux"), "did not run: `flux` is not on the path")
class RealFlux(Workspace):
    def batch(self, status, *arguments, start=()):
        done = subprocess.run(
            [
                "flux",
                "start",
                "--test-size=2",
                LOOPBACK,
                *start,
                "sh",
                "-c",
                BATCH,
                "sh",
                *arguments,
            ],
            cwd=self.here,
            env={**os.environ, **SIX_CORES, "FLUX_SSH": "/bin/false"},
            text=True,
            timeout=600,
            check=False,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )
        logs = sorted([*self.here.glob("*.out"), *self.here.glob("*/*.log")])
        printed = done.stdout + "".join(log.read_text() for log in logs)
        self.assertEqual(done.returncode, status, printed)
        return (self.here / "batch.out").read_text()

    def run_tasks(self, status, *options, batch=(), start=()):
        return self.batch(status, *batch, "tree.sh", "--tasks=tasks.csv", *options, start=start)

    def prepare(self, tasks, shape, routing, *settings):
        self.write_tasks(tasks)
        settings = settings or [MACHINE]
        self.script(*settings, "--workload=tasks.csv", f"--shape={shape}", f"--routing={routing}")

    def ran(self):
        return sorted((self.here / "ran").read_text().splitlines())

    def states(self):
        return Counter(row["state"] for row in self.rows("tasks-run/trace.csv").values())

    def run_300(self, shape, routing, leaves):
        tasks = [
            {**task, "command": f"{NOTE}; sleep {task['runtime']}"} for task in pipeline(300, 1)
        ]
        self.prepare(tasks, shape, routing, MACHINE, f"--host-cores={os.cpu_count()}")
        print(f"\n{shape}, {routing}: {self.run_tasks(0)}")
        self.assertEqual(self.ran(), sorted(task["job_id"] for task in tasks))
        trace = self.rows("tasks-run/trace.csv")
        self.assertEqual(len({row["leaf"] for row in trace.values()}), leaves)
        for row in (row for row in trace.values() if row["after"]):
            self.assertGreater(float(row["t_start"]), float(trace[row["after"]]["t_finish"]))
        return trace

    def run_labelled(self, routing):
        (self.here / "labelled.yaml").write_text(LABELLED)
        for row in self.run_300("labelled.yaml", routing, 4).values():
            self.assertEqual(row["class"] == "sim", row["leaf"] in ("0.0", "0.1"))

    def test_1x5_round_robin(self):
        self.run_300("1x5", "round-robin", 5)
        self.assertIn(
            "300", self.hiersim("run", MACHINE, "--workload=tasks-run/trace.csv", "--no-report")
        )
        self.assertIn(
            "leaf 0.0", self.hiersim("calibrate", "tasks-run/trace.csv", "--out=site.toml")
        )

    def test_1x5_pull(self):
        self.run_300("1x5", "pull", 5)

    def test_1x2x2_round_robin(self):
        self.run_300("1x2x2", "round-robin", 4)

    def test_1x2x2_pull(self):
        self.run_300("1x2x2", "pull", 4)

    def test_labelled_round_robin(self):
        self.run_labelled("round-robin")

    def test_labelled_pull(self):
        self.run_labelled("pull")

    def test_a_command_runs_in_each_leaf_under_the_simulated_policies(self):
        policy = "policy=low node_centric=true"
        settings = ["--queue-policy=hybrid", "--queue-depth=7", "--reservation-depth=3"]
        self.prepare(pipeline(3), "1x5", "pull", MACHINE, *settings, f"--match-policy={policy}")
        self.batch(
            0,
            "tree.sh",
            "sh",
            "-c",
            "echo $HIERSIM_LEAF/$HIERSIM_LEAVES $(flux resource list -no {ncores} -s free)"
            " $(flux config get sched-fluxion-resource.match-policy) >>ran;"
            " flux module stats sched-fluxion-qmanager >stats-$HIERSIM_LEAF; flux run true",
        )
        cores = [2, 2, 2, 3, 3]
        self.assertEqual(self.ran(), [f"{leaf}/5 {cores[leaf]} {policy}" for leaf in range(5)])
        self.assertIn('"queue_depth": 7', (self.here / "stats-0").read_text())

    def test_names_and_commands_stay_data_and_a_failed_task_can_be_run_again(self):
        names = ["$(touch${IFS}injected)", "`touch injected`", "{{id}}", "../é'\"", "-N2"]
        tasks = [{"job_id": name, "command": NOTE} for name in names]
        tasks += [
            {"job_id": "braces", "command": "echo '{{id}}' >>ran"},
            {"job_id": "both-nodes", "nodes": 2, "command": f"flux run -N2 true && {NOTE}"},
            {"job_id": "flaky", "command": f"test -e mended && {NOTE}"},
            {"job_id": "next", "after": "flaky", "command": NOTE},
        ]
        tasks = [{"submit": 0, "runtime": 1, "cores": 1, **task} for task in tasks]
        self.prepare(tasks, "1", "pull", MACHINE, "--match-policy=policy=low node_centric=true")
        self.assertIn("'flaky': exit status 1", self.run_tasks(1))
        self.assertIn("add --resume", self.run_tasks(2))
        (self.here / "mended").touch()
        self.assertIn("9 of 9 tasks are done", self.run_tasks(0, "--resume"))
        self.assertEqual(self.ran(), sorted([*names, "{{id}}", "both-nodes", "flaky", "next"]))
        self.assertFalse((self.here / "injected").exists())

    def test_a_leaf_dies(self):
        tasks = [{**task, "after": "", "command": NOTE} for task in pipeline(40)]
        tasks[5]["command"] = (
            f"if mkdir struck; then kill -9 $(flux getattr broker.pid); else {NOTE}; fi"
        )
        self.prepare(tasks, "1x2x2", "pull")
        self.assertRegex(self.run_tasks(1), r"Instance 0\.\d\.\d died")
        self.assertLessEqual(self.states()["lost"], 3)
        self.run_tasks(0, "--resume")
        self.assertEqual(len(set(self.ran())), 40)

    def test_time_runs_out(self):
        tasks = [{**task, "command": NOTE} for task in pipeline(12)]
        tasks[0]["command"] = f"test -e mended || sleep 600; {NOTE}"
        self.prepare(tasks, "1x2", "round-robin")
        self.assertIn("time ran out", self.run_tasks(1, batch=["--time-limit=40s"]))
        self.assertEqual(self.states(), {"done": 10, "stopped": 1, "skipped": 1})
        (self.here / "mended").touch()
        self.run_tasks(0, "--resume")
        self.assertEqual(self.ran(), sorted(task["job_id"] for task in tasks))

    def test_unlike_nodes_with_gpus(self):
        # The simulated machine lists the nodes the other way round.
        machine = self.write_machine([(6, 2), (2, 0)])
        parts = [["-r0", "-c0-1"], ["-r1", "-c0-5", "-g0-1"]]
        encoded = b"".join(
            subprocess.check_output(["flux", "R", "encode", "-H", os.uname().nodename, *part])
            for part in parts
        )
        (self.here / "R").write_bytes(
            subprocess.check_output(["flux", "R", "append"], input=encoded)
        )
        (self.here / "flux.toml").write_text(
            f'[resource]\npath = "{self.here}/R"\nnoverify = true\n'
        )
        command = 'echo "$HIERSIM_TASK ${CUDA_VISIBLE_DEVICES#-1}" >>ran'
        tasks = [
            {**task, "gpus": int(task["class"] == "sim"), "command": command}
            for task in pipeline(24)
        ]
        self.prepare(tasks, "1x4", "pull", f"--machine={machine}")
        self.run_tasks(0, start=["--config-path=flux.toml"])
        with_gpu = [line.split()[0] for line in self.ran() if len(line.split()) == 2]
        self.assertEqual(with_gpu, sorted(task["job_id"] for task in tasks if task["gpus"]))

    def test_a_class_has_the_gpus_of_nodes_whose_other_cores_run_the_rest(self):
        (self.here / "R").write_bytes(
            subprocess.check_output(
                ["flux", "R", "encode", "-r0-1", "-c0-5", "-g0-1"]
                + ["-H", ",".join([os.uname().nodename] * 2)]
            )
        )
        (self.here / "flux.toml").write_text(
            f'[resource]\npath = "{self.here}/R"\nnoverify = true\n'
        )
        tasks = [
            {**task, "gpus": int(task["class"] == "sim"), "command": NOTE} for task in pipeline(36)
        ]
        settings = ["--machine=node:2/core:6+gpu:2", "--order=other"]
        self.prepare(tasks, "sim=2n2c2g+1x3", "pull", *settings)
        self.run_tasks(0, start=["--config-path=flux.toml"])
        self.assertEqual(self.ran(), sorted(task["job_id"] for task in tasks))
        rows = self.rows("tasks-run/trace.csv").values()
        self.assertEqual({row["leaf"] for row in rows if row["class"] == "sim"}, {"0.0"})
        self.assertEqual({row["leaf"] for row in rows}, {"0.0", "0.1", "0.2", "0.3"})
