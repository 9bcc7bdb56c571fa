"""One job a photo, on all cores."""

import math
import os
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import islice

from tqdm import tqdm

from pcb_boards.images import BadImage
from pcb_boards.records import BadFiles

type _Batch[Result] = tuple[list[Result | BadImage], float]  # outcomes, and the seconds that each took

_MOST_THREADS = 8  # each holds a decoded photo, and Python's share of the work keeps more from helping
# Handing a job to a thread costs as much as reading a small crop, so quick jobs go in batches of about this long.
_BATCH_SECONDS, _LARGEST_BATCH = 0.004, 32
_WORTH_A_THREAD = 0.0006  # seconds a job: in quicker ones, threads mostly wait for each other


def map_photos[Item, Result](
    job: Callable[[Item], Result], items: Sequence[Item], title: str | None = None
) -> Iterator[Result]:
    """Yield the results in order, working only a little ahead, so that memory does not grow with the source.

    Photos that cannot be decoded are reported together at the end. With a `title`, a terminal shows progress.
    """
    threads = min(os.process_cpu_count() or 1, _MOST_THREADS)
    bad = []

    def run(batch: list[Item]) -> _Batch[Result]:
        start, outcomes = time.perf_counter(), list[Result | BadImage]()
        for item in batch:
            try:
                outcomes.append(job(item))
            except BadImage as error:
                outcomes.append(error)
        return outcomes, (time.perf_counter() - start) / len(batch)

    waiting = iter(items)
    progress = tqdm(desc=title, total=len(items), unit=" photos", leave=False, delay=1, disable=None if title else True)
    with progress, ThreadPoolExecutor(threads) as pool:
        ahead: deque[Callable[[], _Batch[Result]]]
        ahead = deque(pool.submit(run, [item]).result for item in islice(waiting, 4 * threads))
        while ahead:
            outcomes, seconds = ahead.popleft()()
            size = math.ceil(_BATCH_SECONDS / max(seconds, _BATCH_SECONDS / _LARGEST_BATCH))
            if batch := list(islice(waiting, size)):
                ahead.append(partial(run, batch) if seconds < _WORTH_A_THREAD else pool.submit(run, batch).result)
            progress.update(len(outcomes))
            for outcome in outcomes:
                if isinstance(outcome, BadImage):
                    bad.append(outcome.left_out)
                elif not bad:
                    yield outcome
    if bad:
        raise BadFiles(bad)
