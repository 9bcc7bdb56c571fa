"""Models in order of their score, each the mean of its training seeds."""

from collections.abc import Sequence

import numpy as np

from .intervals import PhotoTable, paired_interval, percent_around, photo_interval
from .result_types import Standing


def rank_models(models: Sequence[Sequence[PhotoTable]]) -> list[Standing]:
    """Each model's standing, in the order given. A model has one table a seed, and all are on the same photos.

    A model cannot be told from the best if their paired interval holds 0, or if the ranges of their seeds overlap.
    """
    seeds = [[table.rate for table in tables] for tables in models]
    means = [float(np.mean(rates)) for rates in seeds]
    pooled = [PhotoTable(*(np.mean(parts, axis=0) for parts in zip(*tables, strict=True))) for tables in models]
    best = int(np.argmax(means))
    standings: list[Standing] = []
    for place, (rates, mean, table) in enumerate(zip(seeds, means, pooled, strict=True)):
        behind = mean - means[best]
        gap = None if place == best else percent_around(behind, paired_interval(table, pooled[best]))
        standings.append(
            {
                "rank": 1 + sum(other > mean + 1e-9 for other in means),
                "score": mean,
                "interval": percent_around(mean, photo_interval(table)),
                "range": [min(rates), max(rates)] if len(rates) > 1 else None,
                "difference": behind,
                "difference_interval": gap,
                "tied_with_best": gap is None or gap[1] >= 0 or max(rates) >= min(seeds[best]),
            }
        )
    return standings
