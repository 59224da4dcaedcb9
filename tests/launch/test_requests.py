"""Replays what each parent asks Flux for through `hiersim query`, which selects as Fluxion does."""

import json
import random

from workspace import Workspace

# isort: split
from tree import Node, child_requests, templates_of


def jobspec(request):
    """In the form that `flux batch` gives it."""
    parts = [("core", request.cores), ("gpu", request.gpus)]
    each = [{"type": kind, "count": count} for kind, count in parts if count]
    top = {
        "type": "slot",
        "label": "task",
        "count": 1 if request.nodes else request.slots,
        "with": each,
    }
    if request.nodes:
        top = {"type": "node", "count": request.nodes, "with": [top]}
        if request.is_exclusive:
            top["exclusive"] = True
    system = {"duration": 3600}
    if request.ranks:
        system["constraints"] = {"ranks": [",".join(map(str, request.ranks))]}
    tasks = [{"command": ["flux"], "slot": "task", "count": {"per_slot": 1}}]
    return {"version": 1, "resources": [top], "tasks": tasks, "attributes": {"system": system}}


def count(ids):
    ranges = [[int(end) for end in part.split("-")] for part in ids.split(",") if part]
    return sum(ends[-1] - ends[0] + 1 for ends in ranges)


class Requests(Workspace):
    def replay(self, machine, shape):
        """Every child must be placed, and get the cores and GPUs that it had in the simulation."""
        plan = self.script(
            f"--machine={machine}",
            f"--shape={shape}",
            "--routing=round-robin",
            "--reruns=none",
            "--cost=ideal",
            "--njobs=1",
        )
        templates = templates_of(plan)
        for parent in (template for template in templates.values() if template.children):
            # Flux need not list the nodes in the order of the simulated machine.
            nodes = random.Random(1).sample(parent.nodes, len(parent.nodes))
            real = {rank: Node(cores, gpus, True) for rank, (cores, gpus, *_) in enumerate(nodes)}
            commands, wanted = "", []
            for position, request in child_requests(parent, templates, real):
                (self.here / f"{position}.json").write_text(json.dumps(jobspec(request)))
                commands += f"match allocate {position}.json\n"
                child = templates[parent.children[position][0]]
                wanted.append((child.cores, sum(node.gpus for node in child.nodes)))
            policy = parent.conf["sched-fluxion-resource"]["match-policy"]
            options = ["-L", self.write_machine(nodes), "-f", "jgf", "-P", policy, "-F", "rlite"]
            printed = self.hiersim("query", *options, input=commands)
            granted = [
                tuple(
                    sum(
                        count(part["rank"]) * count(part["children"].get(kind, ""))
                        for part in parts
                    )
                    for kind in ("core", "gpu")
                )
                for parts in (json.loads(line) for line in printed.splitlines() if line[:1] == "[")
            ]
            self.assertEqual(granted, wanted, f"{shape} on {machine}")
        self.assertEqual(templates[plan["top"]].leaves > 1, shape != "1x1")

    def test_every_shape_of_one_level_up_to_1x199(self):
        for leaves in range(1, 200):
            self.replay("node:32/core:36", f"1x{leaves}")

    def test_deeper_shapes_with_gpus(self):
        for shape in "1x5", "1x2x2", "1x2x4", "1x5x2", "1x2x2x3":
            self.replay("node:3/core:6+gpu:2", shape)

    def test_the_tree_of_the_campaign(self):
        self.replay("node:512/core:44+gpu:4", "macro=150+sim=362n12c4g+1x19")

    def test_what_a_class_leaves_of_its_nodes(self):
        for rest in "1x2", "1x3", "1x5", "1x9", "1x2x2":
            self.replay("node:4/core:8+gpu:1", f"sim=2n2c1g+{rest}")
            self.replay("node:4/core:8+gpu:2", f"sim=2n2c1gx2+{rest}")
        for shape in "sim=2n2c+1x1", "sim=1n7c+1x2", "sim=3n2c+1x2":
            self.replay("node:4/core:8", shape)

    def test_a_share_that_no_jobspec_can_ask_for_is_named(self):
        case = "--machine=node:4/core:8+gpu:1", "--shape=sim=2n2c1g+1x1", "--njobs=1"
        plan = self.script(*case, "--routing=round-robin")
        self.assertIn("unequal parts of nodes", plan["departures"][0])

    def test_unlike_nodes(self):
        for shape in "1x2", "1x3", "1x5", "1x7", "1x12", "1x2x3":
            machine = self.write_machine([(4, 0), (12, 4), (8, 1), (4, 0), (16, 0)])
            self.replay(machine, shape)

    def test_shares_that_end_inside_a_node(self):
        (self.here / "tree.yaml").write_text(
            "entrypoint: root\nresources: {eight: {cores: 8}, two: {cores: 2}}\ngroups:\n"
            "  - {name: root, launch: [{group: wide, count: 2}, {group: narrow}]}\n"
            "  - {name: wide, resources: eight}\n  - {name: narrow, resources: two}\n"
        )
        self.replay("node:3/core:6", "tree.yaml")

    def test_queue_depths_and_a_spelled_out_policy_reach_the_leaves(self):
        plan = self.script(
            "--shape=1x2",
            "--njobs=1",
            "--routing=pull",
            "--queue-policy=hybrid",
            "--queue-depth=7",
            "--reservation-depth=3",
            "--match-policy=node_centric=true  policy=low",
        )
        conf = next(iter(plan["templates"].values()))["conf"]
        queue = conf["sched-fluxion-qmanager"]
        self.assertEqual(queue["queue-policy"], "hybrid")
        self.assertEqual(queue["queue-params"]["queue-depth"], 7)
        self.assertEqual(queue["policy-params"]["reservation-depth"], 3)
        self.assertEqual(
            conf["sched-fluxion-resource"]["match-policy"], "node_centric=true policy=low"
        )
        self.assertEqual(plan["departures"], [])

    def test_what_flux_cannot_do_is_named(self):
        plan = self.script("--shape=1x2", "--njobs=1", "--routing=steal")
        self.assertEqual(
            plan["departures"], ["the routing steal, where the script uses round-robin"]
        )
