"""Serves a campaign to the leaves, from the root instance.

Each leaf talks to the root's broker on its own node, so Flux carries the messages and no ssh is
needed. It reaches Flux only through the handle that it is given.
"""

import json
import math
import signal
import subprocess
import time
from typing import Any, Callable, List, Optional

from campaign import WAITING, Campaign, Handout, Result
from cells import UNSTATED
from folder import HEARTBEAT_S, Folder
from job_queue import POSITIONS
from messages import clock_time, say
from protocol import DISPATCHER
from record import Trace
from routing import Instance
from summary import Tally, counts_in_words, outlook
from tasks import Tasks
from tree import Json, Node

# Set aside before the time limit, for the leaves to report and the trace to be written.
MARGIN_S = 10.0
# How long the leaves get to report after a stop. Flux kills a job 5 s after it was cancelled.
GRACE_S = 2.0
# How long the leaves get to report, and then to exit, once all is done.
EXIT_S = 10.0
# A shorter queue in Flux could run dry while the next jobs are on their way.
LEAST_DEPTH = 32
# The most tasks that are submitted, or handed to one leaf, before messages are read again.
SLICE = 2048
# Progress is printed at intervals that double from the first to the second.
PROGRESS_S = 10.0, 600.0


class Feed:
    """What the dispatcher knows of one leaf's queue in Flux.

    Flux gets only the front of the queue, as much as its scheduler looks at. The rest stays with the
    dispatcher, where it costs little and survives the leaf.
    """

    def __init__(self, leaf: Instance) -> None:
        self.leaf = leaf
        depth = leaf.template.conf["sched-fluxion-qmanager"]["queue-params"]["queue-depth"]
        self.window: int = max(depth, LEAST_DEPTH) + LEAST_DEPTH + leaf.template.cores
        # The jobs that it was given, those of them that wait no longer, and those that run.
        self.given = self.taken = self.running = 0
        self.last_rank = -1
        # Its request, which waits for an answer, and the end of the campaign that it has heard of.
        self.request: Any = None
        self.end = math.inf
        self.has_left = False

    def wants_more(self, least_room: int) -> bool:
        """A job that belongs ahead of those that were given does not wait for room."""
        room, outbox = self.window - self.given + self.taken, self.leaf.outbox
        return bool(outbox) and (
            room >= least_room or outbox.first() < self.last_rank and room > -self.window
        )


class Dispatcher:
    """`expiration` tells when the allocation ends, in seconds since 1970."""

    def __init__(
        self,
        handle: Any,
        plan: Json,
        tasks: Tasks,
        trace: Trace,
        folder: Folder,
        expiration: Callable[[], float],
    ) -> None:
        self.handle, self.trace, self.folder, self.expiration = handle, trace, folder, expiration
        self.campaign = Campaign(plan, tasks, trace.states, self.record)
        self.tally = Tally(self.campaign)
        instances = self.campaign.router.instances
        self.feeds = {name: Feed(it) for name, it in instances.items() if not it.children}
        self.stopped_for = ""
        self.began = self.tally.began = time.time()
        # The instant by which tasks must have finished.
        self.end = math.inf
        self.progress_due = PROGRESS_S[0]
        self.is_ending = False
        self.alarm: Any = None
        self.alarm_due = math.inf

    def run(self, start_leaves: Callable[[], None]) -> None:
        """Returns when every task has a result."""
        handle = self.handle
        if WAITING not in self.campaign.states:
            return
        handle.service_register(DISPATCHER).get()
        for method in self.fetch, self.report, self.exited:
            topic = f"{DISPATCHER}.{method.__name__}"
            handle.msg_watcher_create(self.serve, topic_glob=topic, args=method).start()
        # Flux sends the first at a time limit, and the second to cancel.
        for number in signal.SIGALRM, signal.SIGTERM, signal.SIGHUP, signal.SIGUSR1:
            reason = "time ran out" if number == signal.SIGALRM else f"it got {number.name}"
            handle.signal_watcher_create(number, self.stop, reason).start()
        handle.timer_watcher_create(HEARTBEAT_S, self.beat, HEARTBEAT_S).start()
        try:
            start_leaves()
            self.beat()
            try:
                handle.reactor_run()
            except KeyboardInterrupt:
                self.stop(reason="it was interrupted")
                handle.reactor_run()
        except (OSError, subprocess.SubprocessError, KeyboardInterrupt) as error:
            self.stopped_for = self.stopped_for or f"the dispatcher failed: {error}"
        finally:
            self.campaign.close(self.stopped_for or "the dispatcher failed")

    def notes(self) -> List[str]:
        misfits = self.campaign.misfits()
        if not misfits:
            return []
        example = self.campaign.tasks.text(misfits[0]).name
        return [f"no leaf can take {len(misfits)} tasks, such as {example!r}"]

    def conclude(self, plan: Json) -> int:
        """Prints the summary, completes the trace, and returns the exit status."""
        campaign = self.campaign
        done, total = campaign.counts().get("done", 0), len(campaign.tasks)
        what = "rehearsed" if self.trace.rehearses else "done"
        lines = [f"{done} of {total} tasks are {what}. The trace is {self.trace.path}"]
        if self.stopped_for:
            lines.append(f"The campaign was stopped, as {self.stopped_for}.")
        lines += self.tally.comparison(plan) + self.tally.setbacks()
        if done < total:
            lines.append("To run what is not done, submit the script again with --resume added.")
        try:
            # First, as what is printed after Flux has killed the instance is lost.
            say(*lines)
        finally:
            self.trace.close(campaign.excuse, campaign.excuses)
            self.folder.write_status(self.status(has_ended=True))
        return int(done < total)

    def record(self, position: int, result: Result) -> None:
        self.trace.add(position, result)
        self.tally.add(position, result)

    def status(self, has_ended: bool = False) -> Json:
        counts = self.campaign.counts()
        alive = (feed for feed in self.feeds.values() if feed.leaf.is_alive)
        running = min(sum(feed.running for feed in alive), counts.get("waiting", 0))
        waiting = counts.pop("waiting", 0) - running
        return {
            "has_ended": has_ended,
            "began": self.began,
            "updated": time.time(),
            "end": self.end if self.end < math.inf else None,
            "counts": {**counts, "running": running, "waiting": waiting},
            "ran": self.tally.ran,
            "is_numbered": self.campaign.tasks.is_numbered,
        }

    def beat(self, *_: Any) -> None:
        self.read_time_limit()
        status = self.status()
        self.trace.sync()
        self.folder.write_status(status)
        elapsed = status["updated"] - self.began
        if elapsed >= self.progress_due and not self.is_ending:
            self.progress_due = elapsed + min(elapsed, PROGRESS_S[1])
            counts, times = counts_in_words(status["counts"]), outlook(status, status["updated"])
            say(f"[{clock_time(elapsed)}] {counts} {times}")
        self.update()

    def read_time_limit(self) -> None:
        expiration = self.expiration()
        end = expiration - min(MARGIN_S, (expiration - self.began) / 5)
        if end != self.end:
            self.end = end
            self.campaign.router.with_mail.update(self.feeds)

    def serve(self, _handle: Any, _watcher: Any, message: Any, method: Any) -> None:
        method(message, **message.payload)
        self.update()

    def fetch(self, message: Any, leaf: str) -> None:
        self.feeds[leaf].request = message
        self.campaign.router.with_mail.add(leaf)

    def report(self, message: Any, leaf: str, taken: int, running: int, news: List[Any]) -> None:
        campaign, feed = self.campaign, self.feeds[leaf]
        feed.taken, feed.running = taken, running
        # The jobs of a leaf that was given up for dead have gone elsewhere.
        for what, *details in news if feed.leaf.is_alive else ():
            if what == "ended":
                campaign.note(details[0], details[1], self.heard(Result(*details[2])))
            elif what == "released":
                campaign.release(details[0], None if self.stopped_for else Result(*details[1]))
            elif what == "returned":
                campaign.release(details[0], is_attempt=False)
            elif what == "nodes":
                campaign.resize(leaf, [Node(*node) for node in details[0]])
            else:
                self.note_exit(leaf, details[0], has_reported=True)
        campaign.router.with_mail.add(leaf)
        self.trace.file.flush()
        self.handle.respond(message)

    def heard(self, result: Result) -> Result:
        """Slurm ends a job by signalling all of its processes, the tasks and the leaves among them."""
        is_cut_off = result.state == "lost" or result.exit_status == 128 + signal.SIGTERM
        if self.stopped_for and is_cut_off:
            return result._replace(state="stopped", reason=self.stopped_for)
        return result

    def exited(self, message: Any, name: str, failure: str) -> None:
        self.note_exit(name, failure)
        self.handle.respond(message)

    def child_exited(self, name: str, failure: str) -> None:
        self.note_exit(name, failure)
        self.update()

    def note_exit(self, name: str, failure: str, has_reported: bool = False) -> None:
        campaign = self.campaign
        for instance in campaign.router.instances[name].subtree():
            if not instance.children:
                self.feeds[instance.name].has_left = True
        if not self.is_ending:
            campaign.lose(name, failure or "it exited early")
            if all(feed.has_left for feed in self.feeds.values()):
                campaign.abandon("no leaf is left")
        elif has_reported:
            # Their other tasks never started.
            for job in [job for job, it in campaign.handouts.items() if it.leaf.name == name]:
                campaign.release(job)

    def stop(
        self, _handle: Any = None, _watcher: Any = None, _event: int = 0, reason: str = ""
    ) -> None:
        if not self.is_ending:
            self.stopped_for = reason
            self.campaign.abandon(reason)
            self.begin_end(GRACE_S)
            self.update()

    def begin_end(self, patience: float) -> None:
        self.is_ending = True
        self.campaign.router.with_mail.update(self.feeds)
        self.handle.timer_watcher_create(patience, lambda *_: self.handle.reactor_stop()).start()

    def update(self) -> None:
        """Routes what it can, and answers the leaves that have something to hear."""
        campaign, now = self.campaign, time.time()
        if now >= self.end and not self.is_ending:
            self.read_time_limit()
            if now >= self.end:
                self.stop(reason="time ran out")
        due = campaign.advance(now - self.began, SLICE)
        if campaign.is_over() and not self.is_ending:
            self.begin_end(EXIT_S)
        leaves, campaign.router.with_mail = campaign.router.with_mail, set()
        for name in leaves:
            self.answer(self.feeds[name], self.end - now)
        if self.is_ending:
            if all(feed.has_left for feed in self.feeds.values()):
                self.handle.reactor_stop()
        elif campaign.router.with_mail or self.trace.draft_page():
            self.set_alarm(now)
        else:
            self.set_alarm(min(self.end, math.inf if due is None else self.began + due))

    def answer(self, feed: Feed, time_left: float) -> None:
        if feed.request is None:
            return
        jobs: List[Json] = []
        budget, least_room = SLICE, LEAST_DEPTH
        while budget > 0 and feed.wants_more(least_room):
            handout = self.campaign.fetch(feed.leaf, time_left)
            if handout is None:
                # That may have freed or ended others, so all is looked at again.
                self.campaign.router.with_mail.add(feed.leaf.name)
                self.campaign.router.settle()
                budget -= 1
                continue
            jobs.append(self.describe(handout))
            feed.given, feed.last_rank = feed.given + 1, max(feed.last_rank, handout.rank)
            budget, least_room = budget - len(handout.positions), 1
        if jobs or self.is_ending or feed.end != self.end:
            stop = self.is_ending and (self.stopped_for or "the campaign has ended")
            end: Optional[float] = self.end if self.end < math.inf else None
            self.handle.respond(feed.request, {"jobs": jobs, "end": end, "stop": stop})
            feed.request, feed.end = None, self.end

    def describe(self, handout: Handout) -> Json:
        tasks, job = self.campaign.tasks, handout.rank % POSITIONS
        demand, kind = self.campaign.router.demand(job), tasks.kind(job)
        need = demand.need
        assert need is not None
        listed: List[List[Any]] = []
        for position in handout.positions:
            name, command, _ = tasks.text(position)
            if self.trace.rehearses:
                runtime = tasks.runtimes[position]
                command = f"sleep {0 if runtime == UNSTATED else runtime:.6f}"
            listed.append(
                [position, name, command, tasks.limits[position], tasks.estimate(position)]
            )
        limits = [tasks.limits[position] for position in handout.positions]
        return {
            "job": job,
            "rank": handout.rank,
            "urgency": kind.urgency,
            "need": [*need[:3], sorted(need.kinds)],
            "has_instance": demand.has_instance,
            "name": listed[0][1],
            "size": len(listed),
            # A second for each task leaves it to the runner to enforce the limits.
            "duration": sum(limits) + len(limits) if all(limits) else 0,
            "tasks": json.dumps(listed),
        }

    def set_alarm(self, due: float) -> None:
        def ring(*_: Any) -> None:
            self.alarm_due = math.inf
            self.update()

        if due >= self.alarm_due:
            return
        if self.alarm is not None:
            self.alarm.stop()
            self.handle.del_watcher(self.alarm)
        self.alarm_due = due
        self.alarm = self.handle.timer_watcher_create(max(due - time.time(), 0), ring)
        self.alarm.start()
