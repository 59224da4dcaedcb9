"""A folder in which to write launch scripts and tasks. HIERSIM names the binary."""

import csv
import json
import os
import random
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[2] / "sim/study/launch_script"))

HIERSIM = os.path.abspath(os.environ["HIERSIM"])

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
        return done.stdout

    def write_tasks(self, tasks):
        with open(self.here / "tasks.csv", "w", newline="") as file:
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
