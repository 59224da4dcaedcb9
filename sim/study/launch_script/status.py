"""`--status` and `--log`, which read a campaign's folder and need no Flux."""

import glob
import json
import os
import sys
import time
from collections import Counter, defaultdict
from typing import Dict, Iterator, List, Optional, Tuple

from folder import Folder, is_running
from formulas import as_it_was
from messages import BadInput, clock_time, printable, say, write_lines
from record import REHEARSAL, rows_of
from summary import NAMES_SHOWN, counts_in_words, listing, outlook


def require_trace(folder: Folder) -> None:
    if not os.path.exists(folder.trace):
        problem = f"no campaign has started in {folder.path}"
        raise BadInput(problem, "wait for the batch job, or give the --tasks or --out that it has")


def print_status(folder: Folder) -> None:
    require_trace(folder)
    status, now = folder.status(), time.time()
    recorded: Dict[str, int] = Counter()
    examples: Dict[str, List[Tuple[str, str]]] = defaultdict(list)
    is_rehearsal = False
    for row, *_ in rows_of(folder.trace):
        state, reason = printable(row["state"]), as_it_was(row.get("reason", ""))
        recorded[state] += 1
        is_rehearsal = is_rehearsal or reason == REHEARSAL
        if state not in ("done", "skipped") and len(examples[state]) < NAMES_SHOWN:
            examples[state].append((as_it_was(row["job_id"]), reason))
    what = "The rehearsal" if is_rehearsal else "The campaign"
    if status and is_running(status):
        say(f"{what} has been running for {clock_time(now - status['began'])}.")
        say(counts_in_words(status["counts"]), outlook(status, now))
    else:
        unrecorded = sum(status["counts"].values()) - sum(recorded.values()) if status else 0
        was_killed = status is not None and not status["has_ended"]
        say(f"{what} was killed. Go on with --resume." if was_killed else f"{what} has ended.")
        say(counts_in_words({**recorded, "with no result": max(unrecorded, 0)}))
    for state, listed in examples.items():
        say(*listing(state, recorded[state], listed))


def entries(path: str, name: Optional[bytes]) -> Iterator[Tuple[bytes, bytes, bytes, bytes]]:
    """Each line's task, attempt, mark and text, as `runner.py` writes them."""
    with open(path, "rb") as file:
        for line in file:
            if name is None or line.startswith(name + b"\t"):
                fields = line.split(b"\t", 2)
                if len(fields) == 3:
                    yield fields[0], fields[1], fields[2][:1], fields[2][1:]


def print_log(folder: Folder, task: str) -> None:
    """The output of every attempt, in order. What stands between them goes to standard error."""
    require_trace(folder)
    task = os.fsencode(task).decode("utf-8", "replace")
    name = json.dumps(task).encode()
    rows = [row for row, *_ in rows_of(folder.trace) if as_it_was(row["job_id"]) == task]
    # The numbers of a list shift when it is edited, so there the command says which task it was.
    command = None
    if rows and (folder.status() or {}).get("is_numbered"):
        command = json.dumps(as_it_was(rows[-1]["command"])).encode() + b"\n"
    attempts = [
        (float(stamp), stamp, path, own, text)
        for path in glob.glob(os.path.join(glob.escape(folder.path), "tasks-*.log"))
        for own, stamp, mark, text in entries(path, None if command else name)
        if mark == b"$" and command in (None, text)
    ]
    attempts = sorted([attempt for attempt in attempts if attempt[3] == name] or attempts)
    if not attempts:
        why = (
            f"it is {printable(rows[-1]['state'])}" if rows else "it has not started, or is no task"
        )
        problem = f"{folder.path} has no output of task {task!r}: {why}"
        raise BadInput(problem, "give a `job_id`, or the number of a command in a list, from 1")
    for start, stamp, path, own, text in attempts:
        when = time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(start))
        host = os.path.basename(path)[len("tasks-") : -len(".log")]
        write_lines(sys.stderr, printable(f"== {when} on {host}: {json.loads(text)}"))
        for _, other, mark, line in entries(path, own):
            if other == stamp and mark != b"$":
                sys.stdout.buffer.write(line if mark == b"|" else line[:-1])
        sys.stdout.flush()
