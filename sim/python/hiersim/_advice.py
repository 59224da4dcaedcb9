"""What `advise` recommends."""

from __future__ import annotations

import html
import json
import os
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

from . import _native
from ._progress import Progress, warn
from ._results import brief

if TYPE_CHECKING:
    import pandas as pd


class Advice(Mapping[str, Any]):
    """A mapping with the keys of `hiersim advise --json`. Printed, it gives the recommendation."""

    def __init__(self, native: _native.Advice) -> None:
        self._native = native
        self._json: dict[str, Any] = json.loads(native.json())

    @property
    def best(self) -> dict[str, Any]:
        """The settings and the figures of the advised plan."""
        return dict(self["best"])

    @property
    def request(self) -> dict[str, Any] | None:
        """What to ask the batch system for: `nodes`, `time_limit_s` and `node_hours`."""
        return None if self["request"] is None else dict(self["request"])

    @property
    def warnings(self) -> list[str]:
        """All that the command would have warned of."""
        return list(self["warnings"])

    @cached_property
    def ranking(self) -> pd.DataFrame:
        """The advised plan, and then the best of the others that were tried."""
        import pandas as pd

        return pd.DataFrame([self["best"], *self["runners_up"]])

    def write_script(self, path: str | os.PathLike[str], *, force: bool = False) -> None:
        """Writes the script that launches the plan under Flux or Slurm, as `--script` does."""
        with Progress() as progress:
            warnings = self._native.write(path, True, force, progress)
        warn(warnings)

    def write_hierarchy(self, path: str | os.PathLike[str], *, force: bool = False) -> None:
        """Writes the tree as a file that `shape` takes, as `--hierarchy` does."""
        with Progress() as progress:
            warnings = self._native.write(path, False, force, progress)
        warn(warnings)

    def __getitem__(self, key: str) -> Any:
        return self._json[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._json)

    def __len__(self) -> int:
        return len(self._json)

    def __repr__(self) -> str:
        return self._native.text()

    def _repr_html_(self) -> str:
        return f'<pre style="white-space: pre-wrap">{html.escape(repr(self))}</pre>{brief(self.ranking)}'
