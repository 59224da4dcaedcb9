"""Starts the children of an instance, each of which runs this program in its turn."""

import itertools
import json
import os
from typing import Any, Callable

from jobs import Jobs, nested_instance, real_nodes, resource_status, source_of
from protocol import Ending
from tree import Json, as_planned, child_requests, plan_beneath, templates_of

# All that an instance beneath the root needs.
FILES = (
    *("instance.py", "children.py", "leaf.py", "task_jobs.py", "jobs.py", "protocol.py"),
    *("messages.py", "sizing.py", "tree.py", "runner.py", "flux_on_demand.sh"),
)
# Children keep their shares, so one that is not placed soon after its siblings never will be.
PATIENCE_S = 60.0


class Children:
    """`on_exit` is told a child's name, and its failure if it had one."""

    def __init__(self, handle: Any, plan: Json, on_exit: Callable[[str, str], None]) -> None:
        self.name, self.on_exit = plan["name"], on_exit
        self.jobs = Jobs(handle)
        self.jobs.on_end = self.exited
        self.unplaced = 0
        templates = templates_of(plan)
        parent = templates[plan["top"]]
        leaves = (templates[name].leaves for name, _ in parent.children)
        first_leaves = list(itertools.accumulate(itertools.chain([plan["first_leaf"]], leaves)))
        files = [(name, source_of(name)) for name in FILES]
        real = as_planned(parent.nodes, real_nodes(resource_status(handle), plan["kinds"]))
        for position, request in child_requests(parent, templates, real):
            child = templates[parent.children[position][0]]
            own = plan_beneath(plan, child.name)
            own.update(
                name=f"{self.name}.{position}",
                first_leaf=first_leaves[position],
                work=plan["work"],
                kinds=[real[rank].kind for rank in request.ranks],
            )
            jobspec = nested_instance(
                request, ["flux", "python", "{{tmpdir}}/instance.py"], conf=child.conf
            )
            for name, text in [*files, ("plan.json", json.dumps(own) + "\n")]:
                jobspec.add_file(name, text)
            jobspec.cwd, jobspec.environment = os.getcwd(), dict(os.environ)
            # In a campaign a child speaks only if it fails, and its parent then passes that on.
            if "command" in plan["work"]:
                jobspec.stdout = f"{child.label}-{own['first_leaf']}.out"
            self.jobs.submit(position, json.loads(jobspec.dumps()))
        handle.timer_watcher_create(PATIENCE_S, self.give_up_unplaced, PATIENCE_S).start()

    def have_exited(self) -> bool:
        return not self.jobs.live

    def exited(self, position: int, ending: Ending) -> None:
        self.on_exit(f"{self.name}.{position}", ending.failure)

    def give_up_unplaced(self, *_: Any) -> None:
        unplaced = [key for key, job in self.jobs.live.items() if "alloc" not in job.times]
        if len(unplaced) == self.unplaced:
            for key in unplaced:
                self.jobs.cancel(key, "its parent has no room for it")
        self.unplaced = len(unplaced)
