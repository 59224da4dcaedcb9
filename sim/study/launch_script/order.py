"""Puts tasks in the order in which the simulator submits them.

A *batch* is a run of tasks with one submit time and no barrier among them. No task leaves its batch.
"""

import heapq
import itertools
import operator
from array import array
from typing import Callable, Dict, Iterator, List, Sequence, Tuple

# A task's row in its file gives the rows of those that it comes after.
Parents = Callable[[int], Sequence[int]]


class Unordered(Exception):
    """Its arguments are the row of a task, and that of a parent which cannot come before it."""


def is_ascending(values: Sequence[float]) -> bool:
    return all(map(operator.le, values, itertools.islice(values, 1, None)))


def inverse(rows: Sequence[int]) -> Sequence[int]:
    """The position of each row."""
    if isinstance(rows, range):
        return rows
    positions = array("i", rows)
    for position, row in enumerate(rows):
        positions[row] = position
    return positions


def spans(begins_batch: bytes) -> Iterator[Tuple[int, int]]:
    """The first position of each batch, and the one after its last."""
    start = 0
    while start < len(begins_batch):
        end = begins_batch.find(1, start + 1) % (len(begins_batch) + 1)
        yield start, end
        start = end


def parents_first(rows: Sequence[int], begins_batch: bytes, parents: Parents) -> Sequence[int]:
    """Always takes the first task all of whose parents are placed."""
    placed, is_placed = array("i"), bytearray(len(rows))
    for start, end in spans(begins_batch):
        # By the row of a parent that is not placed: the positions that were put off for it.
        waiting: Dict[int, List[int]] = {}
        for first in range(start, end):
            ready = [first]
            while ready:
                position = heapq.heappop(ready)
                row = rows[position]
                missing = [parent for parent in parents(row) if not is_placed[parent]]
                if missing:
                    waiting.setdefault(max(missing), []).append(position)
                    continue
                placed.append(row)
                is_placed[row] = True
                for freed in waiting.pop(row, ()):
                    heapq.heappush(ready, freed)
        if waiting:
            position, parent = min((min(held), parent) for parent, held in waiting.items())
            raise Unordered(rows[position], parent)
    return placed


def by_class(batch: Sequence[int], rank_of: Callable[[int], int], parents: Parents) -> List[int]:
    """A task ranks no higher than those of its batch that it comes after."""
    lowest = min(batch)
    ranks = array("i", [0]) * (max(batch) - lowest + 1)
    for row in batch:
        rank = rank_of(row)
        for parent in parents(row):
            if 0 <= parent - lowest < len(ranks):
                rank = max(rank, ranks[parent - lowest])
        ranks[row - lowest] = rank
    return sorted(batch, key=lambda row: ranks[row - lowest])


def by_chain(rows: Sequence[int], begins_batch: bytes, parents: Parents) -> Sequence[int]:
    """Each task that none of its batch waits for, and just before it whatever it still needs."""
    positions = inverse(rows)
    placed, is_awaited, is_placed = array("i"), bytearray(len(rows)), bytearray(len(rows))
    for start, end in spans(begins_batch):
        for row in rows[start:end]:
            for parent in parents(row):
                is_awaited[parent] = True
        for last in (row for row in rows[start:end] if not is_awaited[row]):
            # The complement of a row stands for one whose parents have been seen to.
            stack = [last]
            while stack:
                row = stack.pop()
                if row < 0:
                    placed.append(~row)
                elif not is_placed[row]:
                    is_placed[row] = True
                    stack.append(~row)
                    stack += sorted(parents(row), key=positions.__getitem__, reverse=True)
    return placed
