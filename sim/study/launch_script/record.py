"""The trace of what became of every task."""

import csv
import os
import re
import tempfile
from array import array
from typing import BinaryIO, Callable, Dict, Iterator, List, Sequence, Tuple

from campaign import DONE, Result
from formulas import as_it_was, inert
from messages import BadInput, printable
from protocol import EVENTS
from task_file import HEEDED_COLUMNS
from tasks import Kind, Tasks, find
from tree import ROOT

COLUMNS = (
    *HEEDED_COLUMNS,
    *("leaf", "host", "cores_held", "bundle", "attempts", "exit_status"),
    *(f"t_{event}" for event in EVENTS),
    # Last, so that a row that was cut short cannot say `done`.
    *("reason", "state"),
)
# The `reason` of a task that was done only by sleeping.
REHEARSAL = "rehearsal"
# The rows that are drafted together, and what stands in each for its result.
PAGE, GAP = 1024, "\0,\0"
NEEDS_CARE = re.compile(r"""^['+=@\t -]|[",\r\n]""")

Row = Dict[str, str]


def cell(text: str) -> str:
    if not NEEDS_CARE.search(text):
        return text
    text = inert(text)
    return '"{}"'.format(text.replace('"', '""')) if re.search('[",\r\n]', text) else text


def rows_of(path: str) -> Iterator[Tuple[Row, int, int]]:
    """Each whole row of a trace of any release, with its offset and its length in bytes."""
    start = end = 0

    def lines(file: BinaryIO) -> Iterator[str]:
        nonlocal end
        for line in file:
            end += len(line)
            # A file system that crashed may leave zeros.
            yield line.decode("utf-8", "replace").replace("\0", "").lstrip("\ufeff")

    with open(path, "rb") as file:
        reader = csv.reader(lines(file))
        try:
            header = next(reader, [])
            if not {"job_id", "state"} <= set(header):
                raise BadInput(f"{path}: it is no trace of a campaign", "choose another --out")
            start = end
            for cells in reader:
                if len(cells) == len(header):
                    yield dict(zip(header, cells)), start, end - start
                start = end
        except csv.Error as error:
            raise BadInput(f"{path}:{reader.line_num}: {error}", "mend that line") from None


class Trace:
    """Grows as tasks end, so that it outlives a dispatcher that is killed. No row stays in memory."""

    def __init__(self, path: str, tasks: Tasks, resumes: bool, rehearses: bool) -> None:
        self.path, self.tasks, self.rehearses = path, tasks, rehearses
        self.states = bytearray(len(tasks))
        # By position: where the task's row lies in the file. One with no row has no length.
        self.offsets, self.lengths = array("q", [0]) * len(tasks), array("i", [0]) * len(tasks)
        self.kind_cells = [cells_of_kind(kind) for kind in tasks.kinds]
        self.draft = tempfile.TemporaryFile(dir=os.path.dirname(path))  # noqa: SIM115
        self.page_offsets = [0]
        self.begin_file()
        if resumes and os.path.exists(path):
            self.carry_over()
        self.replace_file()

    def begin_file(self) -> None:
        self.file: BinaryIO = open(f"{self.path}.new", "w+b")  # noqa: SIM115
        self.size = self.file.write(",".join(COLUMNS).encode() + b"\n")
        # The header, and the rows of done tasks that the task file no longer has.
        self.preamble_size = self.size

    def replace_file(self) -> None:
        """In one step. The file stays open for more rows."""
        self.sync()
        os.replace(self.file.name, self.path)

    def sync(self) -> None:
        self.file.flush()
        os.fsync(self.file.fileno())

    def put(self, position: int, row: bytes) -> None:
        self.offsets[position], self.lengths[position] = self.size, len(row)
        self.size += self.file.write(row)

    def add(self, position: int, result: Result) -> None:
        if self.rehearses and result.state == "done":
            result = result._replace(reason=REHEARSAL)
        is_measured = result.state == "done" and result.runtime is not None
        runtime = result.runtime if is_measured else self.tasks.runtimes[position]
        self.put(position, self.row(position, runtime or 0, cells_of_result(result)))

    def row(self, position: int, runtime: float, outcome: str) -> bytes:
        tasks = self.tasks
        name, command, after = tasks.text(position)
        size, labels = self.kind_cells[tasks.kind_ids[position]]
        limit = tasks.limits[position]
        return (
            f"{cell(name)},{tasks.submits[position]:.6f},"
            f"{f'{runtime:.6f}' if runtime >= 0 else ''},{f'{limit:.6f}' if limit else ''},{size},"
            f"{after and cell(after)},{tasks.is_barrier[position]},{labels},{cell(command)},{outcome}\n"
        ).encode()

    def draft_page(self) -> bool:
        """Prepares the next rows for `close`, in case their tasks never run. False if none are left.

        A job that is cancelled has 5 s to live, and a million rows take about as long to format.
        """
        start = (len(self.page_offsets) - 1) * PAGE
        if start + PAGE > len(self.tasks):
            return False
        rows = (self.row(at, self.tasks.runtimes[at], GAP) for at in range(start, start + PAGE))
        self.page_offsets.append(self.page_offsets[-1] + self.draft.write(b"".join(rows)))
        return True

    def close(self, excuse: Callable[[int], Result], reasons: "array[int]") -> None:
        """Adds the tasks that never ran, and puts the rows in the order in which a replay needs them.

        Tasks with one state and one of `reasons` have the same excuse.
        """
        old, states, lengths = self.file, self.states, self.lengths
        old.flush()
        old.seek(0)
        self.file = open(f"{self.path}.new", "wb")  # noqa: SIM115
        with old, self.draft, self.file:
            self.file.write(old.read(self.preamble_size))
            last, outcome = None, ""
            for page, start in enumerate(range(0, len(states), PAGE)):
                end = min(start + PAGE, len(states))
                is_uniform = all(
                    column[start:end].count(value) == PAGE
                    for column, value in [
                        (lengths, 0),
                        (states, states[start]),
                        (reasons, reasons[start]),
                    ]
                )
                if is_uniform and page + 1 < len(self.page_offsets):
                    self.draft.seek(self.page_offsets[page])
                    rows = self.draft.read(self.page_offsets[page + 1] - self.page_offsets[page])
                    self.file.write(
                        rows.replace(GAP.encode(), cells_of_result(excuse(start)).encode())
                    )
                    continue
                for at in range(start, end):
                    if lengths[at]:
                        self.file.write(os.pread(old.fileno(), lengths[at], self.offsets[at]))
                        continue
                    if (states[at], reasons[at]) != last:
                        last, outcome = (states[at], reasons[at]), cells_of_result(excuse(at))
                    self.file.write(self.row(at, self.tasks.runtimes[at], outcome))
            self.replace_file()

    def carry_over(self) -> None:
        """Keeps the rows of the tasks that an earlier run has done."""
        tasks = self.tasks
        offsets, lengths, keys, commands = array("q"), array("i"), array("q"), array("q")
        header: List[str] = []
        for row, offset, length in rows_of(self.path):
            if row["state"] == "done" and (row.get("reason") == REHEARSAL) == self.rehearses:
                header = header or list(row)
                name, command = as_it_was(row["job_id"]), as_it_was(row.get("command", ""))
                offsets.append(offset)
                lengths.append(length)
                keys.append(hash((name, command) if tasks.is_numbered else name))
                commands.append(hash(command))
        if tasks.is_numbered:
            own_keys = array("q", (hash(text[:2]) for text in tasks.texts_by_row()))
            rows = find(keys, own_keys)[0]
            moved = self.follow_edits(rows, commands)
        else:
            rows, moved = find(keys, tasks.name_keys)[0], bytearray(len(keys))
        with open(self.path, "rb") as old:

            def kept(index: int) -> bytes:
                text = os.pread(old.fileno(), lengths[index], offsets[index]).rstrip(b"\r\n")
                if tuple(header) == COLUMNS and not moved[index]:
                    return text + b"\n"
                cells = next(csv.reader([text.decode("utf-8", "replace")]))
                return self.brought_up_to_date(dict(zip(header, cells)), rows[index])

            for index in (index for index, row in enumerate(rows) if row < 0):
                self.size += self.file.write(kept(index))
            self.preamble_size = self.size
            for index in (index for index, row in enumerate(rows) if row >= 0):
                self.states[tasks.positions[rows[index]]] = DONE
                self.put(tasks.positions[rows[index]], kept(index))

    def follow_edits(self, rows: "array[int]", commands: Sequence[int]) -> bytearray:
        """Numbers shift when a list is edited, so a done row may stand for any task with its command.

        Completes `rows`, and returns which of them have lost their numbers.
        """
        is_taken, moved = bytearray(len(self.tasks)), bytearray(len(rows))
        spare: Dict[int, List[int]] = {}
        for index in reversed(range(len(rows))):
            if rows[index] >= 0 and not is_taken[rows[index]]:
                is_taken[rows[index]] = True
            else:
                rows[index], moved[index] = -1, True
                spare.setdefault(commands[index], []).append(index)
        for row, (_, command, _) in enumerate(self.tasks.texts_by_row() if spare else ()):
            if not is_taken[row] and spare.get(hash(command)):
                rows[spare[hash(command)].pop()] = row
        return moved

    def brought_up_to_date(self, written: Row, task_row: int) -> bytes:
        """A row of an older release, or of a task that has another number now."""
        row = {column: as_it_was(written.get(column, "")) for column in COLUMNS}
        row["leaf"] = re.sub("^0", ROOT, row["leaf"])
        if task_row >= 0:
            row["job_id"], command, after = self.tasks.text_of_row(task_row)
            row["command"] = row["command"] or command
            if self.tasks.is_numbered:
                row["after"] = after
        elif self.tasks.is_numbered and row["job_id"].isdigit():
            row["job_id"] = f"was-{row['job_id']}"
        return ",".join(map(cell, row.values())).encode() + b"\n"


def cells_of_kind(kind: Kind) -> Tuple[str, str]:
    """Those from `nodes` to `urgency`, and the labels."""
    *counts, memory = kind.size
    units = [(size, name) for size, name in [(2**30, "GB"), (2**20, "MB")] if memory % size == 0]
    size, unit = (units or [(1, "B")])[0]
    amounts = [*(str(count or "") for count in counts), f"{memory // size}{unit}" if memory else ""]
    return ",".join([*amounts, str(kind.urgency)]), ",".join(map(cell, kind.labels))


def cells_of_result(result: Result) -> str:
    times = result.times or {}
    held = result.cores_held if "finish" in times else 0
    counts = (str(count or "") for count in (held, result.bundle, result.attempts))
    status = "" if result.exit_status is None else str(result.exit_status)
    instants = (f"{times[event]:.6f}" if event in times else "" for event in EVENTS)
    reason = result.reason and cell(printable(result.reason))
    return ",".join(
        [result.leaf, cell(result.host), *counts, status, *instants, reason, result.state]
    )
