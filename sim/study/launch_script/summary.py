"""What the batch job prints of a campaign: its progress, and how it ended."""

from collections import defaultdict
from typing import Dict, List, Tuple

from campaign import REJECTED, SKIPPED, STATES, WAITING, Campaign, Result
from messages import clock_time, printable
from tree import Json

NAMES_SHOWN = 10


class Tally:
    """Totals over the tasks that have ended in this run. `began` is when the first was due."""

    def __init__(self, campaign: Campaign) -> None:
        self.campaign, self.began = campaign, 0.0
        self.ran = 0
        self.last_end = self.total_wait = self.total_runtime = 0.0
        # By state, the first few tasks that ran and are not done, each with its reason.
        self.examples: Dict[str, List[Tuple[int, str]]] = defaultdict(list)

    def add(self, position: int, result: Result) -> None:
        times = result.times or {}
        if result.state != "done" and len(self.examples[result.state]) < NAMES_SHOWN:
            self.examples[result.state].append((position, result.reason))
        if result.runtime is not None and "start" in times:
            due = self.campaign.tasks.submits[position] - self.campaign.origin
            self.ran += 1
            self.last_end = max(self.last_end, *times.values())
            self.total_wait += times["start"] - self.began - due
            self.total_runtime += result.runtime

    def comparison(self, plan: Json) -> List[str]:
        """Predicted beside actual."""
        if not self.ran:
            return []
        predicted = plan["predicted"]
        actual = {
            "tasks_run": self.ran,
            "makespan_s": self.last_end - self.began,
            "mean_wait_s": self.total_wait / self.ran,
            "mean_runtime_s": self.total_runtime / self.ran,
        }
        lines = [f"{'':14}  {'predicted':>12}  {'actual':>12}"]
        for measure, value in actual.items():
            digits = 0 if measure == "tasks_run" else 2
            lines.append(f"{measure:14}  {predicted[measure]:12.{digits}f}  {value:12.{digits}f}")
        if predicted["tasks_run"] != self.ran:
            lines.append(
                "The prediction is for another number of tasks, so the times do not compare."
            )
        return lines + [f"The prediction assumes {what}." for what in plan["departures"]]

    def setbacks(self) -> List[str]:
        """Which instances died, and which tasks are not done."""
        campaign = self.campaign
        lines = [f"Instance {name} died: {printable(why)}" for name, why in campaign.deaths.items()]
        examples = {state: sorted(listed) for state, listed in self.examples.items()}
        for code in REJECTED, SKIPPED, WAITING:
            listed = examples.setdefault(STATES[code or SKIPPED], [])
            position = campaign.states.find(code)
            while position >= 0 and len(listed) < NAMES_SHOWN:
                listed.append((position, campaign.excuse(position).reason))
                position = campaign.states.find(code, position + 1)
        for state, count in campaign.counts().items():
            if state != "done":
                named = [(campaign.tasks.text(at).name, why) for at, why in examples[state]]
                lines += listing(state, count, named)
        return lines


def listing(state: str, count: int, examples: List[Tuple[str, str]]) -> List[str]:
    lines = [f"{count} {state}:", *(f"  {name!r}: {printable(why)}" for name, why in examples)]
    if count > len(examples):
        lines.append(f"  and {count - len(examples)} more, which the trace lists")
    return lines


def counts_in_words(counts: Dict[str, int]) -> str:
    others = "".join(
        f", {count} {state}" for state, count in counts.items() if state != "done" and count
    )
    return f"{counts.get('done', 0)} of {sum(counts.values())} tasks are done{others}."


def outlook(status: Json, now: float) -> str:
    """The time that the campaign needs, and the time that it has."""
    counts = status["counts"]
    left = counts.get("waiting", 0) + counts.get("running", 0)
    parts = []
    if status["ran"] and left:
        needed = (status["updated"] - status["began"]) * left / status["ran"]
        parts.append(f"At the pace so far, the rest need {clock_time(needed)}.")
    if status["end"] is None:
        return " ".join([*parts, "The allocation has no time limit."])
    return " ".join([*parts, f"The allocation has {clock_time(status['end'] - now)} left."])
