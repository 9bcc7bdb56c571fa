"""Which of two classifiers is ahead on more photos. It needs fewer photos than bounding the size of the lead does."""

from collections.abc import Sequence
from math import ceil, floor, lgamma, log

import numpy as np

from .intervals import PhotoTable
from .result_types import SignTest

LEVEL = 0.05


def sign_test(first: Sequence[PhotoTable], second: Sequence[PhotoTable]) -> SignTest:
    """Exact and two-sided. Each model has a table a seed; the counts are means over pairs of them, rounded inwards."""
    weights = 1 / first[0].support.sum(axis=0)
    ours, theirs = (np.array([table.right @ weights for table in tables]).round(12) for tables in (first, second))
    counts = np.mean([[(each > theirs).sum(), (each < theirs).sum()] for each in ours], axis=0) / len(theirs)
    more = floor(counts.max())
    fewer = min(ceil(counts.min()), more)
    photos = more + fewer
    log_chances = [lgamma(photos + 1) - lgamma(k + 1) - lgamma(photos - k + 1) for k in range(fewer + 1)]
    ahead, behind = (more, fewer) if counts[0] > counts[1] else (fewer, more)
    p_value = 2 * float(np.exp(np.subtract(log_chances, photos * log(2))).sum())
    return {"ahead": ahead, "behind": behind, "p_value": min(p_value, 1.0)}
