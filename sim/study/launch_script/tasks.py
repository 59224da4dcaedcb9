"""The tasks of a campaign, checked and in order.

There may be millions. So they are read by the column, their numbers are kept in arrays, and their
text is kept in a temporary file.
"""

import functools
import gc
import itertools
import marshal
import math
import operator
import os
import tempfile
from array import array
from typing import Any, Callable, Dict, Iterator, List, NamedTuple, Sequence, Set, Tuple

import cells
import order
from formulas import as_it_was
from messages import BadInput
from protocol import DEFAULT_URGENCY, HIGHEST_URGENCY
from sizing import Size
from task_file import HEEDED_COLUMNS, LABELS, TaskFile
from tree import Json

KIND_COLUMNS = ("nodes", "cores", "gpus", "memory", "urgency", *LABELS)
ROWS_IN_BLOCK = 256

Block = Dict[str, Sequence[str]]


class Kind(NamedTuple):
    """What like tasks have in common."""

    size: Size
    urgency: int
    # In the order of LABELS, and empty where it has none.
    labels: Tuple[str, ...]


class Text(NamedTuple):
    name: str
    command: str
    # Names, with spaces between them.
    after: str


def find(wanted: Sequence[int], keys: Sequence[int]) -> Tuple["array[int]", bool]:
    """The index in `keys` of each wanted one, or -1, and whether `keys` are all different.

    It takes half of them at a time, as this table is the peak of the script's memory.
    """
    found, are_different = array("i", [-1]) * len(wanted), True
    half = len(keys) // 2
    for start, end in (0, half), (half, len(keys)):
        table = dict(zip(itertools.islice(keys, start, end), itertools.count(start)))
        found = array("i", map(table.get, wanted, found))
        is_apart = table.keys().isdisjoint(itertools.islice(keys, end, None))
        are_different = are_different and is_apart and len(table) == end - start
        del table
    return found, are_different


class Tasks:
    """A task goes by its *position* in the order of submission. Its *row* is its place in the file.

    `settings` is the plan's `tasks`, which fills the gaps of the file. A name stands for itself by
    its hash, which has 64 bits and differs from run to run.
    """

    def __init__(self, path: str, settings: Json, needs_commands: bool = True) -> None:
        self.file, self.settings, self.needs_commands = TaskFile(path), settings, needs_commands
        self.is_numbered = "job_id" not in self.file.columns
        self.kinds: List[Kind] = []
        # By position. Times are in seconds. A run time may be UNSTATED, and a limit 0 for none.
        self.submits, self.runtimes, self.limits = array("d"), array("d"), array("d")
        self.kind_ids, self.is_barrier = array("i"), bytearray()
        # By row. The parents of a row end at the next one's `first_parents`.
        self.name_keys, self.first_parents = array("q"), array("i", [0])
        self.parent_rows: Sequence[int] = ()
        self.spool, self.offsets = tempfile.TemporaryFile(buffering=0), [0]  # noqa: SIM115
        self.block = functools.lru_cache(64)(self.load_block)
        self.ids_of_kinds: Dict[Kind, int] = {}
        self.id_of_cells = functools.lru_cache(4096)(self.id_of_kind)
        self.ignored: Set[str] = set()
        # Each row is a list, and the collector would look at all of them for cycles.
        gc.disable()
        try:
            self.read()
        finally:
            gc.enable()
        self.rows = self.arrange()
        self.positions = order.inverse(self.rows)
        columns: List[array[Any]] = [self.submits, self.runtimes, self.limits, self.kind_ids]
        for numbers in () if isinstance(self.rows, range) else columns:
            numbers[:] = array(numbers.typecode, map(numbers.__getitem__, self.rows))

    def __len__(self) -> int:
        return len(self.kind_ids)

    def kind(self, position: int) -> Kind:
        return self.kinds[self.kind_ids[position]]

    def text(self, position: int) -> Text:
        return self.text_of_row(self.rows[position])

    def parents(self, position: int) -> List[int]:
        return [self.positions[row] for row in self.parents_of_row(self.rows[position])]

    def estimate(self, position: int) -> float:
        """How long it is expected to hold its cores: 0 if nobody has said."""
        return max(min(self.runtimes[position], self.limits[position] or math.inf), 0)

    def notes(self) -> List[str]:
        is_trace = {"leaf", "tsubmit", "state"} <= set(self.file.columns)
        pairs = zip(self.file.columns, self.file.headings)
        ignored = [heading for name, heading in pairs if name in self.ignored and not is_trace]
        return [f"the column {heading.strip()!r} is ignored" for heading in ignored]

    def parents_of_row(self, row: int) -> Sequence[int]:
        return self.parent_rows[self.first_parents[row] : self.first_parents[row + 1]]

    def text_of_row(self, row: int) -> Text:
        names, commands, afters = self.block(row // ROWS_IN_BLOCK)
        row %= ROWS_IN_BLOCK
        return Text(names[row], commands[row], afters[row])

    def texts_by_row(self) -> Iterator[Tuple[str, ...]]:
        for number in range(len(self.offsets) - 1):
            yield from zip(*self.block(number))

    def load_block(self, number: int) -> Any:
        start, end = self.offsets[number : number + 2]
        return marshal.loads(os.pread(self.spool.fileno(), end - start, start))

    def read(self) -> None:
        file = self.file
        if self.needs_commands and "command" not in file.columns:
            problem = f"{file.path}:{file.header_line}: no column is named `command`"
            raise BadInput(problem, "give each task a command, or add --rehearse")
        rows, parent_keys = file.rows(), array("q")
        for block in iter(lambda: list(itertools.islice(rows, ROWS_IN_BLOCK)), []):
            columns: Block = dict(zip(file.columns, zip(*block)))
            parent_keys.extend(map(hash, self.add_texts(columns, len(block))))
            self.add_numbers(columns, len(block))
            for name in columns.keys() - self.ignored - set(HEEDED_COLUMNS):
                if any(map(cells.text_of, columns[name])):
                    self.ignored.add(name)
        if not self:
            raise BadInput(f"{file.path}: it has no tasks", "add a line for each")
        if self.is_numbered and not parent_keys:
            return
        self.parent_rows, are_different = find(parent_keys, self.name_keys)
        if not are_different:
            firsts = find(self.name_keys, self.name_keys)[0]
            row = max(next((at, first) for at, first in enumerate(firsts) if at != first))
            problem = f"two tasks have the id {self.text_of_row(row).name!r}"
            raise file.refusal(row, problem, "rename one")
        if -1 in self.parent_rows:
            edge = self.parent_rows.index(-1)
            row = next(row for row in range(len(self)) if self.first_parents[row + 1] > edge)
            name, _, after = self.text_of_row(row)
            unknown = after.split()[edge - self.first_parents[row]]
            problem = f"task {name!r} comes after {unknown!r}, which is no task"
            raise file.refusal(row, problem, "correct the id")

    def add_texts(self, columns: Block, size: int) -> Iterator[str]:
        """Returns the names that the block's tasks come after."""

        def unguarded(name: str) -> List[str]:
            texts = list(map(str.strip, columns.get(name, [""] * size)))
            if not self.file.delimiter or "\0'" not in "\0".join(["", *texts]):
                return texts
            return [as_it_was(text) if text[:1] == "'" else text for text in texts]

        first = len(self)
        numbers = map(str, range(first + 1, first + size + 1))
        names = list(numbers) if self.is_numbered else unguarded("job_id")
        commands, afters = unguarded("command"), unguarded("after")
        for column, texts in ("job_id", names), ("command", commands):
            is_needed = self.needs_commands or column == "job_id"
            if is_needed and (not all(texts) or "\0" in "".join(texts)):
                at = next(at for at, text in enumerate(texts) if not text or "\0" in text)
                problem = f"`{column}` is {texts[at]!r}, which cannot be used"
                raise self.file.refusal(first + at, problem, "give each task one, in UTF-8")
        # Most blocks have only names and spaces there.
        joined = "\n".join(filter(None, afters)).lower()
        if joined and ("," in joined or ";" in joined or cells.MISSING & set(joined.split("\n"))):
            afters = ["" if text.lower() in cells.MISSING else text for text in afters]
            afters = [text.replace(",", " ").replace(";", " ") for text in afters]
        parents = list(map(str.split, afters))
        counts = itertools.chain([self.first_parents.pop()], map(len, parents))
        self.first_parents.extend(itertools.accumulate(counts))
        self.name_keys.extend(map(hash, names))
        self.spool.write(marshal.dumps((names, commands, afters), 2))
        self.offsets.append(self.spool.tell())
        return itertools.chain.from_iterable(parents)

    def add_numbers(self, columns: Block, size: int) -> None:
        first = len(self)

        def parsed(column: str, parse: Callable[[str], Any]) -> List[Any]:
            texts = columns.get(column, [""] * size)
            values = {}
            for text in set(texts):
                try:
                    values[text] = parse(text)
                except ValueError as error:
                    problem, remedy = (
                        f"`{column}` is {text!r}, which {error.args[0]}",
                        error.args[1],
                    )
                    raise self.file.refusal(first + texts.index(text), problem, remedy) from None
            return list(map(values.__getitem__, texts))

        def times(column: str, parse: Callable[[str], float], default: float) -> Sequence[float]:
            if column not in columns:
                return array("d", [default]) * size
            try:
                plain = list(map(float, columns[column]))
                if min(plain) >= 0 and sum(plain) < cells.ENDLESS_S:
                    return array("d", plain)
            except ValueError:
                pass
            return [default if time == cells.UNSTATED else time for time in parsed(column, parse)]

        runtime = self.settings["runtime_s"]
        self.submits.extend(times("submit", cells.seconds, 0))
        self.runtimes.extend(
            times("runtime", cells.seconds, cells.UNSTATED if runtime is None else runtime)
        )
        self.limits.extend(times("limit", cells.limit, 0))
        self.is_barrier.extend(
            parsed("barrier", cells.flag) if "barrier" in columns else bytes(size)
        )
        stated = [columns[name] for name in KIND_COLUMNS if name in columns]
        try:
            ids = map(self.id_of_cells, *stated) if stated else [self.id_of_cells()] * size
            self.kind_ids.extend(ids)
        except ValueError:
            # Read alone, the column with the mistake names it.
            for column in "nodes", "cores", "gpus":
                parsed(column, cells.count)
            parsed("memory", lambda text: cells.memory(text, 1))
            parsed("urgency", urgency_of)
            raise

    def id_of_kind(self, *stated: str) -> int:
        row = dict.fromkeys(KIND_COLUMNS, "")
        row.update(zip((name for name in KIND_COLUMNS if name in self.file.columns), stated))
        nodes, cores, gpus = (cells.count(row[name]) for name in ("nodes", "cores", "gpus"))
        if not (nodes or cores):
            nodes = self.settings["nodes_per_job"] or 0
            cores = self.settings["cores_per_job"] or int(not nodes)
        amount, each = cells.memory(row["memory"], self.settings["memory_unit"])
        copies = {"node": nodes, "core": cores}.get(each) or 1
        size = Size(nodes, cores, gpus, math.ceil(amount * copies))
        labels = tuple(cells.text_of(row[label]) for label in LABELS)
        kind = Kind(size, urgency_of(row["urgency"]), labels)
        if kind not in self.ids_of_kinds:
            self.ids_of_kinds[kind] = len(self.kinds)
            self.kinds.append(kind)
        return self.ids_of_kinds[kind]

    def arrange(self) -> Sequence[int]:
        """Returns the row at each position. A barrier stays at the first position of its batch."""
        rows: Sequence[int] = range(len(self))
        submits = self.submits
        if not order.is_ascending(submits):
            rows = array("i", sorted(rows, key=submits.__getitem__))
            submits = array("d", map(submits.__getitem__, rows))
            self.is_barrier = bytearray(map(self.is_barrier.__getitem__, rows))
        is_later = map(operator.ne, submits, itertools.chain([-1.0], submits))
        self.begins_batch = bytes(map(operator.or_, is_later, self.is_barrier))
        if self.parent_rows and not self.has_parents_first(rows):
            try:
                rows = order.parents_first(rows, self.begins_batch, self.parents_of_row)
            except order.Unordered as error:
                name, parent = (self.text_of_row(row).name for row in error.args)
                problem = f"task {name!r} comes after {parent!r}, which cannot end before it"
                remedy = "break the cycle, or submit that task no later and behind no later barrier"
                raise self.file.refusal(error.args[0], problem, remedy) from None
        if self.settings["chains_first"]:
            return order.by_chain(rows, self.begins_batch, self.parents_of_row)
        return self.in_class_order(rows) if self.settings["order"] else rows

    def has_parents_first(self, rows: Sequence[int]) -> bool:
        counts = map(operator.sub, self.first_parents[1:], self.first_parents)
        positions = order.inverse(rows)
        children = itertools.chain.from_iterable(map(itertools.repeat, positions, counts))
        return all(map(operator.lt, map(positions.__getitem__, self.parent_rows), children))

    def in_class_order(self, rows: Sequence[int]) -> Sequence[int]:
        classes = self.settings["order"]
        ranks = [[*classes, kind.labels[0]].index(kind.labels[0]) for kind in self.kinds]
        ordered = array("i")
        for start, end in order.spans(self.begins_batch):
            batch = rows[start:end]
            ordered.extend(
                order.by_class(batch, lambda row: ranks[self.kind_ids[row]], self.parents_of_row)
            )
        return ordered


def urgency_of(cell: str) -> int:
    urgency = cells.count(cell, DEFAULT_URGENCY)
    if urgency > HIGHEST_URGENCY:
        raise ValueError("is over the highest", f"give 0 to {HIGHEST_URGENCY}")
    # To Flux, an urgency of 0 means that the job is held.
    return max(urgency, 1)
