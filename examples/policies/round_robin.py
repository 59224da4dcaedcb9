"""The children in turn, in proportion to their cores. It gives the schedules of `round-robin`."""

import itertools
import math
from collections.abc import Iterator

from hiersim.policy import Child, Job, Routing, serve


class RoundRobin(Routing):
    handover = "blind"
    turns: "Iterator[int] | None" = None

    def route(self, job: Job, children: "list[Child]") -> int:
        if self.turns is None:
            cores = [child.cores for child in children]
            rounds = range(0, max(cores), math.gcd(*cores))
            self.turns = itertools.cycle(
                child.position for least in rounds for child in children if child.cores > least
            )
        return next(position for position in self.turns if children[position].can_take)


if __name__ == "__main__":
    serve(RoundRobin)
