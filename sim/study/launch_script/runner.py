"""The one process of each Flux job. It asks its leaf for the job's tasks, and runs them in turn.

It starts once for every job, so it imports little, and none of the script's other files.

All runners on a host append to one log. A line there has three fields, with tabs between them: a
task's name in JSON, the time at which its attempt began, and a mark with some text. After `$` comes
the command in JSON, after `|` a line of output, and after `+` a part of a line.
"""

import json
import os
import signal
import sys
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Callable, Dict, Optional

# Flux kills a job 5 s after asking it to end, and would leave the task's processes behind.
KILL_DELAY_S = 4.0
# Between two looks at whether Flux's job shell is still there.
WATCH_S = 2.0
SERVICE = b"hiersim-leaf"


class Runner:
    def __init__(self, folder: str, environment: "Dict[bytes, bytes]") -> None:
        self.host, self.environment, self.shell = os.uname().nodename, environment, os.getppid()
        flags = os.O_WRONLY | os.O_APPEND | os.O_CREAT
        self.log = os.open(os.path.join(folder, f"tasks-{self.host}.log"), flags, 0o666)
        self.nothing = os.open(os.devnull, os.O_RDONLY)
        # The running task's process group, or 0, and the pipe that has its output.
        self.group = self.output = 0
        # When the task is next to be signalled, on the monotonic clock.
        self.due = float("inf")
        self.was_signalled = self.is_interrupted = False
        for number in signal.SIGALRM, signal.SIGTERM, signal.SIGHUP, signal.SIGINT:
            signal.signal(number, self.on_signal)
        for number in signal.SIGUSR1, signal.SIGUSR2:
            signal.signal(number, lambda number, _: self.send(number))

    def send(self, number: int) -> None:
        try:
            if self.group:
                os.killpg(self.group, number)
        except (ProcessLookupError, PermissionError):
            pass

    def on_signal(self, number: int, _frame: object) -> None:
        if not self.group:
            sys.exit(128 + number)
        is_own_timer = number == signal.SIGALRM and not signal.getitimer(signal.ITIMER_REAL)[0]
        if not is_own_timer or os.getppid() != self.shell:
            self.is_interrupted = True
        if self.was_signalled and time.monotonic() >= self.due:
            self.send(signal.SIGKILL)
            # A process that has left the group may still hold the pipe.
            os.dup2(self.nothing, self.output)
            self.due = float("inf")
        elif not self.was_signalled and (self.is_interrupted or time.monotonic() >= self.due):
            self.send(number)
            self.was_signalled, self.due = True, time.monotonic() + KILL_DELAY_S
        self.set_timer()

    def set_timer(self) -> None:
        signal.setitimer(signal.ITIMER_REAL, min(max(self.due - time.monotonic(), 1e-3), WATCH_S))

    def run(self, name: str, command: str, limit: float) -> "Dict[str, Any]":
        """Returns when the command has exited, and nothing more can come of its output."""
        start, began = time.time(), time.monotonic()
        prefix = f"{json.dumps(name)}\t{start:.6f}\t".encode()
        os.write(self.log, prefix + b"$" + json.dumps(command).encode() + b"\n")
        self.was_signalled, self.due = False, began + (limit or float("inf"))
        self.spawn(name, command)
        try:
            self.set_timer()
            for chunk in iter(lambda: os.read(self.output, 65536), b""):
                *lines, rest = chunk.split(b"\n")
                marked = [b"|" + line for line in lines] + [b"+" + rest] * bool(rest)
                # One write, so that it is not mixed with those of other runners.
                os.write(self.log, b"".join(prefix + line + b"\n" for line in marked))
            status = os.waitpid(self.group, 0)[1]
        except BaseException:
            self.send(signal.SIGKILL)
            raise
        signal.setitimer(signal.ITIMER_REAL, 0)
        if self.was_signalled:
            self.send(signal.SIGKILL)
        group, self.group = self.group, 0
        os.close(self.output)
        runtime = time.monotonic() - began
        if b"HIERSIM_INSTANCES" in self.environment:
            end_instance(os.path.join(self.environment[b"HIERSIM_INSTANCES"], b"%d" % group))
        if os.WIFSIGNALED(status):
            code, failure = 128 + os.WTERMSIG(status), f"killed by signal {os.WTERMSIG(status)}"
        else:
            code = os.WEXITSTATUS(status)
            failure = f"exit status {code}" if code else ""
        if self.was_signalled:
            failure = f"it reached its limit of {limit:g} s"
        return {"start": start, "runtime": runtime, "exit_status": code, "failure": failure}

    def spawn(self, name: str, command: str) -> None:
        self.output, inlet = os.pipe()
        group = os.fork()
        if group:
            self.group = group
            os.close(inlet)
            return
        try:
            os.setpgid(0, 0)
            for source, target in (self.nothing, 0), (inlet, 1), (inlet, 2):
                os.dup2(source, target)
            # Python ignores these, and a program would inherit that.
            for number in signal.SIGPIPE, signal.SIGXFSZ:
                signal.signal(number, signal.SIG_DFL)
            self.environment[b"HIERSIM_TASK"] = name.encode()
            self.environment[b"HIERSIM_TASK_PID"] = b"%d" % os.getpid()
            os.execve(b"/bin/sh", [b"/bin/sh", b"-c", b"--", command.encode()], self.environment)
        except OSError as error:
            os.write(2, f"cannot run the command: {error.strerror}\n".encode())
        finally:
            os._exit(127)


def end_instance(folder: bytes) -> None:
    """Ends the instance that `flux_on_demand.sh` has started for a task, if it has."""
    try:
        with open(os.path.join(folder, b"ready")) as file:
            os.kill(int(file.read().split()[0]), signal.SIGTERM)
    except (FileNotFoundError, ProcessLookupError):
        return
    deadline = time.monotonic() + 30
    while not os.path.exists(os.path.join(folder, b"ended")) and time.monotonic() < deadline:
        time.sleep(0.02)


def task_environment(inherited: "Dict[bytes, bytes]", has_instance: bool) -> "Dict[bytes, bytes]":
    """Flux names a job's GPUs only in CUDA_VISIBLE_DEVICES, which AMD's HSA and OpenMP do not read."""
    environment = dict(inherited)
    # Slurm sets these to all the GPUs of a node.
    for name in b"ROCR_VISIBLE_DEVICES", b"HIP_VISIBLE_DEVICES", b"GPU_DEVICE_ORDINAL":
        environment.pop(name, None)
    if has_instance:
        # Its jobs get the node's own numbers for GPUs, which HIP reads only if none is hidden.
        return environment
    gpus = environment.get(b"CUDA_VISIBLE_DEVICES", b"-1")
    if gpus != b"-1":
        # HIP counts among those that ROCR leaves, and would otherwise read CUDA's numbers.
        counted = b",".join(b"%d" % index for index in range(gpus.count(b",") + 1))
        environment.update({b"ROCR_VISIBLE_DEVICES": gpus, b"HIP_VISIBLE_DEVICES": counted})
    here = os.fsencode(os.path.dirname(os.path.abspath(__file__)))
    environment[b"HIERSIM_INSTANCES"] = here
    environment[b"PATH"] = here + b":" + environment.get(b"PATH", os.defpath.encode())
    return environment


def connect(has_instance: bool) -> "Callable[[Dict[str, Any]], Any]":
    """Calls the leaf through Flux's C library. The `flux` package takes ten times as long to load."""
    from _flux._core import ffi, lib

    handle = lib.flux_open(ffi.NULL, 0)
    if handle and has_instance:
        handle = lib.flux_open(lib.flux_attr_get(handle, b"parent-uri"), 0)

    def call(request: "Dict[str, Any]") -> "Any":
        answer = ffi.new("char **")
        future = handle and lib.flux_rpc(
            handle, SERVICE + b".next", json.dumps(request).encode(), 0, 0
        )
        if not future or lib.flux_rpc_get(future, answer) < 0:
            sys.exit(f"cannot reach the leaf: {os.strerror(ffi.errno)}")
        task = json.loads(ffi.string(answer[0]))["task"]
        lib.flux_future_destroy(future)
        return task

    return call


def serve(runner: Runner, job: int, call: "Callable[[Dict[str, Any]], Any]") -> int:
    """A task that was interrupted has no outcome. The leaf hears of that from Flux."""
    outcome: Optional[Dict[str, Any]] = None
    while not runner.is_interrupted:
        task = call({"job": job, "host": runner.host, "outcome": outcome})
        if task is None:
            return 0
        outcome = runner.run(*task)
    return 128 + signal.SIGTERM


if __name__ == "__main__":
    job, mode, *import_paths = sys.argv[1:]
    sys.path += import_paths
    environment = task_environment(dict(os.environb), mode == "instance")
    runner = Runner(os.environ["HIERSIM_OUT"], environment)
    sys.exit(serve(runner, int(job), connect(mode == "instance")))
