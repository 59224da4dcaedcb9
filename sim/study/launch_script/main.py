"""The initial program of every instance of the tree. `plan.json` says which instance this is."""

import argparse
import json
import os
import subprocess
import sys
from typing import Any, List

import flux
from children import Children
from dispatcher import Dispatcher, root_handle
from jobs import SERVICE, real_nodes
from leaf import Leaf
from record import Trace, comparison, setbacks
from tasks import BadInput, in_class_order, read_tasks
from tree import Json, Template, assign_ranks


def parse_options(arguments: List[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="flux batch tree.sh",
        description="Starts a tree of Flux instances, and runs tasks on it.",
        epilog="With a command in place of these options, it runs that command in each leaf.",
    )
    add = parser.add_argument
    add("--tasks", required=True, metavar="FILE", help="a native trace with a `command` column")
    add("--out", metavar="DIR", help="for the trace and the logs [default: FILE's stem and -run]")
    add("--rehearse", action="store_true", help="sleep for each `runtime`, and run no command")
    again = parser.add_mutually_exclusive_group().add_argument
    again("--resume", action="store_true", help="run the tasks that DIR does not have as done")
    again("--force", action="store_true", help="run all tasks, even if DIR has a trace")
    return parser.parse_args(arguments)


def warn(message: str) -> None:
    print(f"warning: {message}", file=sys.stderr, flush=True)


def check_allocation(handle: Any, root: Template) -> None:
    real = real_nodes(handle)
    if len(real) < len(root.nodes):
        raise BadInput(
            f"the tree is for {len(root.nodes)} nodes, and this allocation has {len(real)}",
            "submit the script without -N, or write one for this machine",
        )
    cores = sum(node.cores for node in real.values())
    if not assign_ranks(root.nodes, real)[1]:
        warn("some nodes have fewer cores or GPUs than were simulated, so instances may not start")
    elif cores > root.cores:
        warn(f"the allocation has {cores} cores, and the tree was planned for {root.cores}")


def run_campaign(handle: Any, plan: Json, options: argparse.Namespace) -> int:
    tasks, notes = read_tasks(options.tasks, options.rehearse)
    tasks = in_class_order(tasks, plan["order"])
    # A rehearsal has a folder of its own, so that its tasks never pass for done.
    suffix = "-rehearsal" if options.rehearse else "-run"
    out = options.out or os.path.splitext(os.path.basename(options.tasks))[0] + suffix
    path = os.path.join(out, "trace.csv")
    if os.path.exists(path) and not (options.resume or options.force):
        raise BadInput(f"{path} exists", "add --resume to go on from it, or --force to start again")
    try:
        os.makedirs(out, exist_ok=True)
        trace = Trace(path, options.resume)
    except OSError as error:
        raise BadInput(f"cannot write {path}: {error.strerror}", "choose another --out") from None
    plan["work"] = {"out": os.path.abspath(out)}
    dispatcher = Dispatcher(handle, plan, tasks, trace)
    campaign = dispatcher.campaign
    misfits = campaign.misfits()
    if misfits:
        notes.append(f"no leaf can take {len(misfits)} tasks, such as {misfits[0].name!r}")
    for note in notes:
        warn(note)
    if campaign.to_do:
        dispatcher.run()
    left = sum(result.state != "done" for result in campaign.results.values())
    lines = [f"{len(tasks) - left} of {len(tasks)} tasks are done. The trace is {path}"]
    if dispatcher.stopped_for:
        lines.append(f"The campaign was stopped, as {dispatcher.stopped_for}.")
    lines += comparison(campaign, plan, dispatcher.began) + setbacks(campaign)
    if left:
        lines.append("To run what is not done, submit the script again with --resume added.")
    # Flux gives a batch job no locale of its own, and a name may be in any script.
    sys.stdout.buffer.write("".join(f"{line}\n" for line in lines).encode("utf-8", "replace"))
    return int(bool(left or campaign.deaths))


def run_parent(handle: Any, plan: Json) -> int:
    """Starts the children and waits for them. In a campaign, the dispatcher hears of each exit."""
    failures = []
    root = root_handle(handle, plan["name"]) if "out" in plan["work"] else None

    def exited(name: str, failure: str) -> None:
        if root is not None:
            root.rpc(f"{SERVICE}.exited", {"name": name, "failure": failure}).get()
        if failure:
            failures.append(name)
            print(f"error: instance {name}: {failure}", file=sys.stderr)
        if children.have_exited():
            handle.reactor_stop()

    children = Children(handle, plan, exited)
    handle.reactor_run()
    return int(bool(failures))


def run_command(plan: Json) -> int:
    numbers = {"HIERSIM_LEAF": plan["first_leaf"], "HIERSIM_LEAVES": plan["work"]["leaves"]}
    os.environ.update({name: str(number) for name, number in numbers.items()})
    try:
        status = subprocess.call(plan["work"]["command"])
    except OSError as error:
        raise BadInput(f"cannot run the command: {error}", "check its path") from None
    return status or subprocess.call(["flux", "queue", "drain"])


def main(arguments: List[str]) -> int:
    with open(os.path.join(os.path.dirname(__file__), "plan.json"), encoding="utf-8") as file:
        plan = json.load(file)
    is_root = "work" not in plan
    options = parse_options(arguments) if arguments and arguments[0].startswith("-") else None
    handle, top = flux.Flux(), Template(plan["top"], plan)
    if is_root:
        check_allocation(handle, top)
        command = arguments or ["flux", "resource", "info"]
        plan.update(name="0", first_leaf=0, work={"command": command, "leaves": top.leaves})
    if options is not None:
        return run_campaign(handle, plan, options)
    if top.children:
        return run_parent(handle, plan)
    if "command" in plan["work"]:
        return run_command(plan)
    Leaf(handle, root_handle(handle, plan["name"]), plan, handle.reactor_stop)
    handle.reactor_run()
    return 0


if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv[1:]))
    except BadInput as mistake:
        print(f"error: {mistake}", file=sys.stderr)
        sys.exit(2)
