"""Runs launch scripts on the Slurm of several nodes that `.ci/slurm` starts, and on no other."""

import json
import os
import shutil
import subprocess
import sys
import time
import unittest

import real
from workspace import Workspace

NO_CLUSTER = "did not run: it needs the cluster that .ci/slurm starts"
HAS_CLUSTER = "HIERSIM_TEST_CLUSTER" in os.environ
# `sbatch --wait` looks only every half minute.
SBATCH = r"""
job=$(sbatch --parsable "$@") || exit
while squeue --noheader --jobs="$job" | grep -q .; do sleep 0.3; done
exit "$(scontrol show job "$job" | sed -n 's/.* ExitCode=\([0-9]*\).*/\1/p')"
"""
# Each broker notes how it was started. The first runs a part of the script, where Flux would.
STAND_IN = f"""#!/bin/bash
case $1 in
version) echo "commands: ${{FLUX_VERSION:-0.88.0}}" ;;
python) exec {sys.executable} "${{@:2}}" ;;
broker)
    cp "${{2#--config-path=}}" "conf-$SLURMD_NODENAME"
    [[ $PMI_RANK == 0 ]] || exit 0
    here=$PWD && cd "$(dirname "$5")" && unset "${{!SLURM_@}}"
    {sys.executable} -c '
import json, os, sys, slurm
print(json.dumps([slurm.TimeLimit(os.environ[slurm.JOB_VARIABLE]).expiration(), sys.argv[1:]]))
' "${{@:6}}" >"$here/root"
    exit 1 ;;
esac
"""


@unittest.skipUnless(HAS_CLUSTER, NO_CLUSTER)
class SlurmWithStandIn(Workspace):
    def submit(self, *command, **environment):
        (self.here / "flux").write_text(STAND_IN)
        (self.here / "flux").chmod(0o755)
        environment = {**os.environ, **environment, "PATH": f"{self.here}:{os.environ['PATH']}"}
        return subprocess.run(
            command, cwd=self.here, env=environment, capture_output=True, text=True, check=False
        )

    def test_sbatch_starts_a_broker_on_each_node_and_learns_the_time_limit(self):
        plan = self.plan_for([{"job_id": "a"}], "--machine=node:3/core:6", "--shape=1")
        done = self.submit("sh", "-c", SBATCH, "sh", "--time=7", "tree.sh", "--out=a b")
        self.assertEqual(done.returncode, 1, done.stderr)
        confs = [json.loads(path.read_text()) for path in self.here.glob("conf-*")]
        self.assertEqual(confs, [plan["templates"]["root"]["conf"]] * 3)
        end, arguments = json.loads((self.here / "root").read_text())
        self.assertAlmostEqual(end - time.time(), 400, delta=21)
        self.assertEqual((arguments, os.listdir(self.here / "a b")), (["--out=a b"], []))

    def test_too_few_nodes_and_an_old_flux_are_refused(self):
        self.plan_for([{"job_id": "a"}])
        for nodes, version, complaint in (
            (1, "0.88.0", "this allocation has 1"),
            (2, "0.49.0", "flux-core 0.49"),
        ):
            done = self.submit("salloc", f"--nodes={nodes}", "./tree.sh", FLUX_VERSION=version)
            self.assertEqual(done.returncode, 2)
            self.assertIn(complaint, done.stderr)


@unittest.skipUnless(HAS_CLUSTER, NO_CLUSTER)
@unittest.skipUnless(shutil.which("flux"), "did not run: `flux` is not on the path")
class SlurmWithFlux(real.Cases):
    short_limit_s = 60

    def start(self, *arguments, nodes=2, limit_s=300):
        """The script's directives say how many nodes."""
        options = "--output=batch.out", "--open-mode=append", f"--time={limit_s // 60}"
        self.addCleanup(self.cancel)
        named = f"--job-name={self.here.name}"
        return self.spawn(["sh", "-c", SBATCH, "sh", *options, named, "tree.sh", *arguments])

    def cancel(self):
        subprocess.check_call(["scancel", f"--name={self.here.name}"])

    def extend(self):
        subprocess.check_call(["scontrol", "update", f"JobName={self.here.name}", "TimeLimit=6"])

    def test_it_runs_inside_an_allocation(self):
        self.plan_for(self.noted(20))
        printed = self.finish(self.spawn(["salloc", "--nodes=2", "--exclusive", "./tree.sh"]), 0)
        self.assertIn("20 of 20 tasks are done", printed)
        self.assertEqual({row["leaf"] for row in self.trace().values()}, {"root.0", "root.1"})
