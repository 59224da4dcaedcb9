"""Shows how far a long call has come, and passes on its warnings."""

from __future__ import annotations

import sys
import time
import warnings
from collections.abc import Sequence
from typing import final

from ._errors import InputWarning

# Where the line can be written over, and where each stays, as in a batch job's log.
FIRST_LINE_AFTER_S = {True: 1.0, False: 10.0}
REDRAW_S = 0.25
LONGEST_GAP_S = 640.0
MOST_WARNINGS = 10


@final
class Progress:
    """A line on standard error, for a call that lasts. Use it in a `with`."""

    def __init__(self) -> None:
        is_terminal = sys.stderr is not None and sys.stderr.isatty()
        self.is_live = is_terminal or "ipykernel" in sys.modules
        self.began = time.monotonic()
        self.due_s = FIRST_LINE_AFTER_S[self.is_live]
        self.width = 0

    def __enter__(self) -> Progress:
        return self

    def __call__(self, done: float, total: int | None) -> None:
        elapsed_s = time.monotonic() - self.began
        if elapsed_s < self.due_s:
            return
        what = f"searching, at run {int(done) + 1}"
        if total is not None:
            what = f"{done / max(total, 1):.0%} of {total} run{'' if total == 1 else 's'}"
        line = f"hiersim: {what} after {elapsed_s:.0f} s"
        if self.is_live:
            self.due_s, self.width = elapsed_s + REDRAW_S, max(self.width, len(line))
            print(f"\r{line:{self.width}}", end="", file=sys.stderr, flush=True)
        else:
            self.due_s = elapsed_s + min(elapsed_s, LONGEST_GAP_S)
            print(line, file=sys.stderr, flush=True)

    def __exit__(self, *_: object) -> None:
        if self.width:
            print(f"\r{'':{self.width}}\r", end="", file=sys.stderr, flush=True)


def warn(messages: Sequence[str]) -> None:
    """Blames the line that called the public function which calls this."""
    shown = list(messages[:MOST_WARNINGS])
    if len(messages) > MOST_WARNINGS:
        shown.append(f"there are {len(messages) - MOST_WARNINGS} more; `.warnings` has them all")
    for message in shown:
        warnings.warn(message, InputWarning, stacklevel=3)
