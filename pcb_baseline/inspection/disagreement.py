"""Find the good boards that differ from the rest as a defective one would."""

from collections.abc import Sequence

import numpy as np

from pcb_baseline.inspection.comparison import SMOOTH
from pcb_baseline.inspection.spots import Kind, Spot
from pcb_baseline.inspection.thresholds import APART, Trial, highest, telling_spots

_APART_BESIDE_PATCHES = 2.5
_STANDS_OUT = 1.2  # times the others', for the ratio of a board's worst patch to its usual one
_LEAST_STANDING_OUT = 3.5


def disagreeing_boards(trials: list[Trial], usual: np.ndarray, roughness: np.ndarray) -> dict[int, Spot]:
    """The minority, if there is one, whose worst spots lie far above everyone else's.

    A board that was only turned or lit otherwise differs more all over: it is rougher, and its worst patch does not
    stand out from its `usual` one.
    """
    of_patches = [trial.of_patches for trial in trials]
    grave, of_pixels = (telling_spots(trials, kind) for kind in (Kind.GRAVE, Kind.ANY))
    if not any(of_patches):
        return _minority(grave, APART) | _minority(of_pixels, APART)
    found = _minority(telling_spots(trials, Kind.CUT_OR_SHORT), _APART_BESIDE_PATCHES)
    found = {at: spot for at, spot in found.items() if roughness[at] < APART * max(SMOOTH, np.median(roughness))}
    suspects, ratios = _minority(of_patches, APART), np.array(list(map(highest, of_patches))) / usual
    least = max(_LEAST_STANDING_OUT, _STANDS_OUT * np.delete(ratios, list(suspects)).max())
    return found | {at: spot for at, spot in suspects.items() if ratios[at] > least}


def _minority(of_each: Sequence[list[Spot]], apart: float) -> dict[int, Spot]:
    worst = np.array(list(map(highest, of_each)))
    order = np.argsort(-worst, kind="stable").tolist()
    for count in range((len(order) - 1) // 2, 0, -1):
        if worst[order[count - 1]] > max(1, apart * worst[order[count]]):
            return {at: max(of_each[at], key=lambda spot: spot.evidence) for at in order[:count]}
    return {}
