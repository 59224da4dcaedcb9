"""EASY backfilling. It gives the schedules of `--queue-policy easy`."""

from hiersim.policy import RESERVE, START_REST, Job, Pass, QueuePolicy, serve


class Easy(QueuePolicy):
    def attempt(self, job: Job, so_far: Pass) -> str:
        """The first job that must wait gets a reservation, and no later one may delay it."""
        return START_REST if so_far.reserved else RESERVE


if __name__ == "__main__":
    serve(Easy)
