"""Where the script begins. It finds out how it was started, and sees that a root instance runs."""

import json
import os
import shutil
import subprocess
import sys

import slurm
from checks import check_version
from folder import Folder
from messages import BadInput, exit_with
from options import parse_options
from status import print_log, print_status
from tree import Json, Template

HERE = os.path.dirname(__file__)


def start(plan: Json) -> int:
    arguments = sys.argv[1:]
    options = parse_options(arguments, plan)
    if options.status:
        print_status(Folder(options.out))
        return 0
    if options.log is not None:
        print_log(Folder(options.out), options.log)
        return 0
    if not shutil.which("flux"):
        raise BadInput(
            "`flux` is not on the path", "load Flux's module, and submit the script again"
        )
    # Flux hides Slurm's variables, so where both are set, Slurm's allocation is the inner one.
    if "SLURM_JOB_ID" in os.environ:
        check_version(subprocess.check_output(["flux", "version"]).decode("utf-8", "replace"))
        return slurm.start_flux(plan, arguments, options.out or os.curdir)
    if "FLUX_URI" not in os.environ:
        remedy = (
            "submit it with `flux batch` or `sbatch`, or run it inside `flux alloc` or `salloc`"
        )
        raise BadInput("the script is not in an allocation", remedy)
    # Only now is it sure that this Python has Flux's bindings.
    import flux

    handle = flux.Flux()
    check_version(handle.attr_get("version"))
    import nesting
    import root

    if nesting.has_conf(handle.rpc("config.get").get(), Template(plan["top"], plan).conf):
        return root.run(handle, plan, options)
    return nesting.start_root(handle, plan, arguments)


def main() -> int:
    try:
        with open(os.path.join(HERE, "plan.json"), encoding="utf-8") as file:
            return start(json.load(file))
    finally:
        # Run from anywhere else, this must not remove its own sources.
        if os.environ.get("HIERSIM_UNPACKED") == HERE:
            shutil.rmtree(HERE)


if __name__ == "__main__":
    exit_with(main)
