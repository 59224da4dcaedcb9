"""Time bursts of empty jobs, each in a new Flux instance inside this allocation.

Writes a table of runs for `hiersim calibrate`: wall times, and CPU times by thread.
"""

import csv
import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import contextmanager
from typing import Dict, Iterator, List, NamedTuple, Union

import flux
import flux.job
import flux.resource

Row = Dict[str, Union[str, int, float]]

HEADER = (
    "config,shape,nodes,cores_per_node,host_cores,brokers,client,execution,match_policy,"
    "jobs,nodes_per_job,cores_per_job,job_seconds,makespan_s,total_s,root_boot_s,launch_s,release_s,"
    "client_cpu_s,router_cpu_s,kvs_cpu_s,scheduler_cpu_s,brokers_cpu_s,processes_cpu_s,"
    "other_load,quiet"
)
MOCK_SECONDS = 0.001
# Made up, so that the graph is large enough to time, and mock jobs never wait for cores.
FAKE_NODES, FAKE_CORES = 256, 36
# Started on this node alone, so that a small allocation shows what further brokers cost.
LOCAL_BROKERS = 8
# A job has at least this many tasks on a full node, so that few cores show what a task costs.
FEWEST_TASKS = 32
# Prints the CPU time of each thread of the local broker, and the clock ticks of the broker and of
# its live children, which are validators. The first of these lines has its ended children's too.
CPU_PROBE = """cd /proc/$(flux getattr broker.pid)
for task in task/*; do read name <$task/comm; read ns rest <$task/schedstat; echo thread $ns $name; done
for pid in $(cat task/*/children); do [ $pid = $$ ] || echo child $(cat /proc/$pid/stat); done
echo broker $(cat stat)"""
# Prints the host's id, its CPUs, their clock ticks in each state, and the status of the local broker.
LOAD_PROBE = """echo $(cat /proc/sys/kernel/random/boot_id) $(grep -c '^cpu[0-9]' /proc/stat) \\
$(head -1 /proc/stat) $(cat /proc/$(flux getattr broker.pid)/stat)"""
# A run is quiet if other work, the hypervisor's too, took no more of any host's CPU time than this.
QUIET_LOAD = 0.15


class Run(NamedTuple):
    config: str
    nodes: int
    jobs: int
    client: str = "bulk"
    is_mock: bool = False
    nodes_per_job: int = 1
    # If not 0, the job has its node to itself, whatever its cores.
    tasks: int = 0
    # Each has one node.
    children: int = 0
    # With a policy, one broker schedules the made-up nodes.
    match_policy: str = ""
    # Whether all its brokers are on this node.
    is_local: bool = False


class Allocation(NamedTuple):
    nodes: int
    cores_per_node: int
    # Whether the nodes are not real, as in `flux start --test-size`.
    shares_host: bool
    has_fluxion: bool

    def shell_options(self, run: Run) -> List[str]:
        return ["-o", "cpu-affinity=off"] if self.shares_host or run.is_local else []


class Lifetime:
    """The seconds that an instance took before and after its run."""

    start = shutdown = 0.0


def command(*words: object, uri: str = "") -> str:
    environment = {**os.environ, "FLUX_URI": uri} if uri else None
    arguments = ["flux", *map(str, words)]
    done = subprocess.run(
        arguments, env=environment, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, check=False
    )
    if done.returncode != 0:
        sys.exit(f"`flux {words[0]}` failed, so the measurements stop here")
    return done.stdout.decode()


def survey() -> Allocation:
    everything = flux.resource.resource_list(flux.Flux()).get().up
    nodes, cores = everything.nnodes, everything.ncores
    if cores % nodes:
        sys.exit("the nodes differ in their cores; ask for whole nodes of one kind")
    boots = command("exec", "cat", "/proc/sys/kernel/random/boot_id").split()
    shares_host = len(set(boots)) < nodes or cores // nodes > (os.cpu_count() or 1)
    if shares_host and len(set(boots)) > 1:
        sys.exit("some brokers share a host and others do not; ask for whole nodes")
    has_fluxion = "sched-fluxion-qmanager" in command("module", "list")
    return Allocation(nodes, cores // nodes, shares_host, has_fluxion)


def plan(allocation: Allocation) -> List[Run]:
    nodes, cores = allocation.nodes, allocation.cores_per_node
    runs = [
        Run("one job", 1, 1, is_mock=True),
        Run("mock burst", nodes, 256, is_mock=True),
        Run("burst on one node", 1, 192),
        Run("loop", nodes, 12, client="loop"),
        Run("loop of full nodes", nodes, 6, client="loop", tasks=max(cores, FEWEST_TASKS)),
        Run("mock burst among local brokers", LOCAL_BROKERS, 192, is_mock=True, is_local=True),
        Run(
            "jobs on all local brokers",
            LOCAL_BROKERS,
            24,
            nodes_per_job=LOCAL_BROKERS,
            is_local=True,
        ),
        Run("burst among local brokers", LOCAL_BROKERS, 96, is_local=True),
    ]
    if nodes > 1:
        runs += [
            Run("burst", nodes, 192),
            Run("nested", nodes, 32 * nodes, children=nodes),
        ]
    if allocation.has_fluxion:
        runs += [
            Run("large graph", 1, 1, is_mock=True, match_policy="first"),
            Run("long mock burst", 1, 2048, is_mock=True, match_policy="first"),
            Run("whole walks", 1, 96, is_mock=True, match_policy="high"),
        ]
    return runs


def process_ticks(status: str) -> List[int]:
    """proc(5): utime, stime, cutime and cstime follow the command's name and 11 fields."""
    return [int(field) for field in status.rsplit(")", 1)[1].split()[11:15]]


def other_work() -> Dict[str, float]:
    """By host, the seconds for which each CPU has worked for others, on average. Only differences
    count. Between runs, all that was ours has ended, as a descendant of a broker or of this script."""
    others: Dict[str, float] = {}
    for line in command("exec", "--label-io", "sh", "-c", LOAD_PROBE).splitlines():
        rank, host, cpus, *fields = line.split()
        user, nice, system, _idle, _iowait, irq, softirq, steal = map(int, fields[1:9])
        tick = 1 / (os.sysconf("SC_CLK_TCK") * int(cpus))
        others.setdefault(host, (user + nice + system + irq + softirq + steal) * tick)
        others[host] -= sum(process_ticks(line)) * tick
        if rank == "0:":
            others[host] -= sum(os.times()[:4]) / int(cpus)
    return others


def cpu_seconds(uri: str) -> Dict[str, float]:
    """What the instance has used so far, by column."""
    used: Dict[str, float] = defaultdict(float)
    for line in command("exec", "--label-io", "sh", "-c", CPU_PROBE, uri=uri).splitlines():
        rank, kind, rest = line.split(None, 2) if len(line.split()) > 2 else ("", "", "")
        if kind == "thread":
            nanos, name = rest.split(None, 1)
            seconds = int(nanos) / 1e9
            used["brokers_cpu_s"] += seconds
            if rank == "0:" and name.startswith("flux-broker"):
                used["router_cpu_s"] += seconds
            elif rank == "0:" and name == "kvs":
                used["kvs_cpu_s"] += seconds
            elif name.startswith("sched-"):
                used["scheduler_cpu_s"] += seconds
        elif kind:
            ticks = process_ticks(rest)
            counted = ticks[2:] if kind == "broker" else ticks
            used["processes_cpu_s"] += sum(counted) / os.sysconf("SC_CLK_TCK")
    return used


def children_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def event_times(jobid: object, uri: str = "", path: str = "eventlog") -> Dict[str, float]:
    lines = command("job", "info", jobid, path, uri=uri).splitlines()
    return {event["name"]: event["timestamp"] for event in map(json.loads, filter(None, lines))}


def submission(run: Run, allocation: Allocation, jobs: int) -> List[str]:
    words = ["submit", "--quiet", *allocation.shell_options(run)]
    if run.tasks:
        words += ["-N1", f"--tasks-per-node={run.tasks}"]
    elif run.nodes_per_job > 1:
        words += [f"-N{run.nodes_per_job}", f"-n{run.nodes_per_job}"]
    if run.is_mock:
        words.append(f"--setattr=exec.test.run_duration={MOCK_SECONDS}s")
    if jobs > 1:
        words.append(f"--cc=1-{jobs}")
    return [*words, "true"]


def make_up_nodes(uri: str) -> None:
    """Leaves the instance without a scheduler."""
    for module in ("sched-fluxion-qmanager", "sched-fluxion-feasibility", "sched-fluxion-resource"):
        command("module", "remove", "--force", module, uri=uri)
    ranks = f"0-{FAKE_NODES - 1}"
    nodes = command("R", "encode", "-r", ranks, "-H", f"fake[{ranks}]", "-c", f"0-{FAKE_CORES - 1}")
    command("kvs", "put", f"resource.R={nodes}", uri=uri)
    command("module", "reload", "resource", "noverify", "monitor-force-up", uri=uri)


def time_flat(run: Run, allocation: Allocation, uri: str) -> Row:
    handle = flux.Flux(uri)
    if run.match_policy:
        make_up_nodes(uri)
    before = cpu_seconds(uri)
    began = time.time()
    if run.match_policy:
        command(
            "module", "load", "sched-fluxion-resource", f"match-policy={run.match_policy}", uri=uri
        )
        command("module", "load", "sched-fluxion-qmanager", uri=uri)
    client_cpu = children_cpu_seconds()
    calls = run.jobs if run.client == "loop" else 1
    for _ in range(calls):
        command(*submission(run, allocation, run.jobs // calls), uri=uri)
    row: Row = {"client_cpu_s": children_cpu_seconds() - client_cpu}
    handle.rpc("job-manager.drain").get()
    row.update({column: used - before[column] for column, used in cpu_seconds(uri).items()})

    jobs = flux.job.JobList(handle, max_entries=0).jobs()
    if len(jobs) != run.jobs or any(job.result != "COMPLETED" for job in jobs):
        sys.exit(f"some jobs of the run '{run.config}' failed; check that `flux run true` works")
    row["makespan_s"] = max(job.t_inactive for job in jobs) - began
    if run.client == "loop":
        starts = [event_times(job.id, uri, "guest.exec.eventlog")["shell.start"] for job in jobs]
        row["launch_s"] = (sum(starts) - sum(job.t_run for job in jobs)) / len(jobs)
        row["release_s"] = (sum(job.t_inactive for job in jobs) - sum(starts)) / len(jobs)
    return row


def time_nested(run: Run, allocation: Allocation, uri: str) -> Row:
    submit = " ".join(submission(run, allocation, run.jobs // run.children))
    with tempfile.NamedTemporaryFile("w") as script:
        script.write(f"#!/bin/sh\nset -e\nflux {submit}\nflux queue drain\n")
        script.write("flux jobs -a -no '{t_inactive}'\n")
        script.flush()
        options = ["-N1", "--output=kvs", *allocation.shell_options(run)]
        began = time.time()
        children = [command("batch", *options, script.name, uri=uri) for _ in range(run.children)]
    ends = " ".join(command("job", "attach", child.strip(), uri=uri) for child in children)
    return {"makespan_s": max(map(float, ends.split())) - began}


@contextmanager
def child_instance(run: Run, allocation: Allocation, lifetime: Lifetime) -> Iterator[str]:
    # Its rank 0 must be on this node, where the clients run.
    ranks = "--requires=rank:" + ",".join(map(str, range(run.nodes)))
    job = command("alloc", "--bg", f"-N{run.nodes}", ranks, *allocation.shell_options(run)).strip()
    lifetime.start = time.time() - event_times(job)["start"]
    uri = command("uri", "--local", job).strip()
    yield uri
    stopping = time.time()
    command("shutdown", "--quiet", uri=uri)
    command("job", "wait-event", job, "clean")
    lifetime.shutdown = event_times(job)["finish"] - stopping


@contextmanager
def local_instance(run: Run, lifetime: Lifetime) -> Iterator[str]:
    # Its first program gives its address, and ends when its input does.
    start = ["flux", "start", f"--test-size={run.nodes}", "sh", "-c", "echo $FLUX_URI; cat"]
    began = time.time()
    with subprocess.Popen(start, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as instance:
        uri = instance.stdout.readline().decode().strip() if instance.stdout else ""
        if not uri:
            sys.exit("`flux start` failed, so the measurements stop here")
        lifetime.start = time.time() - began
        yield uri
        stopping = time.time()
    lifetime.shutdown = time.time() - stopping


def measure(run: Run, allocation: Allocation) -> Row:
    lifetime, began, before = Lifetime(), time.time(), other_work()
    instance = (
        local_instance(run, lifetime) if run.is_local else child_instance(run, allocation, lifetime)
    )
    with instance as uri:
        row = (time_nested if run.children else time_flat)(run, allocation, uri)
        resources = flux.resource.resource_list(flux.Flux(uri)).get().all
    others = max(seconds - before[host] for host, seconds in other_work().items())
    load = max(others, 0.0) / (time.time() - began)
    row.update(other_load=load, quiet=int(load <= QUIET_LOAD))
    if not run.children and not run.match_policy:
        total = lifetime.start + float(row["makespan_s"]) + lifetime.shutdown
        row.update(root_boot_s=lifetime.start, total_s=total)
    is_on_one_host = allocation.shares_host or run.is_local or run.match_policy
    row.update(
        config=run.config,
        shape=f"1x{run.children}" if run.children else 1,
        nodes=resources.nnodes,
        cores_per_node=run.tasks or resources.ncores // resources.nnodes,
        host_cores=len(os.sched_getaffinity(0)) if is_on_one_host else "",
        brokers="per-instance" if run.match_policy else "per-node",
        client=run.client,
        execution="mock" if run.is_mock else "real",
        match_policy=run.match_policy,
        jobs=run.jobs,
        nodes_per_job=run.nodes_per_job,
        cores_per_job=run.tasks or run.nodes_per_job,
        job_seconds=MOCK_SECONDS if run.is_mock else 0,
    )
    # A CPU time under one clock tick reads as zero, and is left out.
    return {
        key: round(cell, 5) or "" if isinstance(cell, float) else cell for key, cell in row.items()
    }


def main(path: str, repeats: str) -> None:
    if "FLUX_URI" not in os.environ or command("getattr", "instance-level").strip() == "0":
        sys.exit("this needs an allocation of its own; submit it with `flux batch`")
    if os.path.exists(path):
        sys.exit(f"{path} already exists; move it, or name another file after the script")
    # Otherwise `flux alloc` reaches the new instance through ssh, although it is on this node.
    os.environ["FLUX_URI_RESOLVE_LOCAL"] = "t"
    allocation = survey()
    # Each row is written as it comes, so a run that is cut short leaves those before it.
    with open(path, "x", newline="", buffering=1) as file:
        table = csv.DictWriter(file, HEADER.split(","), lineterminator="\n")
        table.writeheader()
        runs, busy = plan(allocation) * int(repeats), 0
        for run in runs:
            row = measure(run, allocation)
            table.writerow(row)
            busy += not row["quiet"]
            remark = (
                "" if row["quiet"] else f", but other work took {row['other_load']:.0%} of a host"
            )
            print(f"{run.config}: {row['makespan_s']} s{remark}", flush=True)
    if busy:
        print(
            f"Warning: a host was busy in {busy} of {len(runs)} runs. Measure again on idle nodes."
        )
    print(f"Now run: hiersim calibrate {path} --out site.toml")


if __name__ == "__main__":
    main(*sys.argv[1:])
