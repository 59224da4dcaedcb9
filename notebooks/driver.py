"""Runs the hiersim command for the notebooks."""

import os
import shutil
import subprocess
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parent.parent


def find_hiersim() -> str:
    """Return $HIERSIM, or else the repository's release build, or else the one on PATH."""
    built = REPOSITORY / "target" / "release" / "hiersim"
    found = os.environ.get("HIERSIM") or shutil.which(built) or shutil.which("hiersim")
    if found is None:
        raise FileNotFoundError("no hiersim: run `cargo build --release`, or set HIERSIM")
    return found


def hiersim(*arguments: str | Path, statuses: tuple[int, ...] = (0,)) -> str:
    """Run the command and return what it printed. Any other status raises with its messages."""
    command = [find_hiersim(), *map(str, arguments)]
    finished = subprocess.run(command, capture_output=True, encoding="utf-8", check=False)
    if finished.returncode not in statuses:
        raise RuntimeError(f"{' '.join(command)} failed:\n{finished.stderr}")
    return finished.stdout
