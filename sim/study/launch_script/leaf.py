"""Fetches a leaf's tasks from the dispatcher, runs each as a Flux job, and reports how it ended."""

import json
import os
from typing import Any, Callable, Dict, Set

import flux.job
from jobs import SERVICE, Ending, Jobs, nested_instance
from tree import Json, Request, Template

# Flux expands {{...}} in a job's arguments, and leaves its environment alone.
SHELL = ["/bin/sh", "-c", 'eval "$HIERSIM_COMMAND"']
# A shorter queue in Flux could run dry while the next tasks are on their way.
LEAST_DEPTH = 32
LARGEST_FETCH = 256


class Leaf:
    """`root` is a handle on the root instance. `on_end` is called when nothing is left to do."""

    def __init__(self, handle: Any, root: Any, plan: Json, on_end: Callable[[], None]) -> None:
        self.root, self.name, self.on_end = root, plan["name"], on_end
        self.output = os.path.join(plan["work"]["out"], f"tasks-{self.name}.log")
        self.environment = dict(os.environ)
        self.jobs = Jobs(handle, self.report)
        self.jobs.on_placed = self.stop_counting
        self.jobspecs: Dict[str, str] = {}
        template = Template(plan["top"], plan)
        depth = template.conf["sched-fluxion-qmanager"]["queue-params"]["queue-depth"]
        # Flux gets only the front of the queue. The rest stays with the dispatcher, where a task
        # that had to wait for another can take its place by submission, as it does when simulated.
        self.window = max(depth, LEAST_DEPTH) + LEAST_DEPTH + template.cores
        self.waiting: Set[int] = set()
        self.unconfirmed = 0
        self.is_fetching = self.is_ending = False
        self.fetch()
        root.rpc(f"{SERVICE}.wait", {}).then(self.end)

    def fetch(self) -> None:
        """The dispatcher answers only when it has tasks."""
        room = min(self.window - len(self.waiting), LARGEST_FETCH)
        if room >= LEAST_DEPTH and not (self.is_fetching or self.is_ending):
            self.is_fetching = True
            self.root.rpc(f"{SERVICE}.fetch", {"leaf": self.name, "most": room}).then(self.receive)

    def receive(self, future: Any) -> None:
        tasks = future.get()["tasks"]
        self.is_fetching = False
        for task in tasks:
            self.waiting.add(task["index"])
            # To Flux, an urgency of 0 means that the job is held.
            self.jobs.submit(task["index"], self.jobspec(task), max(task["urgency"], 1))
        if self.is_ending:
            self.end()
        self.fetch()

    def stop_counting(self, index: int) -> None:
        self.waiting.discard(index)
        self.fetch()

    def end(self, *_: Any) -> None:
        self.is_ending = True
        # The last first, or each would make room for another to start.
        for index in reversed(list(self.jobs.live)):
            self.jobs.cancel(index, "the campaign was stopped")
        self.end_if_idle()

    def jobspec(self, task: Json) -> Json:
        key = str(task["request"])
        if key not in self.jobspecs:
            self.jobspecs[key] = self.blank_jobspec(Request(*task["request"]))
        jobspec: Json = json.loads(self.jobspecs[key])
        jobspec["attributes"]["system"].update(
            duration=task["limit"] or 0,
            job={"name": task["name"]},
            environment=dict(
                self.environment, HIERSIM_COMMAND=task["command"], HIERSIM_TASK=task["name"]
            ),
        )
        return jobspec

    def blank_jobspec(self, request: Request) -> str:
        if request.slots > 1:
            # As under `flux batch`, the command runs once, and can `flux run` on all of its nodes.
            jobspec = nested_instance(request, SHELL)
        else:
            jobspec = flux.job.JobspecV1.from_command(
                SHELL,
                cores_per_task=request.cores,
                gpus_per_task=request.gpus or None,
                num_nodes=1 if request.is_exclusive else None,
                exclusive=request.is_exclusive,
            )
        jobspec.cwd, jobspec.stdout = os.getcwd(), self.output
        jobspec.setattr_shell_option("output.mode", "append")
        return str(jobspec.dumps())

    def report(self, index: int, ending: Ending) -> None:
        self.stop_counting(index)
        self.unconfirmed += 1
        state = "stopped" if index in self.jobs.cancelled else "failed"
        result = [state if ending.failure else "done", ending.failure, self.name, ending.times]
        self.root.rpc(f"{SERVICE}.ended", {"index": index, "result": result}).then(self.confirmed)

    def confirmed(self, future: Any) -> None:
        future.get()
        self.unconfirmed -= 1
        self.end_if_idle()

    def end_if_idle(self) -> None:
        if self.is_ending and not self.jobs.live and not self.unconfirmed:
            self.on_end()
