"""Turns the keywords of a call into settings, whose values are text as on the command line."""

from __future__ import annotations

import difflib
import os
from collections.abc import Iterable, Mapping
from datetime import timedelta
from decimal import Decimal
from numbers import Integral, Real
from typing import Any

from . import _frames, _native
from ._errors import InputError
from .policy import Policy, QueuePolicy, Routing

# `from` is a word of Python's own.
SETTINGS = {"from_" if key == "from" else key: key for key, _, _ in _native.settings_table()}
# The other flags of the commands that a call has a use for.
OF_EVERY_CALL = ("tune", "policy", "policy_timeout", "reruns", "threads")
OF_RECORDS = ("record", "group_by", "watch", "window", "trace")
OF_ADVICE = ("budget", "max_runs", "script")

BASES: dict[str, tuple[type[Policy], ...]] = {
    "routing": (Routing,),
    "queue_policy": (QueuePolicy,),
    "policy": (Routing, QueuePolicy),
}


def text_of(keyword: str, value: object) -> str:
    if isinstance(value, (str, os.PathLike)):
        return os.fsdecode(value)
    if isinstance(value, timedelta):
        return f"{text_of(keyword, value.total_seconds())}s"
    if isinstance(value, Integral) and not isinstance(value, bool):
        return str(value)
    if isinstance(value, Real) and not isinstance(value, bool):
        # With no exponent and no ".0", so that 1e6 is a number of jobs.
        return f"{Decimal(str(float(value))).normalize():f}"
    raise InputError(
        f"`{keyword}` cannot take a value of type {type(value).__name__}",
        "give text as the flag takes it, a number, a path, a timedelta, or a list of them",
    )


def _values_of(keyword: str, given: object) -> list[Any]:
    if isinstance(given, (str, bytes, type, Mapping)) or not isinstance(given, Iterable):
        return [given]
    values = [given] if _frames.is_frame(given) else list(given)
    if not values:
        raise InputError(f"`{keyword}` is an empty list", "give it a value, or leave it out")
    return values


def _texts_of(keyword: str, given: object) -> list[str]:
    return [text_of(keyword, value) for value in _values_of(keyword, given)]


def _check_keywords(keywords: Iterable[str], others: tuple[str, ...]) -> None:
    known = [*SETTINGS, *OF_EVERY_CALL, *others]
    for keyword in keywords:
        if keyword not in known and keyword != "from":
            nearest = difflib.get_close_matches(keyword, known, n=1)
            remedy = f"did you mean `{nearest[0]}`?" if nearest else "help(hiersim.run) lists them"
            if keyword in ("out", "force"):
                remedy = "call .save(folder) on the results"
            raise InputError(f"unknown setting `{keyword}`", remedy)


class Call:
    """The settings of one call. `others` are the keywords that it takes besides those of every call."""

    def __init__(
        self,
        study: str | os.PathLike[str] | None,
        keywords: Mapping[str, Any],
        others: tuple[str, ...],
    ) -> None:
        _check_keywords(keywords, others)
        self.native = _native.Settings(None if study is None else text_of("study", study))
        self.names: dict[type, str] = {}
        self.frames: dict[str, Any] = {}
        given = {keyword: value for keyword, value in keywords.items() if value is not None}
        self.is_for_script = given.pop("script", False)
        if not isinstance(self.is_for_script, bool):
            raise InputError("`script` is True or False", "call .write_script(path) on the advice")
        self.advice = {key: text_of(key, given.pop(key)) for key in OF_ADVICE if key in given}

        watch = ",".join(_texts_of("watch", given.pop("watch", "")))
        window = text_of("window", given.pop("window")) if "window" in given else None
        self.native.focus(watch.split(",") if watch else [], window, bool(given.pop("trace", 0)))
        self._add_tuning(given.pop("tune", {}))
        if isinstance(given.get("columns"), Mapping):
            given["columns"] = [f"{ours}={theirs}" for ours, theirs in given["columns"].items()]
        self.columns = ",".join(_texts_of("columns", given.get("columns", "")))
        for keyword, values in given.items():
            for value in _values_of(keyword, values):
                self._add(keyword, value)

    def _add_tuning(self, fields: object) -> None:
        if not isinstance(fields, Mapping):
            raise InputError("`tune` is no mapping", 'write it as in {"link.latency": "50ms"}')
        for field, values in fields.items():
            for text in _texts_of("tune", values):
                self.native.add(f"tune.{field}", text)

    def _add(self, keyword: str, value: object) -> None:
        if keyword == "workload" and _frames.is_frame(value):
            name = "DataFrame" + (f"-{len(self.frames) + 1}" if self.frames else "")
            self.frames[name] = value
            self.native.add_table(name, _frames.as_trace(self.frames[name]), self.columns)
        elif keyword in BASES and isinstance(value, (type, Policy)):
            name = self._name_of(keyword, value)
            if keyword != "policy":
                self.native.add(keyword, name)
        else:
            self.native.add(SETTINGS.get(keyword, keyword), text_of(keyword, value))

    def _name_of(self, keyword: str, kind: object) -> str:
        """That of the class, with a number if another policy has it."""
        if not (isinstance(kind, type) and issubclass(kind, BASES[keyword])):
            bases = " or ".join(f"hiersim.policy.{base.__name__}" for base in BASES[keyword])
            raise InputError(
                f"`{keyword}` is {kind!r}, which is no subclass of {bases}",
                "pass such a class itself; each instance of the tree makes its own object of it",
            )
        if kind not in self.names:
            # Built-in names are in lower case, and some class may be too.
            name, taken = kind.__name__[:1].upper() + kind.__name__[1:], self.names.values()
            self.names[kind] = f"{name}-{len(taken) + 1}" if name in taken else name
            handover = kind.handover if issubclass(kind, Routing) else None
            self.native.add_class(self.names[kind], kind, handover)
        return self.names[kind]

    def in_rows(self, error: InputError) -> InputError:
        """The error with a DataFrame's row, in place of the line of the text that it was made into."""
        frame = self.frames.get(error.file or "")
        if frame is None or error.line is None:
            return error
        lines = _frames.row_lines(frame)
        row = sum(line <= error.line for line in lines) - 1
        where = f"row {frame.index[row]}: " if row >= 0 else ""
        return InputError(where + error.problem, error.remedy, error.file)


def described() -> str:
    """For the help of the calls."""
    keywords = {key: keyword for keyword, key in SETTINGS.items()}
    return "".join(
        f"\n    {keywords[key]}: {about}" + (f" (default: {default})" if default else "")
        for key, default, about in _native.settings_table()
    )
