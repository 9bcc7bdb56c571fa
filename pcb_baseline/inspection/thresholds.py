"""Thresholds that lie above what good boards do, from each one's spots against the others."""

from collections.abc import Sequence
from dataclasses import dataclass

from pcb_baseline.inspection.spots import Kind, Spot, join
from pcb_baseline.inspection.template import Template

HEADROOM = 1.3  # the next good board may differ a little more than those seen
_HEADROOM_BESIDE_PATCHES = 1.8  # where pixels vary that much, their worst is less predictable
_PATCH_HEADROOM = 1.08
_SUSPECTS = 3  # of two boards, so many places may be defects, and set no threshold


@dataclass(frozen=True)
class Trial:
    """The spots of one good board, when it is inspected against the others."""

    of_pixels: list[Spot]
    of_patches: list[Spot]

    def of_kind(self, kind: Kind) -> list[Spot]:
        return [spot for spot in self.of_pixels if kind in spot.kinds]


def several_of(boards: int) -> int:
    """One board alone cannot blind the inspection, nor can two among many."""
    return 2 if boards <= 4 else 3


def needed_by_pixels(trials: list[Trial], boards: int) -> list[float]:
    """The threshold for each kind of spot. `boards` are learned from, of which these trials may be a part."""
    has_patches = any(trial.of_patches for trial in trials)
    headroom = _HEADROOM_BESIDE_PATCHES if has_patches else HEADROOM
    ranked = {kind: sorted((trial.of_kind(kind) for trial in trials), key=highest) for kind in Kind}
    for_any, for_grave = (headroom * _worst(ranked[kind], boards) for kind in (Kind.ANY, Kind.GRAVE))
    if not has_patches or boards <= 3:
        return [for_any, for_grave, for_any, for_grave, for_grave]
    # Here a board may differ much and stay among the good. It must not excuse a fault of copper.
    of_tracks, cut = highest(ranked[Kind.OF_TRACKS][-2]), highest(ranked[Kind.CUT_OR_SHORT][-several_of(len(trials))])
    return [for_any, for_grave, headroom * of_tracks, HEADROOM * of_tracks, HEADROOM * cut]


def needed_by_patches(trials: list[Trial], boards: int) -> float:
    """Of two boards each was held against one, and a new board is held against both: they need no headroom."""
    return (_PATCH_HEADROOM if boards > 2 else 1.0) * _worst([trial.of_patches for trial in trials], boards)


def false_calls_a_board(trials: list[Trial], raised: float, template: Template) -> float:
    """Each board under the thresholds of the others; of two boards, each half of the design under the other half's."""
    boards, parts = len(trials), trials
    if boards == 2:

        def half(spots: list[Spot], is_right: bool) -> list[Spot]:
            return [spot for spot in spots if (spot.peak[0] > template.size[0] / 2) == is_right]

        both = Trial(trials[0].of_pixels + trials[1].of_pixels, trials[0].of_patches + trials[1].of_patches)
        parts = [Trial(half(both.of_pixels, side), half(both.of_patches, side)) for side in (False, True)]
    calls = 0
    for index, part in enumerate(parts):
        others = parts[:index] + parts[index + 1 :]
        least = [max(1 / raised, each) for each in needed_by_pixels(others, boards)]
        spots = [spot for spot in part.of_pixels if spot.evidence_over(least) > 1]
        spots += [spot for spot in part.of_patches if spot.evidence > needed_by_patches(others, boards)]
        calls += len(join(spots))
    return calls / boards


def highest(spots: list[Spot], rank: int = 0) -> float:
    evidence = sorted((spot.evidence for spot in spots), reverse=True)
    return evidence[min(rank, len(evidence) - 1)] if evidence else 0.0


def _worst(of_each: Sequence[list[Spot]], boards: int) -> float:
    """What a threshold must clear. Of two boards one may be defective, so their few worst places count for less."""
    worst = max(map(highest, of_each))
    if boards > 2 or len(of_each) == 1:
        return worst
    return min(worst, 1.25 * max(highest(join(spots), _SUSPECTS) for spots in of_each))
