"""The results of a run or a sweep."""

from __future__ import annotations

import base64
import html
import json
import os
from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING, Any

from . import _frames, _native
from ._errors import InputError

if TYPE_CHECKING:
    import pandas as pd

MOST_RANKED_SHOWN = 20
# What records each table that results may lack.
REMEDIES = {
    "jobs": 'pass record="jobs"',
    "instances": 'pass record="jobs"',
    "profiles": 'pass record="jobs"',
    "decisions": 'pass record="decisions"',
    "pools": 'pass record="jobs", and a machine with a pool such as power',
    "groups": 'pass group_by="class", or "user", "queue" or "size"',
    "levels": "run it again with this release",
}


class Results:
    """Each table is a DataFrame with the columns of the CSV file of its name.

    `summary`, `jobs`, `decisions`, `instances`, `profiles` and `pools` are of one run. In a sweep,
    `results[3]` is the run with that number, and a loop goes through all of them.
    """

    def __init__(self, native: _native.Results, run: int | None = None) -> None:
        self._native, self._run = native, run

    @cached_property
    def summary(self) -> dict[str, Any]:
        """The run's settings and figures, as one of the `runs` of `--json`."""
        summary: dict[str, Any] = json.loads(self._native.run_json(self._one_run()) or "{}")
        return summary

    @cached_property
    def jobs(self) -> pd.DataFrame:
        """A row for each job."""
        return self._table("jobs", self._one_run())

    @cached_property
    def decisions(self) -> pd.DataFrame:
        """A row for each decision of a scheduler."""
        return self._table("decisions", self._one_run())

    @cached_property
    def instances(self) -> pd.DataFrame:
        """A row for each instance of the tree."""
        return self._table("instances", self._one_run())

    @cached_property
    def profiles(self) -> pd.DataFrame:
        """Where each instance's core time went."""
        return self._table("profiles", self._one_run())

    @cached_property
    def pools(self) -> pd.DataFrame:
        """What was drawn from each shared pool, over time."""
        return self._table("pools", self._one_run())

    @cached_property
    def runs(self) -> pd.DataFrame:
        """A row for each run, with its settings and figures."""
        return self._of_runs("runs")

    @cached_property
    def levels(self) -> pd.DataFrame:
        """The time charged for decisions, by run, level of the tree and outcome."""
        return self._of_runs("levels")

    @cached_property
    def groups(self) -> pd.DataFrame:
        """The waits of each run's jobs, by what `group_by` named."""
        return self._of_runs("groups")

    @cached_property
    def timing(self) -> pd.DataFrame:
        """hiersim's own wall time for each run."""
        return self._of_runs("timing")

    @cached_property
    def ranking(self) -> pd.DataFrame:
        """A row for each configuration. Those of one `scenario` compete, and the best is first."""
        import pandas as pd

        return pd.DataFrame(
            {"scenario": ranking["problem"], **one}
            for ranking in self._json["rankings"]
            for one in ranking["entrants"]
        )

    @property
    def failures(self) -> list[dict[str, Any]]:
        """The `run` and the `error` of each run that gave no results."""
        return list(self._json["failures"])

    @property
    def warnings(self) -> list[str]:
        """All that the command would have warned of."""
        return self._native.warnings()

    @cached_property
    def charts(self) -> dict[str, str]:
        """Each chart as SVG, by its name."""
        return dict(self._native.charts())

    def save(
        self, folder: str | os.PathLike[str], *, force: bool = False, report: bool = True
    ) -> None:
        """Writes what the command writes to `--out`, for all the runs. `force` replaces results."""
        self._native.save(folder, force, report)

    def __getitem__(self, run: int) -> Results:
        if run not in self._numbers:
            raise KeyError(
                f"no run {run!r} has results; the column `run` of .runs has those that do"
            )
        return Results(self._native, int(run))

    def __iter__(self) -> Iterator[Results]:
        return (Results(self._native, run) for run in self._numbers)

    def __len__(self) -> int:
        return len(self._numbers)

    def __repr__(self) -> str:
        if len(self) != 1:
            return f"<hiersim.Results of {len(self)} runs>"
        it = self.summary
        return (
            f"<hiersim.Results of shape {it['shape']}: "
            f"{it['completed']} of {it['jobs']} jobs completed in {it['makespan_s']:.4g} s>"
        )

    def _repr_html_(self) -> str | None:
        if self._run is not None or len(self) == 0:
            return None
        charts = (
            f'<img alt="{html.escape(name)}" style="max-width: 100%" '
            f'src="data:image/svg+xml;base64,{base64.b64encode(svg.encode()).decode()}">'
            for name, svg in self.charts.items()
        )
        return brief(self.ranking) + "".join(charts)

    @cached_property
    def _numbers(self) -> list[int]:
        return self._native.run_numbers() if self._run is None else [self._run]

    @cached_property
    def _json(self) -> dict[str, Any]:
        whole: dict[str, Any] = json.loads(self._native.json())
        return whole

    def _one_run(self) -> int:
        if len(self) != 1:
            raise InputError(
                f"these results have {len(self)} runs",
                "use .runs for all of them, or pick one by its number, as in results[0].jobs",
            )
        return self._numbers[0]

    def _table(self, name: str, run: int | None = None) -> pd.DataFrame:
        columns = self._native.table(f"{name}.csv", run)
        if columns is None:
            remedy = REMEDIES.get(name, "see .failures")
            raise InputError(f"these results have no table of {name}", remedy)
        return _frames.from_columns(columns)

    def _of_runs(self, name: str) -> pd.DataFrame:
        table = self._table(name)
        return table if self._run is None else table[table["run"] == self._run]


def brief(ranking: pd.DataFrame) -> str:
    """The main columns of a ranking, as HTML. pandas escapes the cells."""
    main = ["scenario", "rank", "label", "nodes", "makespan_s", "mean_wait_s", "utilization"]
    shown = ranking.filter([*main, "completed", "unfinished"])
    shown = shown.loc[:, (shown != "").any()]
    # Its class keeps Jupyter from setting what lies between two dollar signs as a formula.
    table = shown.to_html(index=False, max_rows=MOST_RANKED_SHOWN, float_format="{:.4g}".format)
    return f'<div class="tex2jax_ignore mathjax_ignore">{table}</div>'
