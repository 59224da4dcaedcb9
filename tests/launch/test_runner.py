"""Runs real commands under the runner, with a list of tasks in place of its leaf."""

import json
import os
import subprocess
import sys

from workspace import Workspace

# isort: split
import runner

DRIVER = """
import json, os, sys
import runner
runner.KILL_DELAY_S = 0.2
tasks = json.loads(sys.argv[1])

def call(request):
    print(json.dumps(request["outcome"]), flush=True)
    return tasks.pop(0) if tasks else None

sys.exit(runner.serve(runner.Runner("tasks-run", dict(os.environb)), 0, call))
"""


class Runner(Workspace):
    def outcomes(self, tasks, status=0):
        (self.here / "tasks-run").mkdir(exist_ok=True)
        environment = {**os.environ, "PYTHONPATH": os.path.dirname(runner.__file__), "LC_ALL": "C"}
        command = [sys.executable, "-c", DRIVER, json.dumps(tasks)]
        # Its standard input stays open, as a job's does.
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        with subprocess.Popen(command, cwd=self.here, env=environment, **pipes) as process:
            self.assertEqual(process.wait(20), status)
            return [json.loads(line) for line in process.stdout][1:]

    def test_each_task_has_its_own_outcome_and_limit(self):
        tasks = [
            ["input", "cat; echo ok", 0],
            ["status", "exit 3", 0],
            ["signal", "kill -9 0", 0],
            ["slow", "exec sleep 60 >/dev/null 2>&1", 0.1],
            ["deaf", "trap '' ALRM; sleep 60 & sleep 60", 0.1],
            ["pipe", "{ yes; echo $? >status; } | head -1; exit $(cat status)", 0],
            ["behind", "(sleep 0.1; touch late) &", 0],
            ["after", "test -e late", 0],
        ]
        limit = "it reached its limit of 0.1 s"
        failures = [
            "",
            "exit status 3",
            "killed by signal 9",
            limit,
            limit,
            "exit status 141",
            "",
            "",
        ]
        self.assertEqual([outcome["failure"] for outcome in self.outcomes(tasks)], failures)

    def test_a_task_that_is_interrupted_is_not_done_and_no_other_starts(self):
        tasks = [
            ["a", "trap 'touch told; exit 0' TERM; kill $PPID; sleep 60 & wait", 0],
            ["b", "touch b", 0],
        ]
        self.assertEqual(self.outcomes(tasks, 143), [])
        self.assertEqual([(self.here / name).exists() for name in ("told", "b")], [True, False])

    def test_the_log_gives_back_one_tasks_output(self):
        name = 'é\t"$(x)'
        self.plan_for([{"job_id": "a"}])
        say = 'printf "$HIERSIM_TASK\\n\\n|"; sleep 0.05; printf "more" >&2'
        self.outcomes(
            [[name, say, 0], ["a", "seq 30000", 0], ["ab", "true", 0], [name, "echo again", 0]]
        )
        (self.here / "tasks-run/trace.csv").write_text("job_id,state\nnever,skipped\n")
        self.assertEqual(self.run_script(0, "--log", name, LC_ALL="C"), f"{name}\n\n|moreagain\n")
        self.assertEqual(self.run_script(0, "--log=a").split(), [str(n + 1) for n in range(30000)])
        self.assertEqual(self.run_script(0, "--log=ab"), "")
        self.assertIn("no output of task 'never': it is skipped", self.run_script(2, "--log=never"))

    def test_a_task_sees_its_own_gpus_on_amds_machines(self):
        inherited = {b"CUDA_VISIBLE_DEVICES": b"2,5", b"ROCR_VISIBLE_DEVICES": b"0,1,2,3,4,5"}
        names = b"CUDA_VISIBLE_DEVICES", b"ROCR_VISIBLE_DEVICES", b"HIP_VISIBLE_DEVICES"
        for has_instance, expected in (
            (False, [b"2,5", b"2,5", b"0,1"]),
            (True, [b"2,5", None, None]),
        ):
            environment = runner.task_environment(inherited, has_instance)
            self.assertEqual([environment.get(name) for name in names], expected)
