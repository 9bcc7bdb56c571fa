"""One job a photo, on all cores."""

import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import islice
from typing import TypeVar

from tqdm import tqdm

from pcb_boards.images import BadImage
from pcb_boards.records import BadFiles

Item = TypeVar("Item")
Result = TypeVar("Result")

_MOST_THREADS = 8  # each holds a decoded photo, and Python's share of the work keeps more from helping


def map_photos(job: Callable[[Item], Result], items: Sequence[Item], title: str | None = None) -> Iterator[Result]:
    """Yield the results in order, working only a little ahead, so that memory does not grow with the source.

    Photos that cannot be decoded are reported together at the end. With a `title`, a terminal shows progress.
    """
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    threads = min(cores, _MOST_THREADS)
    bad = []
    with ThreadPoolExecutor(threads) as pool:
        started = (pool.submit(job, item) for item in items)
        ahead: deque[Future[Result]] = deque(islice(started, 4 * threads))
        for _ in tqdm(items, desc=title, unit=" photos", leave=False, delay=1, disable=None if title else True):
            ahead.extend(islice(started, 1))
            try:
                result = ahead.popleft().result()
            except BadImage as error:
                bad.append(error.left_out)
            if not bad:
                yield result
    if bad:
        raise BadFiles(bad)
