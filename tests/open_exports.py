"""Open hiersim's files with Graphviz, networkx and evalys. `.ci/exports` installs those."""

import argparse
import contextlib
import csv
import subprocess
import tempfile
from pathlib import Path

import networkx  # type: ignore[import-untyped]
from evalys.jobset import JobSet  # type: ignore[import-untyped]
from matplotlib import pyplot

# Job 2 is wider than the machine, 3 outruns its limit, and 5 is cancelled while it waits.
EVERY_FINAL_STATE = """job_id,submit,runtime,limit,cores,cancel
1,0,100,,24,
2,5,10,,999,
3,10,500,60,8,
4,20,50,,32,
5,30,50,,16,40
6,35,30,,4,
"""


def run(*command: str | Path) -> str:
    return subprocess.check_output(command, stdin=subprocess.DEVNULL, text=True)


def graphviz_renders_both_dot_outputs(hiersim: Path, pictures: Path) -> None:
    run(hiersim, "grug", "dot", "wired", "--out", "recipe.dot")
    run(hiersim, "grug", "dot", "wired", "--more", "--out", "recipe-more.dot")
    run(hiersim, "query", "-G", "tiny", "-g", "dot", "-o", "graph")
    for name, label in [("recipe", "powerpanel"), ("recipe-more", "id_scope"), ("graph", "core7")]:
        assert label in run("dot", "-Tsvg", f"{name}.dot"), f"{name}.dot lacks {label}"
        run("dot", "-Tpng", f"{name}.dot", "-o", pictures / f"{name}.png")


def networkx_loads_the_exported_graph(hiersim: Path) -> None:
    run(hiersim, "query", "-G", "wired", "-S", "C+PA", "-g", "graphml", "-o", "graph")
    graph = networkx.read_graphml("graph.graphml")
    types = [kind for _, kind in graph.nodes(data="type")]
    assert (types.count("node"), types.count("core")) == (64, 1024)
    assert {name for *_, name in graph.edges(data="subsystem")} == {"containment", "power"}
    assert networkx.is_directed_acyclic_graph(graph) and networkx.is_weakly_connected(graph)


def evalys_draws(hiersim: Path, picture: Path, *settings: str) -> set[str]:
    """Return the final states of the jobs."""
    out = Path(picture.stem)
    run(hiersim, "run", "--machine", "tiny", "--no-report", "--out", out, *settings)
    with open(out / "runs.csv", newline="") as file:
        (summary,) = csv.DictReader(file)
    jobs = JobSet.from_csv(out / "jobs.csv")
    assert len(jobs.df) == int(summary["jobs"])
    core_seconds = (jobs.df.proc_alloc * jobs.df.execution_time).sum()
    utilization = core_seconds / (jobs.MaxProcs * float(summary["makespan_s"]))
    assert abs(utilization - float(summary["utilization"])) < 1e-3, utilization

    jobs.gantt()
    bars = sum(len(list(cores.intervals())) for cores in jobs.df.allocated_resources)
    assert len(pyplot.gca().patches) == bars > 0
    pyplot.savefig(picture)
    return set(jobs.df.final_state)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("hiersim", type=Path)
    parser.add_argument("pictures", type=Path, help="a folder for what is drawn")
    options = parser.parse_args()
    hiersim, pictures = options.hiersim.resolve(), options.pictures.resolve()
    pictures.mkdir(parents=True, exist_ok=True)

    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        graphviz_renders_both_dot_outputs(hiersim, pictures)
        networkx_loads_the_exported_graph(hiersim)
        nested = ["--workload=mixed", "--njobs=60", "--shape=1x2", "--queue-policy=easy"]
        evalys_draws(hiersim, pictures / "nested.png", *nested)
        Path("trace.csv").write_text(EVERY_FINAL_STATE)
        states = evalys_draws(hiersim, pictures / "states.png", "--workload=trace.csv")
        assert len(states) == 4, states
    print("Graphviz, networkx and evalys opened everything")


if __name__ == "__main__":
    main()
