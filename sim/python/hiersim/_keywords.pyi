"""The keywords of the calls, for type checkers and editors. A test holds them to the table of settings."""

from collections.abc import Iterable, Mapping
from datetime import timedelta
from os import PathLike
from typing import TypedDict

from pandas import DataFrame
from typing_extensions import TypeAlias

from .policy import Policy, QueuePolicy, Routing

_Value: TypeAlias = str | float | timedelta | PathLike[str]
_Values: TypeAlias = _Value | Iterable[_Value] | None
_Workloads: TypeAlias = _Value | DataFrame | Iterable[_Value | DataFrame] | None

class Keywords(TypedDict, total=False):
    machine: _Values
    nodes: _Values
    workload: _Workloads
    njobs: _Values
    runtime: _Values
    cores_per_job: _Values
    runtime_on_full_node: _Values
    from_: _Values
    until: _Values
    load_scale: _Values
    load: _Values
    events: _Values
    node_mtbf: _Values
    node_repair: _Values
    on_failure: _Values
    cost: _Values
    host_cores: _Values
    queue_policy: _Value | type[QueuePolicy] | Iterable[_Value | type[QueuePolicy]] | None
    queue_depth: _Values
    reservation_depth: _Values
    reservations: _Values
    match_policy: _Values
    match_subsystems: _Values
    traversal: _Values
    prune_filters: _Values
    routing: _Value | type[Routing] | Iterable[_Value | type[Routing]] | None
    pull_depth: _Values
    wide_jobs: _Values
    columns: _Values | Mapping[str, str]
    deadline: _Values
    objective: _Values
    nodes_per_job: _Values
    client: _Values
    clients: _Values
    brokers: _Values
    cost_scale: _Values
    resize: _Values
    resize_idle: _Values
    order: _Values
    objective_classes: _Values
    retries: _Values
    fail_rate: _Values
    bundle: _Values
    breadth: _Values
    depth: _Values
    shape: _Values
    windows: _Values
    seed: _Values
    tune: Mapping[str, _Values] | None
    policy: str | type[Policy] | Iterable[str | type[Policy]] | None
    policy_timeout: _Value | None
    reruns: str | None
    threads: int | None

class RunKeywords(Keywords, total=False):
    record: str | None
    group_by: str | None
    watch: str | Iterable[str] | None
    window: str | None
    trace: bool

class AdviceKeywords(Keywords, total=False):
    budget: _Value | None
    max_runs: int | None
    script: bool
