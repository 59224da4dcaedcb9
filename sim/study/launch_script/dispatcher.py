"""Serves a campaign to the leaves, from the root instance.

Each leaf talks to the root's broker on its own node, so Flux carries the messages and no ssh is needed.
"""

import signal
import time
from typing import Any, Dict, List

import flux
import flux.job
from campaign import Campaign, Result
from children import Children
from jobs import SERVICE
from leaf import Leaf
from record import Trace, row_of
from tasks import Task
from tree import Json

# How long the leaves get to cancel their tasks and report. It is set aside before a time limit.
GRACE_S = 10.0


class Dispatcher:
    def __init__(self, handle: Any, plan: Json, tasks: List[Task], trace: Trace) -> None:
        self.handle, self.plan, self.trace = handle, plan, trace
        self.campaign = Campaign(plan, tasks, trace.done_before, self.record)
        # By leaf: its request for tasks, which waits for an answer.
        self.fetches: Dict[str, Any] = {}
        # Requests that are answered when the leaves are to end.
        self.waits: List[Any] = []
        self.stopped_for = ""
        self.began = 0.0
        self.alarm: Any = None
        self.alarm_due: Any = None

    def run(self) -> None:
        """Returns when every task has a result."""
        handle = self.handle
        handle.service_register(SERVICE).get()
        for method in self.fetch, self.wait, self.ended, self.exited:
            topic = f"{SERVICE}.{method.__name__}"
            handle.msg_watcher_create(self.serve, topic_glob=topic, args=method).start()
        # Flux sends the first at a time limit, and the second to cancel.
        for number in signal.SIGALRM, signal.SIGTERM, signal.SIGHUP, signal.SIGUSR1:
            reason = "time ran out" if number == signal.SIGALRM else f"it got {number.name}"
            handle.signal_watcher_create(number, self.stop, reason).start()
        left = flux.job.timeleft(handle)
        if left < 1e9:
            margin = min(GRACE_S, left / 5)
            handle.timer_watcher_create(left - margin, self.stop, args="time ran out").start()
        self.began = time.time()
        try:
            if self.campaign.router.root.children:
                self.children = Children(handle, self.plan, self.child_exited)
            else:
                self.leaf = Leaf(handle, handle, self.plan, handle.reactor_stop)
            self.update()
            handle.reactor_run()
        except KeyboardInterrupt:
            self.stopped_for = "it was interrupted"
        finally:
            reason = self.stopped_for or "the dispatcher failed"
            self.campaign.abandon(reason)
            for index, leaf in list(self.campaign.router.places.items()):
                self.campaign.conclude(index, Result("lost", reason, leaf.name))
            self.trace.close(self.campaign.tasks)

    def record(self, index: int) -> None:
        task, result = self.campaign.tasks[index], self.campaign.results[index]
        self.trace.add(row_of(task, result, self.campaign.router.weight(task)))

    def serve(self, _handle: Any, _watcher: Any, message: Any, method: Any) -> None:
        method(message, **message.payload)
        self.update()

    def fetch(self, message: Any, leaf: str, most: int) -> None:
        self.fetches[leaf] = message, most
        self.campaign.router.with_mail.add(leaf)

    def wait(self, message: Any) -> None:
        self.waits.append(message)

    def ended(self, message: Any, index: int, result: List[Any]) -> None:
        self.campaign.conclude(index, Result(*result))
        self.handle.respond(message)

    def exited(self, message: Any, name: str, failure: str) -> None:
        self.note_exit(name, failure)
        self.handle.respond(message)

    def child_exited(self, name: str, failure: str) -> None:
        self.note_exit(name, failure)
        self.update()
        if self.children.have_exited():
            self.handle.reactor_stop()

    def note_exit(self, name: str, failure: str) -> None:
        if not (self.stopped_for or self.campaign.is_over()):
            self.campaign.lose(name, failure or "it exited early")
            if not any(child.is_alive for child in self.campaign.router.root.children):
                self.campaign.abandon("no leaf is left")

    def stop(self, handle: Any, _watcher: Any, _event: int, reason: str) -> None:
        if not self.stopped_for:
            self.stopped_for = reason
            self.campaign.abandon(reason)
            handle.timer_watcher_create(GRACE_S, lambda *_: handle.reactor_stop()).start()
            self.update()

    def update(self, *_: Any) -> None:
        """Routes what it can, and answers the leaves that have something to hear."""
        campaign = self.campaign
        due = campaign.advance(time.time() - self.began)
        if due is not None and due != self.alarm_due:
            self.set_alarm(due)
        self.trace.file.flush()
        if self.stopped_for or campaign.is_over():
            # `respond` keeps no reference to a message, so the list must until it returns.
            for message in self.waits:
                self.handle.respond(message)
            self.waits.clear()
        leaves, campaign.router.with_mail = campaign.router.with_mail, set()
        for leaf in leaves & self.fetches.keys():
            message, most = self.fetches[leaf]
            tasks = [
                {"index": index, "request": request, **campaign.tasks[index]._asdict()}
                for index, request in campaign.fetch(leaf, most)
            ]
            if tasks:
                del self.fetches[leaf]
                self.handle.respond(message, {"tasks": tasks})

    def set_alarm(self, due: float) -> None:
        def ring(*_: Any) -> None:
            self.alarm_due = None
            self.update()

        if self.alarm is not None:
            self.alarm.stop()
            self.handle.del_watcher(self.alarm)
        self.alarm_due = due
        self.alarm = self.handle.timer_watcher_create(max(self.began + due - time.time(), 0), ring)
        self.alarm.start()


def root_handle(handle: Any, name: str) -> Any:
    """A handle on the root's broker on this node, which shares the reactor of `handle`."""
    root = handle
    for _ in range(name.count(".")):
        root = flux.Flux(root.attr_get("parent-uri"))
    root.flux_set_reactor(handle.get_reactor())
    return root
