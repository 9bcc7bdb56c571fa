"""Thresholds that lie above what good boards do, from each one's spots against the others."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import log
from statistics import fmean, median

from pcb_baseline.inspection.spots import Kind, Spot, join

HEADROOM = 1.3  # the next good board may differ a little more than those seen
APART = 1.5  # times the others' worst: a board that differs more than this stands apart from them
_HEADROOM_BESIDE_PATCHES = 1.8  # where pixels vary that much, their worst is less predictable
_PATCH_HEADROOM = 1.08
_SUSPECTS = 3  # of two boards, so many places may be defects, and set no threshold
_TAIL = 12  # places


@dataclass(frozen=True)
class Trial:
    """The spots of one good board, when it is inspected against the others."""

    of_pixels: list[Spot]
    of_patches: list[Spot]
    explained: list[Spot]  # those of pixels that the allowance learns from this very board

    def of_kind(self, kind: Kind) -> list[Spot]:
        return [spot for spot in self.of_pixels if kind in spot.kinds]


def telling_spots(trials: list[Trial], kind: Kind) -> list[list[Spot]]:
    """Each board's, less a one-off that the allowance has learned, such as the further digit of a serial number.

    What the usual board does, the next will do at other places, so that much counts wherever it lies.
    """
    usual = max(1, APART * median(highest(trial.of_kind(kind)) for trial in trials))
    return [
        [spot for spot in trial.of_kind(kind) if spot.evidence <= usual or spot not in trial.explained]
        for trial in trials
    ]


def several_of(boards: int) -> int:
    """One board alone cannot blind the inspection, nor can two among many."""
    return 2 if boards <= 4 else 3


def needed_by_pixels(trials: list[Trial], boards: int) -> list[float]:
    """The threshold for each kind of spot. `boards` are learned from, of which these trials may be a part."""
    has_patches = any(trial.of_patches for trial in trials)
    headroom = _HEADROOM_BESIDE_PATCHES if has_patches else HEADROOM
    ranked = {kind: sorted(telling_spots(trials, kind), key=highest) for kind in Kind}
    for_any, for_grave = (headroom * _worst(ranked[kind], boards) for kind in (Kind.ANY, Kind.GRAVE))
    if not has_patches or boards <= 3:
        return [for_any, for_grave, for_any, for_grave, for_grave]
    # Here a board may differ much and stay among the good. It must not excuse a fault of copper.
    # What two boards do beside the places that vary, the next may do beside others, so all their spots count.
    of_tracks, grave = (
        sorted(highest(trial.of_kind(kind)) for trial in trials)[-2] for kind in (Kind.OF_TRACKS, Kind.GRAVE_OF_TRACKS)
    )
    cut = highest(ranked[Kind.CUT_OR_SHORT][-several_of(len(trials))])
    return [for_any, for_grave, headroom * of_tracks, headroom * grave, HEADROOM * cut]


def needed_by_patches(trials: list[Trial], boards: int) -> float:
    """Of two boards each was held against one, and a new board is held against both: they need no headroom."""
    return (_PATCH_HEADROOM if boards > 2 else 1.0) * _worst([trial.of_patches for trial in trials], boards)


def false_calls_a_board(trials: list[Trial], raised: float) -> float:
    """Each board under the thresholds of the others. Two boards show the same differences, so they are extrapolated."""
    if len(trials) == 2:
        return fmean(_beyond_the_threshold(_in_thresholds(trial, trials, raised, 2)) for trial in trials)
    return fmean(
        sum(spot.evidence > 1 for spot in _in_thresholds(trial, trials[:at] + trials[at + 1 :], raised, len(trials)))
        for at, trial in enumerate(trials)
    )


def _in_thresholds(trial: Trial, set_by: list[Trial], raised: float, boards: int) -> list[Spot]:
    """One spot a place, surest first."""
    for_pixels = [max(1 / raised, each) for each in needed_by_pixels(set_by, boards)]
    for_patches = needed_by_patches(set_by, boards)
    spots = [replace(spot, evidence=spot.evidence_over(for_pixels)) for spot in trial.of_pixels]
    return join(spots + [replace(spot, evidence=spot.evidence / for_patches) for spot in trial.of_patches])


def _beyond_the_threshold(spots: list[Spot]) -> float:
    """How many places a new board would have there, by a power law through the worst that stay below it."""
    *worst, base = [spot.evidence for spot in spots if spot.evidence <= 1][: _TAIL + 1] or [0.0]
    excess = fmean(log(each / base) for each in worst) if worst else 0
    return len(worst) * base ** (1 / excess) if excess else 0.0


def highest(spots: list[Spot], rank: int = 0) -> float:
    evidence = sorted((spot.evidence for spot in spots), reverse=True)
    return evidence[min(rank, len(evidence) - 1)] if evidence else 0.0


def _worst(of_each: Sequence[list[Spot]], boards: int) -> float:
    """What a threshold must clear. Of two boards one may be defective, so their few worst places count for less."""
    worst = max(map(highest, of_each))
    if boards > 2 or len(of_each) == 1:
        return worst
    return min(worst, 1.25 * max(highest(join(spots), _SUSPECTS) for spots in of_each))
