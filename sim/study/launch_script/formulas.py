"""Keeps a name such as `=1+1` text in a spreadsheet, by the same rule as hiersim's own tables."""

import math
import re

NUMBER = re.compile(r"[+-]([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?")


def is_formula(text: str) -> bool:
    """Apostrophes are passed over, so that a name that starts with one reads back too."""
    bare = text.lstrip("' ")
    is_number = NUMBER.fullmatch(bare) and math.isfinite(float(bare))
    return bare.startswith(("=", "+", "-", "@", "\t", "\r")) and not is_number


def inert(text: str) -> str:
    return f"'{text}" if is_formula(text) else text


def as_it_was(cell: str) -> str:
    """The reverse of `inert`."""
    return cell[1:] if cell.startswith("'") and is_formula(cell) else cell
