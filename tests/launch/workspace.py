"""A folder in which to write launch scripts and tasks. HIERSIM names the binary."""

import csv
import json
import os
import random
import subprocess
import sys
import tempfile
import unittest
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[2] / "sim/study/launch_script"))

HIERSIM = os.path.abspath(os.environ["HIERSIM"])

MACHINE = "--machine=node:2/core:6"
USUAL = MACHINE, "--shape=1x2", "--routing=round-robin", "--bundle=1", "--order=", "--reruns=none"

# On 2 nodes of 6 cores: a child for one class, and two for the rest.
LABELLED = """
entrypoint: root
resources:
  three: {cores: 3}
groups:
  - {name: root, launch: [{group: sims, count: 2}, {group: rest, count: 2}]}
  - {name: sims, resources: three, accepts: {class: [sim]}}
  - {name: rest, resources: three}
"""


def pipeline(count, longest=0.2, widths=(1,), seed=1):
    """Every third task is an analysis of the simulation before it. No two end at one instant."""
    draw = random.Random(seed)
    return [
        {
            "job_id": f"t{n}",
            "submit": 0,
            "runtime": f"{draw.uniform(0.1, 1) * longest:.6f}",
            "cores": draw.choice(widths),
            "class": ("sim", "analysis", "other")[n % 3],
            "after": f"t{n - 1}" if n % 3 == 1 else "",
            "command": "true",
        }
        for n in range(count)
    ]


def rough_campaign(count, seed):
    """Has dependencies and tasks on two nodes. Returns those too that fail once, and always."""
    draw = random.Random(seed)
    tasks = [{"job_id": f"t{n}", "runtime": 0.02, "cores": 1} for n in range(count)]
    for n in range(count // 10, count, 40):
        tasks[n]["after"] = " ".join(f"t{other}" for other in draw.sample(range(n), 2))
    for task in draw.sample(tasks, count // 200):
        task.update(nodes=2, cores=2)
    awaited = " ".join(task.get("after", "") for task in tasks).split()
    names = [task["job_id"] for task in tasks]
    hopeless = draw.sample([name for name in names if name not in awaited], 3)
    return tasks, set(draw.sample(names, count // 50)), set(hopeless)


class Workspace(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.here = Path(folder.name)

    def hiersim(self, *arguments, **options):
        done = subprocess.run(
            [HIERSIM, *arguments],
            cwd=self.here,
            capture_output=True,
            text=True,
            check=False,
            **options,
        )
        self.assertEqual(done.returncode, 0, done.stderr)
        self.complaints = done.stderr
        return done.stdout

    def write_tasks(self, tasks):
        with open(self.here / "tasks.csv", "w", encoding="utf-8", newline="") as file:
            writer = csv.DictWriter(file, list({key: 0 for task in tasks for key in task}))
            writer.writeheader()
            writer.writerows(tasks)

    def rows(self, name):
        with open(self.here / name, newline="") as file:
            return {row["job_id"]: row for row in csv.DictReader(file)}

    def script(self, *settings):
        """Writes tree.sh, and returns the plan that is in it."""
        self.hiersim("advise", "--budget=1h", "--script=tree.sh", "--force", *settings)
        lines = (self.here / "tree.sh").read_text().splitlines()
        return json.loads(next(line for line in lines if line.startswith('{"top"')))

    def plan_for(self, tasks, *settings):
        """Writes tasks.csv and tree.sh. Each task takes a second on a core, unless it says otherwise."""
        self.write_tasks([{"runtime": 1, "command": "true", **task} for task in tasks])
        stated = {setting.split("=")[0] for setting in settings}
        usual = [setting for setting in USUAL if setting.split("=")[0] not in stated]
        return self.script("--workload=tasks.csv", *usual, *settings)

    def run_script(self, status, *arguments, **environment):
        """As on a login node, where there is no allocation."""
        inherited = {k: v for k, v in os.environ.items() if not k.startswith(("FLUX_", "SLURM_"))}
        done = subprocess.run(
            ["./tree.sh", *arguments],
            cwd=self.here,
            env={**inherited, **environment},
            capture_output=True,
            check=False,
        )
        printed = done.stdout.decode(errors="replace"), done.stderr.decode()
        self.assertEqual(done.returncode, status, printed)
        return printed[status != 0]

    def trace(self):
        return self.rows("tasks-run/trace.csv")

    def states(self):
        return Counter(row["state"] for row in self.trace().values())

    def write_machine(self, nodes):
        """A JGF file of nodes with ranks, each given as its cores and GPUs."""
        vertices, edges = [], []

        def add(kind, number, parent, rank):
            path = f"{parent['paths']['containment'] if parent else ''}/{kind}{number}"
            vertex = {
                "type": kind,
                "basename": kind,
                "name": f"{kind}{number}",
                "id": number,
                "uniq_id": len(vertices),
                "rank": rank,
                "exclusive": False,
                "unit": "",
                "size": 1,
                "paths": {"containment": path},
            }
            vertices.append({"id": str(len(vertices)), "metadata": vertex})
            if parent:
                ends = {"source": str(parent["uniq_id"]), "target": str(vertex["uniq_id"])}
                edges.append({**ends, "metadata": {"subsystem": "containment"}})
            return vertex

        cluster = add("cluster", 0, None, -1)
        for rank, (cores, gpus, *_) in enumerate(nodes):
            node = add("node", rank, cluster, rank)
            for kind, count in ("core", cores), ("gpu", gpus):
                for number in range(count):
                    add(kind, number, node, rank)
        graph = {"graph": {"nodes": vertices, "edges": edges}}
        (self.here / "machine.json").write_text(json.dumps(graph))
        return "machine.json"
