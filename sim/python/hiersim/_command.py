"""The `hiersim` command that pip installs."""

import os
import signal
import sys

from . import _native


def main() -> int:
    # Python's handler would only note a Ctrl-C, for when the command returns.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    return _native.run_command(os.path.abspath(sys.argv[0]), sys.argv[1:])
