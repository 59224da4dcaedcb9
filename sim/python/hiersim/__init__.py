"""Simulates a tree of HPC scheduler instances, in the manner of nested Flux.

    import hiersim

    run = hiersim.run(machine="node:32/core:36", njobs=20_000, runtime="1s", shape="1x8")
    run.summary["makespan_s"], run.jobs
    hiersim.sweep(workload=tasks, breadth=[2, 4, 8], depth=range(4)).runs
    hiersim.advise(workload=tasks, deadline="2h", nodes="auto").best

`hiersim.policy` has the bases for routings and queue policies of your own.
"""

# Each module is imported when it is first used. The command and a program for --policy start
# thousands of times in a study, and need almost none of them.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from . import policy
    from ._advice import Advice
    from ._calls import advise, load, run, sweep
    from ._errors import InputError, InputWarning
    from ._results import Results

    __version__: str

__all__ = [
    "Advice",
    "InputError",
    "InputWarning",
    "Results",
    "advise",
    "load",
    "policy",
    "run",
    "sweep",
]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        from importlib import import_module

        if name == "policy":
            return import_module(".policy", __name__)
        if name == "__version__":
            return import_module("._native", __name__).VERSION
        if name not in __all__:
            raise AttributeError(f"module 'hiersim' has no attribute {name!r}")
        # It imports all the others.
        return getattr(import_module("._calls", __name__), name)

    def __dir__() -> "list[str]":
        return [*__all__, "__version__"]
