"""Reads the tasks: a native trace that has a `command` column."""

import csv
import itertools
import math
import re
from typing import Dict, Iterator, List, NamedTuple, Optional, Tuple

from formulas import as_it_was

LABELS = ("class", "user", "queue")
ALIASES = {"estimate": "limit", "procs": "cores"}
MISSING = {"", "-", "na", "n/a", "null", "none", "unknown"}
SECONDS_IN = {"us": 1e-6, "ms": 1e-3, "s": 1, "sec": 1, "m": 60, "min": 60, "h": 3600, "d": 86400}
HEEDED = {"job_id", "submit", "runtime", "limit", "nodes", "cores", "gpus", "urgency", "after"}
HEEDED |= {"barrier", "command", *LABELS}
DEFAULT_URGENCY = 16
HIGHEST_URGENCY = 31

Row = Dict[str, str]


class BadInput(Exception):
    """Stops the script before anything has run."""

    def __init__(self, problem: str, remedy: str) -> None:
        super().__init__(f"{problem}\n  help: {remedy}")


class Size(NamedTuple):
    """Totals for a task. Nodes without cores are whole nodes."""

    nodes: int
    cores: int
    gpus: int


class Task(NamedTuple):
    name: str
    command: str
    # Seconds, like the limit.
    submit: float
    limit: Optional[float]
    size: Size
    urgency: int
    after: Tuple[str, ...]
    is_barrier: bool
    # In the order of LABELS, and empty where it has none.
    labels: Tuple[str, ...]
    line: int


def read_rows(path: str) -> Iterator[Tuple[int, Row]]:
    """Each row with its line. The header is the first line that names `job_id`."""
    line = 0
    try:
        with open(path, encoding="utf-8-sig", newline="") as file:
            for line, text in enumerate(file, 1):
                if not text.startswith("#") and re.search("job[ _]?id", text, re.IGNORECASE):
                    break
            else:
                raise BadInput(f"{path}: no column is named `job_id`", "save it as CSV, in UTF-8")
            titles = line - 1
            reader = csv.reader(
                itertools.chain([text], file),
                delimiter=max(",;\t|", key=text.count),
                skipinitialspace=True,
                strict=True,
            )
            header = [column_name(cell) for cell in next(reader)]
            for name in filter(None, header):
                if header.count(name) > 1:
                    raise BadInput(f"{path}:{line}: two columns are {name!r}", "remove one")
            for cells in reader:
                line = titles + reader.line_num
                if not "".join(cells).strip() or cells[0].startswith("#"):
                    continue
                if len(cells) != len(header):
                    raise BadInput(
                        f"{path}:{line}: it has {len(cells)} fields, and the header {len(header)}",
                        "put a command that holds the delimiter in double quotes",
                    )
                yield line, dict(zip(header, map(str.strip, cells)))
    except OSError as error:
        raise BadInput(f"cannot read {path}: {error.strerror}", "check the path") from None
    except UnicodeError:
        # Replacing a byte, as the simulator does, would run another command than the user's.
        raise BadInput(f"{path}: it is not UTF-8", "save it as CSV, in UTF-8") from None
    except csv.Error as error:
        raise BadInput(f"{path}:{line + 1}: {error}", "check the quotes of that row") from None


def column_name(cell: str) -> str:
    name = cell.strip().lower().replace(" ", "_").replace("jobid", "job_id")
    return ALIASES.get(name, name)


def seconds(text: str) -> float:
    """Reads `5400`, `1.5h` or `01:30:00`."""
    clock = re.fullmatch(r"(?:(\d+)-)?(\d+):(\d\d):(\d\d(?:\.\d+)?)", text)
    if clock:
        return sum(float(part or 0) * n for part, n in zip(clock.groups(), (86400, 3600, 60, 1)))
    unit = re.fullmatch(r"([\d.]+) ?([a-z]+)", text)
    if unit and unit.group(2) in SECONDS_IN:
        return float(unit.group(1)) * SECONDS_IN[unit.group(2)]
    return float(text)


def make_task(row: Row, line: int, rehearses: bool) -> Task:
    def cell(column: str) -> str:
        text = row.get(column, "")
        return "" if text.lower() in MISSING else text

    def refusal(column: str, problem: str, remedy: str) -> BadInput:
        return BadInput(f"`{column}` is {row.get(column, '')!r}, which {problem}", remedy)

    def time(column: str) -> float:
        try:
            value = seconds(cell(column) or "0")
        except ValueError:
            value = math.nan
        if not 0 <= value < math.inf:
            raise refusal(column, "is not a time", "write it as in 5400, 1.5h or 01:30:00")
        return value

    def count(column: str, default: int = 0) -> int:
        digits = re.fullmatch(r"([0-9]{1,9})(\.0*)?", cell(column) or str(default))
        if not digits:
            raise refusal(column, "is not a count", "give a whole number")
        return int(digits.group(1))

    command = f"sleep {time('runtime'):.6f}" if rehearses else row.get("command", "")
    if not command or "\0" in command:
        raise refusal("command", "cannot be run", "give each task a command, or add --rehearse")
    if not row["job_id"]:
        raise refusal("job_id", "is no name", "give each task an id")
    urgency = count("urgency", DEFAULT_URGENCY)
    if urgency > HIGHEST_URGENCY:
        raise refusal("urgency", "is over the highest", f"give 0 to {HIGHEST_URGENCY}")
    barrier = cell("barrier").lower()
    if barrier not in ("", "0", "0.0", "false", "no", "1", "1.0", "true", "yes"):
        raise refusal("barrier", "is neither true nor false", "write 1 or 0")
    nodes = count("nodes")
    has_no_limit = cell("limit").lower() in ("-1", "inf", "unlimited")
    return Task(
        name=as_it_was(row["job_id"]),
        command=command,
        submit=time("submit"),
        limit=None if has_no_limit else time("limit") or None,
        size=Size(nodes, count("cores") or int(nodes == 0), count("gpus")),
        urgency=urgency,
        after=tuple(re.findall("[^ ,;]+", as_it_was(cell("after")))),
        is_barrier=barrier in ("1", "1.0", "true", "yes"),
        labels=tuple(as_it_was(cell(label)) for label in LABELS),
        line=line,
    )


def read_tasks(path: str, rehearses: bool) -> Tuple[List[Task], List[str]]:
    """The tasks in order of submission, and notes on what is not heeded."""
    tasks = []
    unheeded = set()
    for line, row in read_rows(path):
        try:
            tasks.append(make_task(row, line, rehearses))
        except BadInput as error:
            error.args = (f"{path}:{line}: {error}",)
            raise
        unheeded |= {name for name in row.keys() - HEEDED if row[name].lower() not in MISSING}
    if not tasks:
        raise BadInput(f"{path}: it has no tasks", "add a row for each")
    tasks.sort(key=lambda task: task.submit)
    earlier = set()
    for task in tasks:
        place = f"{path}:{task.line}"
        if task.name in earlier:
            raise BadInput(f"{place}: two tasks have the id {task.name!r}", "rename one")
        for name in task.after:
            if name not in earlier:
                raise BadInput(
                    f"{place}: task {task.name!r} comes after {name!r}, which is no earlier task",
                    "correct the id, or move that task up",
                )
        earlier.add(task.name)
    return tasks, [f"the column {name!r} is ignored" for name in sorted(unheeded)]


def in_class_order(tasks: List[Task], classes: List[str]) -> List[Task]:
    """As `--order` does: the tasks of one instant go class by class, behind those they come after."""
    batches: List[List[Task]] = []
    for task in tasks:
        if task.is_barrier or not batches or task.submit != batches[-1][0].submit:
            batches.append([])
        batches[-1].append(task)
    ordered = []
    for batch in batches:
        ranks: Dict[str, int] = {}
        for task in batch:
            own = classes.index(task.labels[0]) if task.labels[0] in classes else len(classes)
            ranks[task.name] = max([own, *(ranks.get(name, 0) for name in task.after)])
        first, *rest = sorted(batch, key=lambda task: ranks[task.name])
        ordered.append(first._replace(is_barrier=batch[0].is_barrier))
        ordered += [task._replace(is_barrier=False) if task.is_barrier else task for task in rest]
    return ordered
