"""The folder of a campaign, which one run at a time may use. It may be read at any time."""

import fcntl
import json
import os
import socket
import time
from typing import Optional

from messages import BadInput
from record import REHEARSAL, rows_of
from tree import Json

# Between two writes of the status.
HEARTBEAT_S = 2.0
# A run that has been silent for so long is taken to have been killed.
SILENCE_S = 60.0


class Folder:
    def __init__(self, path: str) -> None:
        self.path = path
        self.trace = os.path.join(path, "trace.csv")
        self.status_file = os.path.join(path, "status.json")

    def claim(self, resumes: bool, forces: bool, rehearses: bool) -> None:
        """Until this process ends."""
        os.makedirs(self.path, exist_ok=True)
        self.lock = open(os.path.join(self.path, ".lock"), "a")  # noqa: SIM115
        busy = BadInput(
            f"another run is using {self.path}", "wait for it, or cancel it; see --status"
        )
        is_locked = False
        try:
            fcntl.flock(self.lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            is_locked = True
        except BlockingIOError:
            raise busy from None
        except OSError:
            pass
        # Parallel file systems are often mounted with no locks, or with locks for one node only.
        status = self.status()
        is_seen_by_lock = (
            is_locked and status is not None and status["host"] == socket.gethostname()
        )
        if status and is_running(status) and not is_seen_by_lock:
            time.sleep(4 * HEARTBEAT_S)
            if self.status() != status:
                raise busy
        if not os.path.exists(self.trace):
            return
        done = (row for row, *_ in rows_of(self.trace) if row["state"] == "done")
        if rehearses and any(row.get("reason") != REHEARSAL for row in done):
            raise BadInput(f"{self.trace} is of a real run", "rehearse with another --out")
        if not (resumes or forces):
            raise BadInput(
                f"{self.trace} exists", "add --resume to go on from it, or --force to start again"
            )

    def status(self) -> Optional[Json]:
        try:
            with open(self.status_file, encoding="utf-8") as file:
                return dict(json.load(file))
        except (OSError, ValueError):
            return None

    def write_status(self, status: Json) -> None:
        with open(f"{self.status_file}.new", "w", encoding="utf-8") as file:
            json.dump({**status, "host": socket.gethostname(), "pid": os.getpid()}, file)
        os.replace(file.name, self.status_file)


def is_running(status: Json) -> bool:
    if status["host"] == socket.gethostname() and not os.path.exists(f"/proc/{status['pid']}"):
        return False
    return not status["has_ended"] and time.time() - status["updated"] < SILENCE_S
