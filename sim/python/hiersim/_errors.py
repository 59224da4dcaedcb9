"""What hiersim raises, and what it warns with."""

from __future__ import annotations


class InputError(ValueError):
    """A setting or a file is at fault. `remedy` says what to do about it."""

    def __init__(
        self, problem: str, remedy: str, file: str | None = None, line: int | None = None
    ) -> None:
        super().__init__(problem, remedy, file, line)
        self.problem, self.remedy, self.file, self.line = problem, remedy, file, line

    def __str__(self) -> str:
        place = ":".join(str(part) for part in (self.file, self.line) if part)
        return f"{place}{': ' if place else ''}{self.problem}\n  help: {self.remedy}"


class InputWarning(UserWarning):
    """An input may not mean what its author took it to, or a result needs a word of explanation."""
