"""Starts Flux in a Slurm allocation, and follows that allocation's time limit."""

import json
import math
import os
import shutil
import signal
import subprocess
import tempfile
import time
from typing import List, Optional

from checks import check_node_count
from messages import warn
from tree import Json, Template

# Flux hides Slurm's own variables from what it runs.
JOB_VARIABLE, CONF_VARIABLE = "HIERSIM_SLURM_JOB", "HIERSIM_SLURM_CONF"
# Between two calls of `squeue`: as a rule, and in the last minute.
POLL_S = 30.0, 3.0


def start_flux(plan: Json, arguments: List[str], shared_folder: str) -> int:
    """One broker on each node. They read their configuration from a folder that all nodes see."""
    root = Template(plan["top"], plan)
    nodes = int(os.environ.get("SLURM_JOB_NUM_NODES", len(root.nodes)))
    check_node_count(nodes, root)
    environment = {**os.environ, JOB_VARIABLE: os.environ["SLURM_JOB_ID"]}
    if "SLURM_CONF" in os.environ:
        environment[CONF_VARIABLE] = os.environ["SLURM_CONF"]
    # These are for the user's own steps, and would confine a broker to a part of its node.
    for name in "SLURM_CPUS_PER_TASK", "SRUN_CPUS_PER_TASK", "SLURM_TRES_PER_TASK", "FLUX_URI":
        environment.pop(name, None)
    os.makedirs(shared_folder, exist_ok=True)
    with tempfile.TemporaryDirectory(
        prefix=".hiersim-", dir=os.path.abspath(shared_folder)
    ) as made:
        program = shutil.copytree(os.path.dirname(__file__), os.path.join(made, "program"))
        with open(os.path.join(made, "conf.json"), "w", encoding="utf-8") as file:
            json.dump(root.conf, file)
        srun = ["srun", f"--nodes={nodes}", f"--ntasks={nodes}", "--ntasks-per-node=1"]
        srun += [f"--mpi={os.environ.get('SLURM_MPI_TYPE', 'pmi2')}", "--cpu-bind=none"]
        # The campaign outlives a node, unless the root's first broker is on it.
        srun += ["--export=ALL", "--no-kill", "--kill-on-bad-exit=0", "--wait=0"]
        flux = ["flux", "broker", f"--config-path={file.name}"]
        flux += ["flux", "python", os.path.join(program, "root.py"), *arguments]
        # Slurm signals the dispatcher itself, which then needs this process to outlast it.
        for number in signal.SIGTERM, signal.SIGINT:
            signal.signal(number, lambda *_: None)
        return subprocess.call(srun + flux, env=environment, stdin=subprocess.DEVNULL)


class TimeLimit:
    """Only the first answer is waited for, as Slurm's controller may be slow."""

    def __init__(self, job: str) -> None:
        self.job, self.end, self.asked = job, math.inf, 0.0
        self.query: Optional[subprocess.Popen[bytes]] = None
        self.environment = {**os.environ, "SLURM_TIME_FORMAT": "%s"}
        if CONF_VARIABLE in os.environ:
            self.environment["SLURM_CONF"] = os.environ[CONF_VARIABLE]
        self.ask()
        if not self.take_answer():
            warn("squeue does not tell the time limit, so tasks may start that cannot finish")

    def ask(self) -> None:
        self.asked = time.time()
        self.query = subprocess.Popen(
            ["sh", "-c", 'squeue --noheader --format=%e --jobs="$0"', self.job],
            env=self.environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )

    def take_answer(self) -> bool:
        assert self.query is not None
        words, status = self.query.communicate()[0].split(), self.query.returncode
        self.query = None
        if status == 0 and words:
            self.end = float(words[0]) if words[0].isdigit() else math.inf
        return status == 0 and bool(words)

    def expiration(self) -> float:
        if self.query is None:
            if time.time() - self.asked >= POLL_S[self.end - time.time() < 60]:
                self.ask()
        elif self.query.poll() is not None:
            self.take_answer()
        return self.end
