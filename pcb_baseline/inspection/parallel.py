from collections.abc import Callable, Iterator, Sequence

from threadpoolctl import threadpool_limits

from pcb_boards.workers import Item, Result, map_photos


def side_by_side(job: Callable[[Item], Result], photos: Sequence[Item], title: str | None = None) -> Iterator[Result]:
    """One photo a core. BLAS would start threads of its own for alignment's small products, and halve the speed."""
    with threadpool_limits(1, "blas"):
        yield from map_photos(job, photos, title)
