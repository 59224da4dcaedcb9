"""What the script tells its user."""

import os
import sys
from typing import Callable, TextIO


class BadInput(Exception):
    """Stops the script before any task has run."""

    def __init__(self, problem: str, remedy: str) -> None:
        super().__init__(f"{problem}\n  help: {remedy}")


def write_lines(stream: TextIO, *lines: str) -> None:
    """A batch job may have no locale, and a name may be in any script."""
    stream.buffer.write("".join(f"{line}\n" for line in lines).encode("utf-8", "replace"))
    stream.flush()


def say(*lines: str) -> None:
    write_lines(sys.stdout, *lines)


def warn(message: str) -> None:
    write_lines(sys.stderr, f"warning: {message}")


def complain(message: object) -> None:
    write_lines(sys.stderr, f"error: {message}")


def exit_with(main: Callable[[], int]) -> None:
    try:
        sys.exit(main())
    except BadInput as mistake:
        complain(mistake)
    except BrokenPipeError:
        # As when the output goes to `head`. Python would complain again as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
    except OSError as error:
        if error.filename is None:
            raise
        complain(BadInput(f"cannot use {error.filename}: {error.strerror}", "choose another --out"))
    sys.exit(2)


def printable(text: str) -> str:
    """On one line, and with nothing that a terminal would obey."""
    return " ".join("".join(c if c.isprintable() else " " for c in text).split())


def clock_time(seconds: float) -> str:
    """As in `1:02:03`."""
    minutes, rest = divmod(round(max(seconds, 0)), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{rest:02}"
