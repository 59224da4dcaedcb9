"""A queue of jobs by *rank*: the most urgent is first, and then the one that was submitted first."""

import heapq
from array import array
from typing import List

from protocol import HIGHEST_URGENCY

POSITIONS = 2**32


def rank_of(job: int, urgency: int) -> int:
    return (HIGHEST_URGENCY - urgency) * POSITIONS + job


class JobQueue:
    """Most jobs come in order. Those are kept in an array, in a fifth of the room of a heap."""

    def __init__(self) -> None:
        self.ordered, self.head = array("q"), 0
        # Each ranks before the last of `ordered`, so there are none once that has been taken.
        self.others: List[int] = []

    def __bool__(self) -> bool:
        return bool(self.ordered)

    def push(self, rank: int) -> None:
        if self.ordered and rank < self.ordered[-1]:
            heapq.heappush(self.others, rank)
        else:
            self.ordered.append(rank)

    def first(self) -> int:
        return min([self.ordered[self.head], *self.others[:1]])

    def pop(self) -> int:
        if self.others and self.others[0] < self.ordered[self.head]:
            return heapq.heappop(self.others)
        rank, self.head = self.ordered[self.head], self.head + 1
        if 2 * self.head >= len(self.ordered):
            del self.ordered[: self.head]
            self.head = 0
        return rank

    def ranks(self) -> List[int]:
        return sorted([*self.ordered[self.head :], *self.others])

    def clear(self) -> None:
        self.ordered, self.head, self.others = array("q"), 0, []
