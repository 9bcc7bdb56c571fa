"""Which view and region counts a page lists, and their pictures."""

from collections import defaultdict
from collections.abc import Mapping
from statistics import median

import numpy as np

from pcb_baseline.report.close_ups import CALLED, DRAWN, Box, CloseUp, cut_close_ups
from pcb_boards.records import ImageFile
from pcb_precision.result_types import CountResult, CountRow

# Of more good or bad counts than these together, a page lists the worst, those around each threshold, and a sample.
_WORST, _NEAR_AND_WRONG, _NEAR_AND_RIGHT, _SAMPLED = 100, 100, 30, 70
_SIDE = 160
_PEAK_SHARE = 1 / 32  # where no view has a region


def thresholds_of(result: CountResult) -> list[float]:
    return [value for value in (result["threshold"], result["upper_threshold"]) if value is not None]


def listed_counts(result: CountResult) -> list[int]:
    """Their places in `counts`."""
    scores = np.array([count["score"] for count in result["counts"]])
    is_bad = np.array([count["actual"] == "bad" for count in result["counts"]], bool)
    rising, listed = np.argsort(scores, kind="stable"), []
    for bad, worst_first in ((True, rising), (False, rising[::-1])):
        places = worst_first[is_bad[worst_first] == bad]
        chosen = np.full(len(places), len(places) <= _WORST + _NEAR_AND_WRONG + _NEAR_AND_RIGHT + _SAMPLED)
        chosen[:_WORST] = chosen[:: len(places) // _SAMPLED + 1] = True
        for threshold in thresholds_of(result):
            wrong = np.count_nonzero((scores[places] <= threshold) == bad)
            chosen[max(wrong - _NEAR_AND_WRONG, 0) : wrong + _NEAR_AND_RIGHT] = True
        listed += places[chosen].tolist()
    return listed


def count_pictures(result: CountResult, by_region: list[CountRow], photos: Mapping[str, ImageFile]) -> dict[int, bytes]:
    """JPEGs of the listed counts, by their place. `by_region` are the region counts of the same views."""
    regions, sizes = defaultdict(list), {}
    for row in by_region:
        if row["kind"] == "region":
            regions[row["view"]].append(row)
        else:
            sizes[row["view"]] = row["box"][2:]
    # The box around a peak is as large as a usual region, in shares of a view's longer side.
    shares = [_side(row["box"]) / max(size) for view, size in sizes.items() for row in regions[view]]
    peak_share = median(shares or [_PEAK_SHARE])

    def close_up(count: CountRow) -> CloseUp:
        drawn = regions[count["view"]]
        boxes: list[tuple[Box, str]] = [(row["box"], DRAWN) for row in drawn]
        if count["peak"]:
            half = peak_share * _side(count["box"]) / 2
            boxes.insert(0, (np.tile(count["peak"], 2) + 0.5 + half * np.array([-1, -1, 1, 1]), CALLED))
        # A miss is shown where the defect is, wherever the highest score lies.
        if count["actual"] == "bad" or not count["peak"]:
            defects = [row for row in drawn if count["kind"] == "view" and row["actual"] == "bad"] or [count]
            boxes.insert(0, (max(defects, key=lambda row: row["score"])["box"], DRAWN))
        return CloseUp(photos[str(count["view"])], boxes, sizes.get(count["view"]))

    places = [place for place in listed_counts(result) if result["counts"][place]["view"] in photos]
    jpegs = cut_close_ups([close_up(result["counts"][place]) for place in places], _SIDE)
    return {place: jpeg for place, jpeg in zip(places, jpegs, strict=True) if jpeg}


def _side(box: list[int]) -> int:
    return max(box[2] - box[0], box[3] - box[1])
