"""Splits a task file into rows. It is a table with a `command` column, or a list of commands."""

import csv
import gzip
import itertools
import re
from typing import Iterator, List, Optional, TextIO, Tuple

from messages import BadInput

LABELS = ("class", "user", "queue")
HEEDED = ("job_id", "submit", "runtime", "limit", "nodes", "cores", "gpus", "memory", "urgency")
HEEDED_COLUMNS = (*HEEDED, "after", "barrier", *LABELS, "command")
ALIASES = {"estimate": "limit", "procs": "cores", "partition": "queue", "jobid": "job_id"}
MOST_LINES_ABOVE_HEADER = 100


def column_name(cell: str) -> str:
    """`Job ID` and `job_id` are one name, and so are `runtime` and `Runtime (s)`."""
    name = re.sub(r"\(s\)|\[s\]|[\W_]", "", cell.lower())
    return ALIASES.get(name, name)


def header_of(line: str) -> Optional[Tuple[str, List[str]]]:
    """The delimiter and the headings, if the line is a header."""
    delimiter = max(",;\t|", key=line.count)
    cells = [cell.strip().strip('"') for cell in line.split(delimiter)]
    known = [name for name in map(column_name, cells) if name in HEEDED_COLUMNS]
    is_plain = all(re.fullmatch(r"[\w .()-]*", cell) for cell in cells)
    # As in `./plot --columns=user,queue,class`.
    is_command = "/" in cells[0] or " -" in cells[0]
    if len(known) >= 2 and not is_command or is_plain and known in (["command"], ["job_id"]):
        return delimiter, next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
    return None


def is_remark(text: str) -> bool:
    return text.lstrip()[:1] in ("", "#")


class TaskFile:
    def __init__(self, path: str) -> None:
        self.path = path
        # Of the line that was read last.
        self.line = 0
        self.header_line, self.delimiter, self.headings = 0, "", ["command"]
        stated = ((n, text) for n, text in enumerate(self.lines(), 1) if not is_remark(text))
        for order, (line, text) in enumerate(itertools.islice(stated, MOST_LINES_ABOVE_HEADER)):
            if order == 0 and re.match(r'\s*\{\s*("|$)', text):
                remedy = "turn it into a table with `hiersim workload gen`"
                raise BadInput(f"{path}: it is JSON, and no table or list of commands", remedy)
            header = header_of(text)
            if header:
                self.header_line, (self.delimiter, self.headings) = line, header
                break
        self.columns = [column_name(heading) for heading in self.headings]
        for name in HEEDED_COLUMNS:
            if self.columns.count(name) > 1:
                raise BadInput(f"{path}:{self.header_line}: two columns are {name!r}", "remove one")

    def open(self) -> TextIO:
        if self.path.endswith(".gz"):
            return gzip.open(self.path, "rt", encoding="utf-8-sig", newline="")
        return open(self.path, encoding="utf-8-sig", newline="")

    def lines(self) -> Iterator[str]:
        try:
            with self.open() as file:
                if not file.seekable():
                    raise BadInput(f"{self.path}: it is a pipe", "save the tasks in a file")
                yield from file
        except (OSError, EOFError) as error:
            problem = f"cannot read {self.path}: {getattr(error, 'strerror', None) or error}"
            raise BadInput(problem, "name the file of tasks with --tasks") from None
        except UnicodeError:
            # To replace a byte would be to run another command than the user's.
            raise BadInput(f"{self.path}: it is not UTF-8", "save it in UTF-8") from None

    def rows(self) -> Iterator[List[str]]:
        return self.rows_of_table() if self.delimiter else self.rows_of_list()

    def rows_of_list(self) -> Iterator[List[str]]:
        for line, text in enumerate(map(str.strip, self.lines()), 1):
            if text and text[0] != "#":
                self.line = line
                if text[-1] == "\\":
                    problem = f"{self.path}:{line}: it ends in a backslash"
                    raise BadInput(problem, "put each command on one line")
                yield [text]

    def rows_of_table(self) -> Iterator[List[str]]:
        lines = itertools.islice(self.lines(), self.header_line, None)
        reader = csv.reader(lines, delimiter=self.delimiter, skipinitialspace=True, strict=True)
        width, above = len(self.columns), self.header_line
        command = self.columns.index("command") if "command" in self.columns else -1
        self.line = above
        try:
            for cells in reader:
                self.line = above + reader.line_num
                # Most rows are told from blank ones and remarks by one comparison.
                if len(cells) != width or cells[0] < "$":
                    if not "".join(cells).strip() or cells[0].startswith("#"):
                        continue
                    if len(cells) != width:
                        raise BadInput(
                            f"{self.path}:{self.line}: it has {len(cells)} fields, "
                            f"and the header {width}",
                            "put a command that holds the delimiter in double quotes",
                        )
                if cells[command] or not self.is_of_totals(cells):
                    yield cells
        except csv.Error as error:
            problem = f"{self.path}:{self.line + 1}: {error}"
            raise BadInput(problem, "check the quotes of that row") from None

    def is_of_totals(self, cells: List[str]) -> bool:
        """As a spreadsheet adds one."""
        row = dict(zip(self.columns, map(str.strip, cells)))
        is_named_so = row.get("job_id", "").lower() in ("total", "totals", "sum")
        return is_named_so and not (row.get("command") or row.get("after"))

    def refusal(self, row: int, problem: str, remedy: str) -> BadInput:
        """Reads the file again to find the row's line, so that no line need be remembered."""
        next(itertools.islice(self.rows(), row, None))
        return BadInput(f"{self.path}:{self.line}: {problem}", remedy)
