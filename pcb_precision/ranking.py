"""Models in order of their score, each the mean of its training seeds."""

from collections.abc import Sequence

import numpy as np

from .intervals import PhotoTable, paired_interval, percent_around, photo_interval
from .result_types import Standing
from .sign_test import LEVEL, sign_test


def rank_models(models: Sequence[Sequence[PhotoTable]], *, count_photos: bool = True) -> list[Standing]:
    """Each model's standing, in the order given. A model has one table a seed, and all are on the same photos.

    The paired interval or the sign test tells a model from the best, unless the ranges of their seeds overlap.
    In mAP each photo's share depends on the others', so that is ranked without `count_photos`.
    """
    seeds = [[table.rate for table in tables] for tables in models]
    means = [float(np.mean(rates)) for rates in seeds]
    pooled = [PhotoTable(*(np.mean(parts, axis=0) for parts in zip(*tables, strict=True))) for tables in models]
    best = int(np.argmax(means))
    standings: list[Standing] = []
    for place, (rates, mean, table) in enumerate(zip(seeds, means, pooled, strict=True)):
        behind = mean - means[best]
        gap = None if place == best else percent_around(behind, paired_interval(table, pooled[best]))
        is_behind = gap is not None and (
            gap[1] < 0 or (count_photos and _loses_more_photos(models[place], models[best]))
        )
        standings.append(
            {
                "rank": 1 + sum(other > mean + 1e-9 for other in means),
                "score": mean,
                "interval": percent_around(mean, photo_interval(table)),
                "range": [min(rates), max(rates)] if len(rates) > 1 else None,
                "difference": behind,
                "difference_interval": gap,
                "tied_with_best": not is_behind or max(rates) >= min(seeds[best]),
            }
        )
    return standings


def _loses_more_photos(model: Sequence[PhotoTable], best: Sequence[PhotoTable]) -> bool:
    test = sign_test(model, best)
    return test["behind"] > test["ahead"] and test["p_value"] < LEVEL
