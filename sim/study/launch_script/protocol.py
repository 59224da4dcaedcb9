"""What the dispatcher, the leaves and Flux agree on."""

from typing import Dict, NamedTuple

# The dispatcher's service, in the root instance.
DISPATCHER = "hiersim"
# Its modules, in the order in which they are loaded.
FLUXION = "sched-fluxion-resource", "sched-fluxion-qmanager"
DEFAULT_URGENCY = 16
HIGHEST_URGENCY = 31
# Those of a Flux job's eventlog. `hiersim calibrate` fits the times between them.
EVENTS = ("submit", "priority", "alloc", "start", "finish", "clean")


class Ending(NamedTuple):
    """Of a Flux job."""

    # By event, in seconds since 1970.
    times: Dict[str, float]
    # Empty if the job succeeded.
    failure: str
