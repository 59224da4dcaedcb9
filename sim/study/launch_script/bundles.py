"""Puts like tasks of one batch together, so that one Flux job runs them in turn."""

from array import array
from typing import Dict, Sequence

import order
from job_queue import POSITIONS
from routing import Router

NONE = -1


def bundles(router: Router, is_first: bytearray, size: int) -> Sequence[int]:
    """Returns for each task the next of its job, or NONE.

    `is_first` marks the tasks to bundle, and those that follow another lose their marks.
    """
    tasks = router.tasks
    following = array("i", [NONE]) * len(tasks)
    if size == 1:
        return following
    # Kinds that ask Flux for the same are alike, such as two whose memory comes to the same cores.
    firsts: Dict[object, int] = {}
    likes = [
        firsts.setdefault((demand, kind.urgency, kind.labels), len(firsts))
        for demand, kind in zip(router.demands, tasks.kinds)
    ]
    # A task has no likes if no other waits for its parent. Each chain would leave an open bundle.
    is_awaited, is_shared = bytearray(len(tasks)), bytearray(len(tasks))
    for row in tasks.parent_rows:
        is_shared[row], is_awaited[row] = is_awaited[row], True
    rows, parent_rows, first_parents = tasks.rows, tasks.parent_rows, tasks.first_parents
    for start, end in order.spans(tasks.begins_batch):
        # By what likes have in common: how many their open bundle has, and which is its last.
        unfilled: Dict[int, int] = {}
        for position, kind in enumerate(tasks.kind_ids[start:end], start):
            if not is_first[position]:
                continue
            like, row = likes[kind], rows[position]
            if first_parents[row] < first_parents[row + 1]:
                if not is_shared[parent_rows[first_parents[row]]]:
                    continue
                like = hash((like, *sorted(set(tasks.parents_of_row(row)))))
            count, last = divmod(unfilled.pop(like, 0), POSITIONS)
            if count:
                following[last], is_first[position] = position, False
            if count + 1 < size:
                unfilled[like] = (count + 1) * POSITIONS + position
    return following
