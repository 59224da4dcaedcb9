"""DataFrames, to and from the simulator. pandas is imported only once a table is wanted."""

from __future__ import annotations

import csv
import io
import sys
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd

    from ._native import _Column


def is_frame(value: object) -> bool:
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(value, pandas.DataFrame)


def from_columns(columns: list[_Column]) -> pd.DataFrame:
    import numpy as np
    import pandas as pd

    data: dict[str, Any] = {}
    for heading, dtype, buffer, texts in columns:
        data[heading] = np.frombuffer(buffer, dtype)
        if texts is not None:
            # An empty cell has the index -1.
            distinct = pd.Series([*texts, np.nan], dtype=str)
            data[heading] = pd.Series(distinct.array.take(data[heading]), dtype=distinct.dtype)
    return pd.DataFrame(data, copy=False)


def as_trace(frame: pd.DataFrame) -> str:
    """The CSV text that a user would have saved for the same jobs. The index gives any missing ids."""
    names = [str(name).lower() for name in (*frame.columns, *frame.index.names)]
    # A log has its own spelling of the name.
    if not any(name.replace("_", "").startswith("jobid") for name in names):
        frame = frame.assign(job_id=frame.index.to_flat_index())
    named = [name for name in frame.index.names if name is not None and name not in frame.columns]
    table = frame.reset_index(named) if named else frame.copy(deep=False)
    for position in range(table.shape[1]):
        table.isetitem(position, _as_cells(table.iloc[:, position]))
    text: str = table.to_csv(index=False, lineterminator="\n")
    return text


def _as_cells(column: pd.Series) -> pd.Series:
    import pandas as pd

    if pd.api.types.is_timedelta64_dtype(column):
        # With the unit, so that it is never in doubt.
        return column.dt.total_seconds().map("{:.9f}s".format, na_action="ignore")
    if pd.api.types.is_float_dtype(column):
        # One missing value is enough for pandas to make floats of a column of cores.
        return column.convert_dtypes()
    if pd.api.types.is_object_dtype(column):
        return column.map(_as_cell)
    return column


def _as_cell(value: object) -> object:
    """A list, such as the ids under `after`, has spaces between its items."""
    if isinstance(value, Iterable) and not isinstance(value, (str, bytes)):
        return " ".join(map(str, value))
    return value


def row_lines(frame: pd.DataFrame) -> list[int]:
    """The line of `as_trace` on which each row starts. A cell may have line breaks of its own."""
    reader = csv.reader(io.StringIO(as_trace(frame), newline=""))
    return [reader.line_num + 1 for _ in reader][:-1]
