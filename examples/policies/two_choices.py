"""A routing: of two children drawn at random, the one with less work for each core.

hiersim sweep --workload ensemble --shape 1x8 --routing random,two,least-loaded \\
    --policy 'two=python3 examples/policies/two_choices.py'
"""

import random

from hiersim.policy import Child, Job, Routing, serve


class TwoChoices(Routing):
    def __init__(self) -> None:
        # From the run's seed, so that the results repeat.
        self.random = random.Random(f"{self.seed} {self.instance}")

    def route(self, job: Job, children: "list[Child]") -> int:
        able = [child for child in children if child.can_take]
        drawn = self.random.sample(able, min(2, len(able)))
        return min(drawn, key=lambda child: child.load / child.cores).position


if __name__ == "__main__":
    serve(TwoChoices)
