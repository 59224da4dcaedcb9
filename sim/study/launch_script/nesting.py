"""Starts the root as a job of an instance that was not configured to be it, and leaves that as it is."""

import os
import shlex
import signal
import subprocess
from typing import Any, List

import flux.job
from checks import check_nodes
from jobs import nested_instance, source_of
from messages import BadInput
from root import nodes_up
from tree import Json, Request, Template, assign_ranks


def has_conf(actual: Any, wanted: Any) -> bool:
    if not isinstance(wanted, dict):
        return bool(actual == wanted)
    return isinstance(actual, dict) and all(has_conf(actual.get(k), v) for k, v in wanted.items())


def start_root(handle: Any, plan: Json, arguments: List[str]) -> int:
    if "FLUX_JOB_ID" in os.environ:
        problem = "the script is running as a job, which holds cores that the tree needs"
        raise BadInput(problem, "submit it with `flux batch`, or run it inside `flux alloc`")
    root, real = Template(plan["top"], plan), nodes_up(handle, plan)
    check_nodes(real, plan)
    ranks = tuple(sorted(assign_ranks(root.nodes, real)[0]))
    request = Request(len(ranks), 1, 0, len(ranks), True, ranks if len(ranks) < len(real) else ())
    command = [
        "sh",
        "-c",
        'eval "exec flux python \\"\\$0/root.py\\" $HIERSIM_ARGUMENTS"',
        "{{tmpdir}}",
    ]
    jobspec = nested_instance(request, command, conf=root.conf)
    for name in os.listdir(os.path.dirname(__file__)):
        if name != "__pycache__":
            jobspec.add_file(name, source_of(name))
    # Flux expands {{...}} in a job's arguments, and leaves its environment alone.
    quoted = " ".join(map(shlex.quote, arguments))
    jobspec.cwd, jobspec.environment = os.getcwd(), dict(os.environ, HIERSIM_ARGUMENTS=quoted)
    jobspec.setattr("system.job.name", "hiersim")
    job = str(int(flux.job.submit(handle, jobspec)))
    # The root ends in order when it is cancelled, and what it prints then must still be shown.
    for number in signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGALRM:
        signal.signal(number, lambda *_: subprocess.call(["flux", "cancel", job]))
    attach = ["flux", "job", "attach", "--read-only", job]
    return subprocess.call(attach, stdin=subprocess.DEVNULL, start_new_session=True)
