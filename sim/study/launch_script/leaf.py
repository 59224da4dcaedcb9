"""Fetches a leaf's jobs from the dispatcher, submits them, hands their tasks to the runners, and reports.

It reaches Flux only through the handles and the `jobs` that it is given.
"""

import json
import math
import time
from typing import TYPE_CHECKING, Any, Callable, Dict, List, Optional, Set

from protocol import DISPATCHER, HIGHEST_URGENCY, Ending
from sizing import Need
from tree import Json, Node

if TYPE_CHECKING:
    from task_jobs import TaskJobs

# Where the runners ask for tasks.
SERVICE = "hiersim-leaf"
# Between two looks at which nodes are up.
WATCH_S = 2.0
# The dispatcher hears of room in the queue at least this often, in jobs.
ROOM_STEP = 16


class Work:
    """One job, as the dispatcher describes it."""

    def __init__(self, stated: Json) -> None:
        self.rank: int = stated["rank"]
        self.urgency: int = stated["urgency"]
        nodes, cores, gpus, kinds = stated["need"]
        self.need = Need(nodes, cores, gpus, frozenset(kinds))
        self.is_alone = stated["size"] == 1
        # JSON until the job starts, which takes far less room.
        self.packed: str = stated["tasks"]
        # The last first. Each has its position, name, command, limit and estimate.
        self.tasks: List[List[Any]] = []
        # The position of the task that is running, and since when.
        self.running: Optional[int] = None
        self.since, self.host = 0.0, ""
        # That of a lone task, until Flux has logged the job's last event.
        self.outcome: Optional[Json] = None
        self.is_given_back = False


class Leaf:
    """`root` is a handle on the root instance. `on_end` is called when all has been reported."""

    def __init__(
        self, handle: Any, root: Any, name: str, jobs: "TaskJobs", on_end: Callable[[], None]
    ) -> None:
        self.handle, self.root, self.name, self.jobs, self.on_end = handle, root, name, jobs, on_end
        jobs.on_placed, jobs.on_end = self.stop_waiting, self.job_ended
        self.nodes = jobs.nodes_up()
        self.node_count = len(self.nodes)
        self.work: Dict[int, Work] = {}
        self.waiting: Set[int] = set()
        # Of the jobs that have been submitted, the one that is to start last.
        self.last_job = -1
        self.fits: Dict[Need, bool] = {}
        # The instant by which tasks must have finished.
        self.end = math.inf
        self.news: List[List[Any]] = []
        # How many jobs have ceased to wait, and what the dispatcher last heard of that and of those running.
        self.taken, self.reported = 0, (0, 0)
        self.is_reporting = self.is_stopping = False
        handle.service_register(SERVICE).get()
        handle.msg_watcher_create(self.serve_runner, topic_glob=f"{SERVICE}.next").start()
        handle.timer_watcher_create(WATCH_S, self.watch, WATCH_S).start()
        self.fetch()

    def fetch(self) -> None:
        """The dispatcher answers only when it has something to say."""
        self.root.rpc(f"{DISPATCHER}.fetch", {"leaf": self.name}).then(self.receive)

    def receive(self, future: Any) -> None:
        answer = future.get()
        self.end = answer["end"] or math.inf
        if answer["stop"]:
            self.stop("stopped", answer["stop"])
        elif not self.is_stopping:
            self.fetch()
            for stated in answer["jobs"]:
                self.submit(stated)
            self.report()

    def submit(self, stated: Json) -> None:
        job, work = stated["job"], Work(stated)
        if not self.can_hold(work.need):
            self.taken += 1
            self.news += [["nodes", list(self.nodes.values())], ["returned", job]]
            return
        urgency = work.urgency
        if self.last_job not in self.waiting or work.rank > self.work[self.last_job].rank:
            self.last_job = job
        elif urgency == self.work[self.last_job].urgency:
            # It was freed late or is tried again, and keeps its place ahead of later jobs.
            urgency = min(urgency + 1, HIGHEST_URGENCY)
        self.work[job] = work
        self.waiting.add(job)
        self.jobs.submit_task(stated, work.need, urgency, self.end)

    def can_hold(self, need: Need) -> bool:
        if need not in self.fits:
            self.fits[need] = need.fits(self.nodes.values())
        return self.fits[need]

    def watch(self, *_: Any) -> None:
        """A job that no longer fits would block the queue to the end, so it is given back."""
        nodes: Dict[int, Node] = self.jobs.nodes_up()
        if nodes != self.nodes and not self.is_stopping:
            self.nodes, self.fits = nodes, {}
            self.news.append(["nodes", list(nodes.values())])
            for job in self.waiting:
                work = self.work[job]
                if work.packed and not self.can_hold(work.need):
                    work.is_given_back = True
                    self.jobs.cancel(job, "the leaf has lost a node")
        if self.waiting and len(nodes) < self.node_count:
            self.jobs.mend_scheduler()
        self.report(is_due=True)

    def stop_waiting(self, job: int) -> None:
        if job in self.waiting:
            self.waiting.remove(job)
            self.taken += 1
            self.report()

    def serve_runner(self, _handle: Any, _watcher: Any, message: Any, _argument: Any) -> None:
        self.handle.respond(message, {"task": self.next_task(**message.payload)})
        self.report()

    def next_task(self, job: int, host: str, outcome: Optional[Json]) -> Optional[List[Any]]:
        work = self.work.get(job)
        if work is None or work.is_given_back:
            return None
        if work.packed:
            work.tasks, work.packed, work.host = json.loads(work.packed)[::-1], "", host
        if outcome is not None and work.is_alone:
            work.outcome = outcome
            return None
        if outcome is not None:
            self.note_outcome(job, work, outcome, self.jobs.times_of(job))
        while work.tasks:
            position, name, command, limit, estimate = work.tasks.pop()
            work.since = time.time()
            if work.since + estimate <= self.end:
                work.running = position
                return [name, command, limit]
            self.news.append(["ended", job, position, ["skipped"]])
        return None

    def note_outcome(self, job: int, work: Work, outcome: Json, times: Dict[str, float]) -> None:
        if not (work.is_alone and "finish" in times):
            times = {
                **times,
                "start": outcome["start"],
                "finish": outcome["start"] + outcome["runtime"],
            }
        state, failure = "failed" if outcome["failure"] else "done", outcome["failure"]
        result = [state, failure, work.host, outcome["exit_status"], outcome["runtime"], times]
        self.news.append(["ended", job, work.running, result])
        work.running = None

    def wind_up(self, job: int, times: Dict[str, float], state: str, reason: str) -> None:
        """Gives the job's last task its result: `state`, if it was cut off."""
        work = self.work.pop(job)
        if work.outcome is not None:
            self.note_outcome(job, work, work.outcome, times)
        elif work.running is not None:
            times = {**times, "start": work.since, "finish": time.time()}
            times.pop("clean", None)
            result = [state, reason, work.host, None, None, times]
            self.news.append(["ended", job, work.running, result])

    def job_ended(self, job: int, ending: Ending) -> None:
        if job not in self.work:
            return
        work = self.work[job]
        self.stop_waiting(job)
        if "alloc" not in ending.times and not work.is_given_back:
            # Fluxion may be the first to notice that a node is gone, and refuse the job.
            self.watch()
            work.is_given_back = not self.can_hold(work.need)
        if work.is_given_back:
            del self.work[job]
            self.news.append(["returned", job])
        else:
            state = "lost" if "alloc" in ending.times else "failed"
            reason = ending.failure or "its job ended early"
            self.wind_up(job, ending.times, state, reason)
            self.news.append(["released", job, [state, reason]])
        self.report()

    def stop(self, state: str, reason: str) -> None:
        """Reports at once, as the batch job may have only seconds left. Flux cancels what waits."""
        self.is_stopping = True
        for job in list(self.work):
            if job not in self.waiting:
                self.jobs.cancel(job, reason)
            self.wind_up(job, self.jobs.times_of(job), state, reason)
        self.waiting.clear()
        self.news.append(["left", reason])
        self.report()

    def report(self, is_due: bool = False) -> None:
        """One report is on its way at a time, so that a busy dispatcher gets fewer and larger ones."""
        counts = self.taken, max(len(self.work) - len(self.waiting), 0)
        has_room = self.taken >= self.reported[0] + ROOM_STEP
        if not self.is_reporting and (self.news or has_room or is_due and counts != self.reported):
            report = {
                "leaf": self.name,
                "taken": counts[0],
                "running": counts[1],
                "news": self.news,
            }
            self.is_reporting, self.news, self.reported = True, [], counts
            self.root.rpc(f"{DISPATCHER}.report", report).then(self.confirmed)

    def confirmed(self, future: Any) -> None:
        future.get()
        self.is_reporting = False
        if self.is_stopping and not self.news:
            self.on_end()
        self.report()
