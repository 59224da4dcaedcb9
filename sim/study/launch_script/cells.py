"""Reads the cells of a task file as hiersim does. A `ValueError` holds the fault and its remedy."""

import functools
import math
import re
from typing import Tuple

from formulas import as_it_was

MISSING = {"", "-", "na", "n/a", "#n/a", "null", "none", "unknown", "unlimited", "nat", "\\n"}
SECONDS_IN = {
    name: length
    for length, names in [
        (1e-9, "ns nsec"),
        (1e-6, "us usec"),
        (1e-3, "ms msec millis"),
        (1, "s sec secs second seconds"),
        (60, "m min mins minute minutes"),
        (3600, "h hr hrs hour hours"),
        (86400, "d day days"),
        (604800, "w week weeks"),
    ]
    for name in names.split()
}
# Slurm's database has this and larger numbers for "no limit".
ENDLESS_S = 2**31 - 1
# Stands for a time that is not stated.
UNSTATED = -1.0


def text_of(cell: str) -> str:
    text = cell.strip()
    return "" if text.lower() in MISSING else as_it_was(text)


def number(text: str) -> float:
    """NaN if it is none. `1,500` is none, as its comma may group digits or mark decimals."""
    if re.fullmatch(r"[+-]?(\d+\.?\d*|\.\d+|\d+,(?!\d{3}$)\d+|0,\d+)([eE][+-]?\d+)?", text):
        return float(text.replace(",", "."))
    return math.nan


@functools.lru_cache(1024)
def seconds(cell: str) -> float:
    """Reads `5400`, `1.5h`, `1h 30min` or `01:30:00`."""
    text = text_of(cell)
    value = number(text or "-1")
    clock = re.fullmatch(r"(?:(\d+)(?:-| days?,? ))?(\d+):(\d\d):(\d\d(?:\.\d+)?)", text)
    if clock:
        value = sum(float(part or 0) * n for part, n in zip(clock.groups(), (86400, 3600, 60, 1)))
    elif re.fullmatch(r"([\d.]+ ?[a-z]+ ?)+", text):
        parts = re.findall(r"([\d.]+) ?([a-z]+)", text)
        value = sum(number(count) * SECONDS_IN.get(unit, math.nan) for count, unit in parts)
    if not math.isfinite(value):
        raise ValueError("is not a length of time", "write it as in 5400, 1.5h or 01:30:00")
    return UNSTATED if value < 0 else value


def limit(cell: str) -> float:
    """0 for none."""
    if cell.strip().lower() in ("inf", "infinite", "infinity", "∞", "partition_limit"):
        return 0.0
    return seconds(cell) if 0 < seconds(cell) < ENDLESS_S else 0.0


def count(cell: str, default: int = 0) -> int:
    value = number(text_of(cell) or "-1")
    if value == -1:
        return default
    if not (0 <= value < 1e15 and value.is_integer()):
        raise ValueError("is not a count", "give a whole number")
    return int(value)


def flag(cell: str) -> bool:
    text = text_of(cell).lower()
    if text not in ("", "0", "0.0", "false", "no", "1", "1.0", "true", "yes"):
        raise ValueError("is neither true nor false", "write 1 or 0")
    return text in ("1", "1.0", "true", "yes")


def memory(cell: str, unit: int) -> Tuple[float, str]:
    """Bytes, and what they are for: `node`, `core`, or nothing for the whole task."""
    pattern = r"([-+\d.,e]+) ?(?:([kmgt])(?:i?b)?|(b))?(?: ?/ ?(node|cpu|core))?"
    parts = re.fullmatch(pattern, text_of(cell).lower() or "0")
    if not parts or not math.isfinite(number(parts.group(1))):
        raise ValueError("is not an amount of memory", "write it as in 4GB, 2GB/node or 500MB/cpu")
    amount, prefix, is_bytes, each = parts.groups()
    if prefix or is_bytes:
        unit = 1024 ** "bkmgt".index(prefix or is_bytes)
    return max(number(amount), 0) * unit, (each or "").replace("cpu", "core")
