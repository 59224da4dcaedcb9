"""Measures how a launch script starts and stops on 500,000 tasks, in a test instance of Flux.

Usage: python3 benches/launch_start.py HIERSIM_BINARY [TASKS]
"""

import json
import os
import random
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

# Long enough for the dispatcher to route every task.
RUN_S = 8
TICKS_PER_S = os.sysconf("SC_CLK_TCK")
BATCH = """
job=$(flux batch --output=batch.out tree.sh "$@")
until [ -e cancel ]; do sleep 0.1; done
flux cancel "$job"
flux job status "$job"
"""


def command(number: int) -> str:
    return f"touch started; sleep 600; ./dock ligands/{number:07}.sdf >scores/{number:07}.out"


def listed(count: int) -> Iterator[str]:
    return map(command, range(count))


def tabled(count: int) -> Iterator[str]:
    """Every second task comes after the one before it."""
    draw = random.Random(1)
    yield "job_id,submit,runtime,cores,class,after,command"
    for n in range(count):
        kind, after = ("look", f"task-{n - 1}") if n % 2 else ("sim", "")
        yield f"task-{n},0,{draw.uniform(5, 50):.3f},1,{kind},{after},{command(n)}"


def wait_for(condition: Callable[[], bool]) -> float:
    """Returns the seconds since the computer started, as /proc counts them."""
    deadline = time.monotonic() + 120
    while not condition():
        if time.monotonic() > deadline:
            sys.exit("gave up waiting for the script")
        time.sleep(0.01)
    return time.clock_gettime(time.CLOCK_BOOTTIME)


def measure(hiersim: str, lines: Iterator[str], bundle: int) -> tuple[float, ...]:
    """Seconds from the script's start to that of a task, its CPU in those, peak MB, and seconds to a whole trace."""
    with tempfile.TemporaryDirectory() as folder:
        here = Path(folder)
        (here / "tasks").write_text("\n".join(lines) + "\n")
        advise = "advise --machine=node:1/core:2 --njobs=1 --shape=1 --script=tree.sh"
        subprocess.run([hiersim, *advise.split()], cwd=here, capture_output=True, check=True)
        start = ["flux", "start", "-Stbon.interface-hint=lo", "sh", "-c", BATCH, "sh"]
        options = ["--tasks=tasks", f"--bundle={bundle}"]
        with subprocess.Popen([*start, *options], cwd=here, stderr=subprocess.DEVNULL):
            try:
                started = wait_for((here / "started").exists)
                status = here / "tasks-run/status.json"
                process = Path("/proc", str(json.loads(status.read_text())["pid"]))
                fields = (process / "stat").read_text().rpartition(")")[2].split()
                user, system, began = (int(fields[at]) / TICKS_PER_S for at in (11, 12, 19))
                time.sleep(RUN_S)
                (peak_kb,) = re.findall(r"VmHWM:\s*(\d+)", (process / "status").read_text())
            finally:
                (here / "cancel").touch()
            cancelled = time.clock_gettime(time.CLOCK_BOOTTIME)
            ended = wait_for(lambda: bool(json.loads(status.read_text())["has_ended"]))
    return started - began, user + system, int(peak_kb) * 1024 / 1e6, ended - cancelled


def main() -> None:
    hiersim, count = os.path.abspath(sys.argv[1]), int([*sys.argv, "500000"][2])
    print(f"{'tasks':6}{'bundle':>8}{'start_s':>9}{'cpu_s':>7}{'peak_mb':>9}{'stop_s':>8}")
    for name, lines in ("list", listed), ("table", tabled):
        for bundle in 1, 100:
            start, cpu, peak, stop = measure(hiersim, lines(count), bundle)
            print(f"{name:6}{bundle:8}{start:9.2f}{cpu:7.2f}{peak:9.0f}{stop:8.2f}", flush=True)


if __name__ == "__main__":
    main()
