"""Memory that one photo or training step frees, kept for the next."""

from functools import cache

import numpy as np

_LARGEST_REUSED = 31 << 20  # bytes: just under glibc's limit


@cache
def reuse_freed_memory() -> None:
    """glibc gives free memory back once it is twice the largest block ever freed (M_MMAP_THRESHOLD in mallopt(3)).

    Faulting it in again takes a fifth of the time. This block is never touched, so it costs nothing.
    """
    np.empty(_LARGEST_REUSED, np.uint8)
