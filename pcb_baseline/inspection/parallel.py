"""How an inspection shares the cores."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import cache

from threadpoolctl import ThreadpoolController

from pcb_boards.workers import map_photos

_libraries = cache(ThreadpoolController)
_lock, _limit, _holders = threading.Lock(), ExitStack(), set[object]()


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """BLAS would start threads for alignment's small products, which wait for each other whenever a core is busy.

    The limit is the process's, so the first thread to come sets it, and the last to leave lifts it.
    """
    holder = object()
    with _lock:
        if not _holders:
            _limit.enter_context(_libraries().limit(limits=1, user_api="blas"))
        _holders.add(holder)
    try:
        yield
    finally:
        with _lock:
            _holders.remove(holder)
            if not _holders:
                _limit.close()


def side_by_side[Item, Result](
    job: Callable[[Item], Result], photos: Sequence[Item], title: str | None = None
) -> Iterator[Result]:
    """One photo a core."""
    with one_blas_thread():
        yield from map_photos(job, photos, title)
