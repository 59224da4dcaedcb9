"""The trace of what became of every task, and the summary that is printed at the end."""

import csv
import os
from collections import defaultdict
from typing import Dict, Iterable, List

from campaign import DONE, Campaign, Result
from formulas import as_it_was, inert
from tasks import LABELS, Row, Task
from tree import Json

# Those of a Flux job's eventlog. `hiersim calibrate` fits the times between them.
EVENTS = ("submit", "priority", "alloc", "start", "finish", "clean")
COLUMNS = (
    (
        "job_id",
        "submit",
        "runtime",
        "limit",
        "nodes",
        "cores",
        "gpus",
        "urgency",
        "after",
        "barrier",
    )
    + LABELS
    + ("leaf", "cores_held")
    + tuple(f"t_{event}" for event in EVENTS)
    # Last, so that a row that was cut short cannot say `done`.
    + ("reason", "state")
)
NAMES_SHOWN = 10


def row_of(task: Task, result: Result, cores_held: int) -> Row:
    times = result.times or {}
    has_run = "start" in times and "finish" in times
    return {
        "job_id": task.name,
        "submit": f"{task.submit:.6f}",
        "runtime": f"{max(times['finish'] - times['start'], 0):.6f}" if has_run else "",
        "limit": f"{task.limit:.6f}" if task.limit else "",
        **{column: str(count or "") for column, count in task.size._asdict().items()},
        "urgency": str(task.urgency),
        "after": " ".join(task.after),
        "barrier": str(int(task.is_barrier)),
        **dict(zip(LABELS, task.labels)),
        "leaf": result.leaf,
        "cores_held": str(cores_held) if has_run else "",
        **{f"t_{event}": f"{times[event]:.6f}" for event in EVENTS if event in times},
        "reason": " ".join(result.reason.split()),
        "state": result.state,
    }


class Trace:
    """Grows as tasks end, so that it outlives a dispatcher that is killed."""

    def __init__(self, path: str, resumes: bool) -> None:
        self.path = path
        # By the names of their tasks, and as they are written.
        self.rows: Dict[str, Row] = {}
        if resumes and os.path.exists(path):
            with open(path, encoding="utf-8", errors="replace", newline="") as file:
                done = (row for row in csv.DictReader(file) if row.get("state") == DONE)
                self.rows = {as_it_was(row["job_id"]): row for row in done}
        self.done_before = set(self.rows)
        self.rewrite(self.rows)

    def rewrite(self, names: Iterable[str]) -> None:
        """Replaces the file in one step, and leaves it open for more rows."""
        self.file = open(f"{self.path}.new", "w", encoding="utf-8", newline="")  # noqa: SIM115
        self.writer = csv.DictWriter(self.file, COLUMNS, extrasaction="ignore", lineterminator="\n")
        self.writer.writeheader()
        self.writer.writerows(self.rows[name] for name in names)
        self.file.flush()
        os.fsync(self.file.fileno())
        os.replace(self.file.name, self.path)

    def add(self, row: Row) -> None:
        written = {column: inert(text) for column, text in row.items()}
        self.rows[row["job_id"]] = written
        self.writer.writerow(written)

    def close(self, tasks: List[Task]) -> None:
        """Puts the rows in the order of the tasks, which a replay then submits them in."""
        self.file.close()
        order = {task.name: index for index, task in enumerate(tasks)}
        self.rewrite(sorted(self.rows, key=lambda name: order.get(name, -1)))
        self.file.close()


def comparison(campaign: Campaign, plan: Json, began: float) -> List[str]:
    """Predicted beside actual. `began` is when the first task was due."""
    ran = [
        (campaign.tasks[index].submit - campaign.origin, result.times)
        for index, result in campaign.results.items()
        if result.times and {"start", "finish", "clean"} <= result.times.keys()
    ]
    if not ran:
        return []
    predicted = plan["predicted"]
    actual = {
        "tasks_run": len(ran),
        "makespan_s": max(times["clean"] for _, times in ran) - began,
        "mean_wait_s": sum(times["start"] - began - due for due, times in ran) / len(ran),
        "mean_runtime_s": sum(times["finish"] - times["start"] for _, times in ran) / len(ran),
    }
    lines = [f"{'':14}  {'predicted':>12}  {'actual':>12}"]
    for measure, value in actual.items():
        digits = 0 if measure == "tasks_run" else 2
        lines.append(f"{measure:14}  {predicted[measure]:12.{digits}f}  {value:12.{digits}f}")
    if predicted["tasks_run"] != len(ran):
        lines.append("The prediction is for another number of tasks, so the times do not compare.")
    return lines + [f"The prediction assumes {what}." for what in plan["departures"]]


def setbacks(campaign: Campaign) -> List[str]:
    """Which instances died, and which tasks are not done."""
    lines = [f"Instance {name} died: {reason!r}" for name, reason in campaign.deaths.items()]
    by_state = defaultdict(list)
    for index, result in sorted(campaign.results.items()):
        if result.state != DONE:
            by_state[result.state].append(index)
    for state, indices in by_state.items():
        lines.append(f"{len(indices)} {state}:")
        for index in indices[:NAMES_SHOWN]:
            reason = "".join(c if c.isprintable() else " " for c in campaign.results[index].reason)
            lines.append(f"  {campaign.tasks[index].name!r}: {reason}")
        if len(indices) > NAMES_SHOWN:
            lines.append(f"  and {len(indices) - NAMES_SHOWN} more, which the trace lists")
    return lines
