"""A queue policy that uses what is free, and a timer: wide jobs wait for the night.

hiersim run --workload mixed --queue-policy night \\
    --policy 'night=python3 examples/policies/night_shift.py'
"""

from hiersim.policy import RESERVE, SKIP, START, Job, Pass, QueuePolicy, serve

DAY_S = 24 * 3600
DUSK_S = 12 * 3600  # After the start of each day.


class NightShift(QueuePolicy):
    def attempt(self, job: Job, so_far: Pass) -> str:
        until_dusk = DUSK_S - self.now % DAY_S
        if until_dusk <= 0:
            return START if so_far.reserved else RESERVE
        # By day, a job on several nodes may not take more than half of those that are idle.
        if job.nodes > 1 and 2 * job.nodes > self.free.nodes:
            self.wake_at(self.now // DAY_S * DAY_S + DUSK_S)
            return SKIP
        return START


if __name__ == "__main__":
    serve(NightShift)
