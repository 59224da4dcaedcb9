"""The four calls. Each does what its command does, and writes nothing."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from . import _native, _settings
from ._advice import Advice
from ._errors import InputError, InputWarning
from ._progress import Progress, warn
from ._results import Results

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from ._keywords import AdviceKeywords, RunKeywords

__all__ = ["Advice", "InputError", "InputWarning", "Results", "advise", "load", "run", "sweep"]


def run(study: str | os.PathLike[str] | None = None, **settings: Unpack[RunKeywords]) -> Results:
    """Simulates one workload through one tree, as `hiersim run` does.

    `study` is a preset or a TOML file, which the keywords override. They are the keys of study
    files, with `record`, `group_by`, `watch`, `window`, `trace`, `reruns`, `threads`, `policy`,
    `policy_timeout`, and `tune` as a mapping. A workload may be a DataFrame with the columns of a
    CSV trace, and a routing or a queue policy a class of `hiersim.policy`.
    """
    call = _settings.Call(study, settings, _settings.OF_RECORDS)
    with _working(call) as progress:
        results = Results(_native.simulate(call.native, False, progress))
    warn(results.warnings)
    return results


def sweep(study: str | os.PathLike[str] | None = None, **settings: Unpack[RunKeywords]) -> Results:
    """Simulates every combination of some settings, as `hiersim sweep` does.

    It takes the keywords of `run`. A list or a range gives a setting several values.
    """
    call = _settings.Call(study, settings, _settings.OF_RECORDS)
    with _working(call) as progress:
        results = Results(_native.simulate(call.native, True, progress))
    warn(results.warnings)
    return results


def advise(
    study: str | os.PathLike[str] | None = None, **settings: Unpack[AdviceKeywords]
) -> Advice:
    """Searches for the best way to run the jobs, as `hiersim advise` does.

    It takes the keywords of `run`, but for those that say what to record. It searches for the wall
    time `budget`, or for `max_runs` simulations, which repeats exactly. `script=True` plans
    for the launch script, as `--script` does, even if the jobs have no commands.
    """
    call = _settings.Call(study, settings, _settings.OF_ADVICE)
    budget, max_runs = call.advice.get("budget"), call.advice.get("max_runs")
    with _working(call) as progress:
        advice = Advice(_native.advise(call.native, budget, max_runs, call.is_for_script, progress))
    warn(advice.warnings)
    return advice


def load(folder: str | os.PathLike[str]) -> Results:
    """Reads what `Results.save`, or the command `run`, `sweep` or `merge` of any release, wrote."""
    with Progress() as progress:
        results = Results(_native.load(folder, progress))
    warn(results.warnings)
    return results


@contextmanager
def _working(call: _settings.Call) -> Iterator[Progress]:
    try:
        with Progress() as progress:
            yield progress
    except InputError as error:
        if error.file not in call.frames:
            raise
        raise call.in_rows(error) from None


run.__doc__ = f"{run.__doc__}\n    The settings:\n{_settings.described()}"
