"""The script's command line."""

import argparse
import os
from typing import Callable, List

import cells
from messages import BadInput
from tree import Json

MOST_RETRIES = 100


def whole(least: int, most: int) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if not (text.isdigit() and least <= int(text) <= most):
            raise argparse.ArgumentTypeError(f"give a whole number from {least} to {most}")
        return int(text)

    return parse


def length_of_time(text: str) -> float:
    try:
        return max(cells.seconds(text), 0)
    except ValueError as error:
        raise argparse.ArgumentTypeError(error.args[1]) from None


def parse_options(arguments: List[str], plan: Json) -> argparse.Namespace:
    """Either `command` is set, or `out` is. The options replace what `plan` has for the tasks."""
    settings = plan["tasks"]
    has_options = arguments[0].startswith("-") if arguments else settings["file"]
    if not has_options:
        command = arguments or ["flux", "resource", "info"]
        return argparse.Namespace(command=command, out=None, status=False, log=None)
    parser = argparse.ArgumentParser(
        prog="tree.sh",
        description="Starts a tree of Flux instances, and runs tasks on it. Submit it with `flux "
        "batch` or `sbatch`, or run it inside an allocation.",
        epilog="With a command in place of these options, it runs that command in each leaf.",
    )
    parser.set_defaults(command=None, **settings)
    add = parser.add_argument
    shown = " [default: %(default)s]"
    add(
        "--tasks",
        dest="file",
        help="a list of commands, or a table with a `command` column" + shown,
    )
    add("--out", metavar="DIR", help="for the trace and the logs [default: FILE's stem and -run]")
    add("--retries", metavar="N", type=whole(0, MOST_RETRIES), help="of a task that fails" + shown)
    add("--bundle", metavar="N", type=whole(1, 2**31), help="like tasks in one Flux job" + shown)
    add(
        "--runtime",
        dest="runtime_s",
        metavar="TIME",
        type=length_of_time,
        help="of a task that states none" + shown,
    )
    add(
        "--cores-per-job",
        metavar="N",
        type=whole(1, 2**31),
        help="of a task that states no size" + shown,
    )
    add("--rehearse", action="store_true", help="sleep for each `runtime`, and run no command")
    one_of = parser.add_mutually_exclusive_group().add_argument
    one_of("--resume", action="store_true", help="run the tasks that DIR does not have as done")
    one_of("--force", action="store_true", help="run all tasks, even if DIR has a trace")
    one_of("--status", action="store_true", help="print how far the campaign in DIR has come")
    one_of("--log", metavar="TASK", help="print the output of the task with this id or number")
    options = parser.parse_args(arguments)
    only_reads = options.status or options.log is not None
    if not options.file and not (only_reads and options.out):
        raise BadInput("this script was written for no file of tasks", "name one with --tasks")
    for key, what in ("bundle", "bundles of {}"), ("retries", "{} retries"):
        if getattr(options, key) != settings[key]:
            plan["departures"].append(what.format(settings[key]))
    settings.update({key: getattr(options, key) for key in settings})
    # A rehearsal has a folder of its own, so that it does not stand in the way of the real run.
    stem = os.path.splitext(os.path.basename(options.file or ""))[0]
    options.out = options.out or stem + ("-rehearsal" if options.rehearse else "-run")
    return options
