"""A queue policy: EASY backfilling, with the user who has lately used the least first.

hiersim run --workload jobs.swf --queue-policy fair --group-by user \\
    --policy 'fair=python3 examples/policies/fair_share.py'
"""

from hiersim.policy import RESERVE, START_REST, Job, Pass, QueuePolicy, serve

HALF_LIFE_S = 24 * 3600


class FairShare(QueuePolicy):
    def __init__(self) -> None:
        self.used: dict[str, float] = {}  # Core-seconds by user, as of `self.then`.
        self.then = 0.0
        self.has_changed = False

    def priority(self, job: Job) -> float:
        return -self.used.setdefault(job.user, 0.0)

    def ended(self, job: Job, held: "float | None") -> None:
        decay = 0.5 ** ((self.now - self.then) / HALF_LIFE_S)
        self.used = {user: used * decay for user, used in self.used.items()}
        self.used[job.user] += job.cores * (held or 0.0)
        self.then, self.has_changed = self.now, True

    def reorder(self) -> "dict[str, dict[str, float]] | None":
        # New priorities have the whole queue sorted again.
        if not self.has_changed:
            return None
        self.has_changed = False
        return {"user": {user: -used for user, used in self.used.items()}}

    def attempt(self, job: Job, so_far: Pass) -> str:
        return START_REST if so_far.reserved else RESERVE


if __name__ == "__main__":
    serve(FairShare)
