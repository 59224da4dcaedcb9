"""Stands in for Flux beneath the real dispatcher and leaves, on a simulated clock.

Messages take no time. Each leaf starts its jobs in order, on the first nodes that have room.
"""

import contextlib
import heapq
import io
import itertools
import json
import math
import time
from types import SimpleNamespace
from unittest import mock

import workspace  # noqa: F401

# isort: split
from dispatcher import Dispatcher
from folder import Folder
from leaf import Leaf
from options import parse_options
from protocol import Ending
from record import Trace
from tasks import Tasks


class Killed(BaseException):
    """As by SIGKILL: nothing more is written."""


class Handle:
    def __init__(self, world):
        self.world, self.services, self.is_alive = world, {}, True

    def later(self, delay, action):
        self.world.at(self.world.now + delay, lambda: self.is_alive and action())

    def service_register(self, _name):
        return mock.Mock()

    def msg_watcher_create(self, callback, topic_glob, args=None):
        self.services[topic_glob] = lambda message: callback(self, None, message, args)
        return mock.Mock()

    def signal_watcher_create(self, number, callback, args):
        self.world.signals[number] = lambda: callback(self, None, number, args)
        return mock.Mock()

    def timer_watcher_create(self, after, callback, repeat=0):
        is_on = [True]

        def ring():
            if is_on:
                if repeat:
                    self.later(repeat, ring)
                callback(self, None, 0, None)

        timer = SimpleNamespace(start=lambda: self.later(after + 1e-6, ring), stop=is_on.clear)
        return timer

    def del_watcher(self, _watcher):
        pass

    def rpc(self, topic, payload):
        def then(callback):
            message = SimpleNamespace(
                payload=json.loads(json.dumps(payload)), sender=self, then=callback
            )
            self.later(0, lambda: self.world.root.services[topic](message))

        return SimpleNamespace(then=then)

    def respond(self, message, payload=None):
        answer = SimpleNamespace(get=lambda: json.loads(json.dumps(payload)))
        message.sender.later(0, lambda: message.then(answer))

    def reactor_run(self):
        self.world.run()

    def reactor_stop(self):
        self.world.is_running = False


class Jobs:
    """One leaf's scheduler, and the runners of its jobs."""

    def __init__(self, world, handle, nodes):
        self.world, self.handle, self.nodes = world, handle, dict(enumerate(nodes))
        self.free = {rank: (node.cores, node.gpus) for rank, node in self.nodes.items()}
        self.queue, self.live, self.order = [], {}, itertools.count()

    def nodes_up(self):
        return dict(self.nodes)

    def mend_scheduler(self):
        pass

    def times_of(self, job):
        return self.live[job].times

    def submit_task(self, stated, need, urgency, _end):
        times = dict.fromkeys(("submit", "priority"), self.world.now)
        self.live[stated["job"]] = SimpleNamespace(
            job=stated["job"], need=need, times=times, held={}
        )
        heapq.heappush(self.queue, (-urgency, next(self.order), self.live[stated["job"]]))
        self.handle.later(0, self.schedule)

    def place(self, need):
        held, missing = {}, need.nodes or need.cores
        for rank, node in self.nodes.items():
            cores = (need.cores or node.cores) if need.nodes else min(missing, self.free[rank][0])
            has_room = self.free[rank][0] >= cores > 0 and self.free[rank][1] >= need.gpus
            if missing and has_room and node.kind in need.kinds:
                held[rank], missing = cores, missing - (1 if need.nodes else cores)
        return None if missing else held

    def book(self, it, sign):
        for rank, cores in it.held.items():
            free = self.free[rank]
            self.free[rank] = free[0] - sign * cores, free[1] - sign * it.need.gpus

    def schedule(self):
        while self.queue:
            it = self.queue[0][2]
            if self.live.get(it.job) is it:
                it.held = self.place(it.need) or {}
                if not it.held:
                    return
                self.book(it, 1)
                it.times.update(alloc=self.world.now, start=self.world.now)
                self.on_placed(it.job)
                self.handle.later(0, lambda it=it: self.go_on(it, None))
            heapq.heappop(self.queue)

    def go_on(self, it, outcome):
        if self.live.get(it.job) is not it:
            return
        task = self.leaf.next_task(it.job, f"host{min(it.held)}", outcome)
        self.leaf.report()
        if task is None:
            self.end(it, "")
            return
        name, _, limit = task
        runtime, status = self.world.start(name)
        failure = "limit" if 0 < limit < runtime else status and f"exit status {status}"
        runtime = min(runtime, limit or math.inf)
        outcome = {"start": self.world.now, "runtime": runtime, "exit_status": status}
        self.handle.later(runtime, lambda: self.go_on(it, {**outcome, "failure": failure or ""}))

    def end(self, it, failure):
        if self.live.get(it.job) is it:
            del self.live[it.job]
            self.book(it, -1)
            it.times.update(finish=self.world.now, clean=self.world.now)
            self.on_end(it.job, Ending(it.times, failure))
            self.schedule()

    def cancel(self, job, reason):
        self.handle.later(0, lambda it=self.live[job]: self.end(it, reason))

    def lose_node(self, rank):
        del self.nodes[rank]
        for it in [it for it in self.live.values() if rank in it.held]:
            self.end(it, "node-failure")


class World:
    """One run of the script. `behaviour` gives a task's run time and exit status, by its name."""

    def __init__(self, plan, here, behaviour, arguments):
        self.plan, self.here, self.behaviour = json.loads(json.dumps(plan)), here, behaviour
        self.options = parse_options(
            [f"--tasks={here}/tasks.csv", f"--out={here}/tasks-run", *arguments], self.plan
        )
        self.began = self.now = time.time()
        self.expiration = math.inf
        self.events, self.order, self.signals, self.leaves = [], itertools.count(), {}, {}
        # Each task that started, with the seconds since the beginning.
        self.started = []
        self.root = Handle(self)

    def at(self, instant, action):
        heapq.heappush(self.events, (instant, next(self.order), action))

    def after(self, delay, action):
        self.at(self.began + delay, action)
        return self

    def start(self, name):
        self.started.append((name, self.now - self.began))
        return self.behaviour(name)

    def names(self):
        return [name for name, _ in self.started]

    def run(self):
        self.is_running = True
        while self.is_running:
            self.now, _, action = heapq.heappop(self.events)
            assert self.now < self.began + 2000, "the campaign does not end"
            action()

    def kill(self):
        self.left_behind = {path: path.read_bytes() for path in (self.here / "tasks-run").iterdir()}
        raise Killed

    def kill_leaf(self, name):
        self.leaves[name].handle.is_alive = False
        self.dispatcher.child_exited(name, "killed")

    def start_leaves(self):
        for name, feed in self.dispatcher.feeds.items():
            handle = Handle(self)
            jobs = self.leaves[name] = Jobs(self, handle, feed.leaf.nodes)
            jobs.leaf = Leaf(handle, handle, name, jobs, lambda: None)

    def go(self):
        """Returns the exit status, or None if it was killed. `printed` has the output."""
        options, output = self.options, io.TextIOWrapper(io.BytesIO())
        with contextlib.ExitStack() as stack:
            stack.enter_context(mock.patch("time.time", lambda: self.now))
            stack.enter_context(mock.patch("os.fsync"))
            stack.enter_context(contextlib.redirect_stdout(output))
            tasks = Tasks(options.file, self.plan["tasks"], not options.rehearse)
            stack.enter_context(tasks.spool)
            folder = Folder(options.out)
            stack.callback(lambda: folder.lock.close())
            folder.claim(options.resume, options.force, options.rehearse)
            trace = Trace(folder.trace, tasks, options.resume, options.rehearse)
            self.dispatcher = Dispatcher(
                self.root, self.plan, tasks, trace, folder, lambda: self.expiration
            )
            try:
                self.dispatcher.run(self.start_leaves)
            except Killed:
                trace.file.close()
                trace.draft.close()
                for path, content in self.left_behind.items():
                    path.write_bytes(content)
                return None
            status = self.dispatcher.conclude(self.plan)
        self.printed = output.buffer.getvalue().decode()
        return status
