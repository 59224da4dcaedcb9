"""Runs launch scripts in a test instance of Flux."""

import os
import shutil
import signal
import subprocess
import unittest

import real
from real import NOTE
from workspace import LABELLED, MACHINE, pipeline

BATCH = """
job=$(flux batch --output=batch.out -o output.mode=append "$@") || exit
echo "$FLUX_URI $job" >job.new && mv job.new job
flux job status "$job"
"""
POLICY = 'flux module stats sched-fluxion-qmanager | grep -o \'"policy": "[a-z]*"\''


@unittest.skipUnless(shutil.which("flux"), "did not run: `flux` is not on the path")
class RealFlux(real.Cases):
    def start_flux(self, *command, nodes=2, **environment):
        # Nested instances inherit the hint.
        options = [f"--test-size={nodes}", "-Stbon.interface-hint=lo"]
        if (self.here / "flux.toml").exists():
            options.append("--config-path=flux.toml")
        return self.spawn(["flux", "start", *options, *command], **environment)

    def start(self, *arguments, nodes=2, limit_s=300):
        batch = "sh", "-c", BATCH, "sh", f"--time-limit={limit_s}s", "tree.sh"
        return self.start_flux(*batch, *arguments, nodes=nodes)

    def control(self, command, *arguments):
        uri, job = (self.here / "job").read_text().split()
        subprocess.check_call(
            ["flux", command, job, *arguments], env={**os.environ, "FLUX_URI": uri}
        )

    def cancel(self):
        self.control("cancel")

    def extend(self):
        self.control("update", "duration=+5m")

    def fake_nodes(self, *parts):
        """Each is the options of `flux R encode` for one node."""
        encode = ["flux", "R", "encode", "-H", os.uname().nodename]
        encoded = [
            subprocess.check_output([*encode, f"-r{rank}", *part])
            for rank, part in enumerate(parts)
        ]
        (self.here / "R").write_bytes(
            subprocess.check_output(["flux", "R", "append"], input=b"".join(encoded))
        )
        (self.here / "flux.toml").write_text(
            f'[resource]\npath = "{self.here}/R"\nnoverify = true\n'
        )

    def test_lone_tasks_keep_to_their_labels_and_order_and_the_trace_calibrates(self):
        (self.here / "labelled.yaml").write_text(LABELLED)
        tasks = [
            {**task, "command": f"{NOTE}; sleep {task['runtime']}"} for task in pipeline(90, 1)
        ]
        self.plan_for(tasks, "--shape=labelled.yaml", "--routing=pull")
        self.run_tasks(0)
        self.assertEqual(self.ran(), sorted(task["job_id"] for task in tasks))
        trace = self.trace()
        for row in trace.values():
            self.assertEqual(row["class"] == "sim", row["leaf"] in ("root.0", "root.1"))
            if row["after"]:
                self.assertGreater(float(row["t_start"]), float(trace[row["after"]]["t_finish"]))
        self.assertIn(
            "90", self.hiersim("run", MACHINE, "--workload=tasks-run/trace.csv", "--no-report")
        )
        self.assertIn(
            "leaf root.0", self.hiersim("calibrate", "tasks-run/trace.csv", "--out=site.toml")
        )

    def test_flux_forgets_finished_jobs(self):
        count = "flux jobs --no-header --count=0 --filter=inactive | wc -l"
        self.plan_for(
            [*self.noted(200), {"job_id": "last", "barrier": 1, "command": count}], "--shape=1"
        )
        self.run_tasks(0)
        self.assertLessEqual(int(self.log("last")), 100)

    def test_in_another_instance_it_has_the_advised_policies(self):
        tasks = [{"job_id": "a", "command": f"{POLICY}; exit 1"}]
        self.plan_for(tasks, "--shape=1", "--queue-policy=easy")
        printed = self.finish(self.start_flux("bash", "tree.sh", "--out={{id}} '", nodes=3), 1)
        self.assertIn("0 of 1 tasks are done", printed)
        self.assertEqual(self.run_script(0, "--out={{id}} '", "--log=a"), '"policy": "easy"\n')

    def test_it_runs_inside_an_allocation_and_stops_when_interrupted(self):
        self.plan_for(self.noted(2, command=f"{NOTE}; sleep 600"))
        inside = "flux", "alloc", "-N2", "sh", "-c", "echo $$ >pid; exec ./tree.sh"
        process = self.start_flux(*inside)
        self.wait_for(lambda: len(self.ran()) == 2)
        os.kill(int((self.here / "pid").read_text()), signal.SIGINT)
        self.assertIn("2 stopped", self.finish(process))
        self.assertEqual(self.states(), {"stopped": 2})

    def test_it_refuses_a_flux_without_fluxion(self):
        self.plan_for(self.noted(1))
        without = {
            "FLUX_MODPROBE_DISABLE": "sched-fluxion-resource,sched-fluxion-qmanager,sched-fluxion-feasibility"
        }
        self.assertIn("no Fluxion", self.finish(self.start_flux("bash", "tree.sh", **without), 2))

    def test_a_flat_tree_rejects_what_no_longer_fits_and_outlives_its_scheduler(self):
        strike = "flux module remove sched-fluxion-qmanager; flux resource drain 1; sleep 3"
        tasks = [
            {"job_id": "drain", "command": strike},
            *self.noted(2, nodes=2),
        ]
        self.plan_for([*tasks, {"job_id": "narrow", "command": NOTE}], "--shape=1")
        self.assertIn("no leaf that is left", self.run_tasks(1))
        self.assertEqual(self.states(), {"done": 2, "rejected": 2})

    def test_a_command_runs_in_each_leaf_under_the_simulated_policies(self):
        policy = "policy=low node_centric=true"
        settings = ["--queue-policy=hybrid", "--queue-depth=7", "--reservation-depth=3"]
        self.plan_for(pipeline(3), "--shape=1x5", *settings, f"--match-policy={policy}")
        self.run_tasks(
            0,
            "sh",
            "-c",
            "echo $HIERSIM_LEAF/$HIERSIM_LEAVES $(flux resource list -no {ncores} -s free)"
            " $(flux config get sched-fluxion-resource.match-policy) >>ran;"
            " flux module stats sched-fluxion-qmanager >stats-$HIERSIM_LEAF; flux run true",
        )
        cores = [2, 2, 2, 3, 3]
        self.assertEqual(self.ran(), [f"{leaf}/5 {cores[leaf]} {policy}" for leaf in range(5)])
        self.assertIn('"queue_depth": 7', (self.here / "stats-0").read_text())

    def test_partitions_and_gpus_on_unlike_nodes(self):
        # The simulated machine lists the nodes the other way round.
        site = "NodeName=big CPUs=6 Gres=gpu:2\nNodeName=small CPUs=2\n"
        site += "PartitionName=all Nodes=ALL Default=YES\nPartitionName=debug Nodes=small\n"
        (self.here / "slurm.conf").write_text(site)
        self.fake_nodes(["-c0-1"], ["-c0-5", "-g0-1"])
        seen = "echo $(flux getattr rank) $CUDA_VISIBLE_DEVICES $ROCR_VISIBLE_DEVICES $HIP_VISIBLE_DEVICES"
        sizes = {"debug": {"partition": "debug"}, "gpu": {"gpus": 1}, "gpu-too": {"gpus": 1}}
        sizes.update(wide={"cores": 8, "gpus": 1}, nowhere={"partition": "other"})
        tasks = [
            {"job_id": name, "command": f"{seen}; sleep 1", **size} for name, size in sizes.items()
        ]
        plan = self.plan_for(tasks, "--machine=slurm.conf", "--shape=1")
        self.run_tasks(1)
        self.assertEqual(
            (self.states(), plan["predicted"]["tasks_run"]), ({"done": 3, "rejected": 2}, 3)
        )
        self.assertEqual(self.log("debug"), "0 -1\n")
        self.assertEqual({self.log("gpu"), self.log("gpu-too")}, {"1 0 0 0\n", "1 1 1 0\n"})

    def test_a_class_has_the_gpus_of_nodes_whose_other_cores_run_the_rest(self):
        self.fake_nodes(*[["-c0-5", "-g0-1"]] * 2)
        tasks = [
            {**task, "gpus": int(task["class"] == "sim"), "command": NOTE} for task in pipeline(36)
        ]
        settings = "--machine=node:2/core:6+gpu:2", "--order=other", "--routing=pull"
        self.plan_for(tasks, "--shape=sim=2n2c2g+1x3", *settings)
        self.run_tasks(0)
        self.assertEqual(self.ran(), sorted(task["job_id"] for task in tasks))
        rows = self.trace().values()
        self.assertEqual({row["leaf"] for row in rows if row["class"] == "sim"}, {"root.0"})
        self.assertEqual({row["leaf"] for row in rows}, {f"root.{n}" for n in range(4)})
