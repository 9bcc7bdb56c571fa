"""Inspect each good board against the others, and set the reference's thresholds by what that shows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from pcb_baseline.inspection.allowance import allowance_at, allowances, explained_by_allowance, ranked_without
from pcb_baseline.inspection.comparison import SMOOTH, Aligned, Comparison, compare
from pcb_baseline.inspection.difference import Difference, find_difference
from pcb_baseline.inspection.disagreement import disagreeing_boards
from pcb_baseline.inspection.examination import allowed, patch_spots
from pcb_baseline.inspection.parallel import side_by_side
from pcb_baseline.inspection.patches import PatchBank, describe, picture_for_patches, size_for_patches
from pcb_baseline.inspection.reference import Reference
from pcb_baseline.inspection.spots import FAINTEST, Spot, find_spots, join
from pcb_baseline.inspection.template import Template
from pcb_baseline.inspection.thresholds import Trial, false_calls_a_board, needed_by_patches, needed_by_pixels
from pcb_baseline.inspection.verdict import NotInspected

_FEW_SPOTS = 40  # a rough board with more differs by its pose or light
_FEW_PLACES = 12  # two boards that differ in no more places are alike but for those
_ROUGHER = 1.5  # than the usual board: it lies otherwise, and its tall parts lean
_MOST_IN_BANK = 10


class Incomparable(Exception):
    """Some boards cannot be compared with the middle picture of the others."""

    def __init__(self, reasons: dict[int, str]) -> None:
        self.reasons = reasons


@dataclass(frozen=True)
class OperatingPoint:
    reference: Reference
    disagreeing: dict[int, Spot]  # boards that differ from the rest as a defective one would, and where
    disputed: list[Spot]  # of two boards: where they differ so. Neither can be told to be the right one
    false_calls: float  # a board, when each is held to the thresholds that the others set


def middle_picture(boards: Sequence[Aligned], template: Template) -> np.ndarray:
    """The median of the boards, which has none of their specks."""
    return next(_medians(boards, template))


def set_operating_point(reference: Reference, boards: Sequence[Aligned]) -> OperatingPoint:
    """`reference` has the middle picture of these boards, two or more, for its template."""
    template = reference.template
    compared = _each_with_the_others(boards, reference)
    strengths = [difference.overall() for _, difference in compared]
    allowance, held_out = allowances(strengths)

    def pixel_spots(scale: float) -> list[list[Spot]]:
        def spots(index: int) -> list[Spot]:
            comparison, difference = compared[index]
            return find_spots(comparison, allowed(difference, held_out[index], scale), template, FAINTEST)

        return list(side_by_side(spots, range(len(boards))))

    of_pixels = pixel_spots(1)
    calls = [[spot for spot in spots if spot.evidence > 1] for spots in of_pixels]
    roughness = np.array([comparison.roughness for comparison, _ in compared])
    varies = reference.made_apart or _vary_all_over(calls, roughness)
    if varies and not reference.made_apart and not template.is_scan and roughness.max() > SMOOTH:
        compared.clear()  # to free the pictures
        return set_operating_point(replace(reference, made_apart=True), boards)
    if len(boards) == 2 and not varies:
        allowance = allowance_at(calls[0] + calls[1], np.maximum(*strengths))
        return OperatingPoint(replace(reference, allowance=allowance), {}, join(calls[0] + calls[1]), 0.0)

    of_patches: list[list[Spot]] = [[] for _ in boards]
    bank, usual = None, [1.0] * len(boards)
    if varies and not template.is_scan:
        bank, of_patches, usual = _patch_trials(boards, template)

    def trials_of(of_each: list[list[Spot]]) -> list[Trial]:
        learned = (explained_by_allowance(spots, own, allowance) for spots, own in zip(of_each, held_out, strict=True))
        return list(map(Trial, of_each, of_patches, learned, strict=True))

    trials = trials_of(of_pixels)
    if disagreeing := disagreeing_boards(trials, np.array(usual), roughness):
        return OperatingPoint(reference, disagreeing, [], 0.0)

    scale = 1.0
    for _ in range(3):  # whether a spot is grave depends on the threshold
        if (worst := min(needed_by_pixels(trials, len(boards)))) <= 1:
            break
        scale *= worst
        trials = trials_of(pixel_spots(scale))
    kind_scales = tuple(max(1.0, each) for each in needed_by_pixels(trials, len(boards)))
    if bank:
        bank = replace(bank, threshold=needed_by_patches(trials, len(boards)))
    learned = replace(reference, allowance=allowance, scale=scale, kind_scales=kind_scales, patches=bank)
    disputed = []
    if len(boards) == 2:
        disputed = [spot for spot in of_patches[0] if bank and spot.evidence > bank.threshold]
        disputed += [spot for spot in trials[0].of_pixels if spot.evidence_over(kind_scales) > 1]
    return OperatingPoint(learned, {}, join(disputed), false_calls_a_board(trials, scale))


def _vary_all_over(calls: list[list[Spot]], roughness: np.ndarray) -> bool:
    """Whether the boards differ in more places than a few defects would explain."""
    places, boards = np.array([len(join(spots)) for spots in calls]), len(calls)
    rough = [len(spots) for spots, each in zip(calls, roughness, strict=True) if each > SMOOTH]
    lies_otherwise = roughness > max(SMOOTH, _ROUGHER * float(np.median(roughness)))
    return bool(
        max(rough, default=0) > _FEW_SPOTS
        or np.sort(places)[(boards - 1) // 2] > (_FEW_PLACES if boards == 2 else _FEW_PLACES / 4)
        or 2 * sum(map(bool, rough)) > boards > 2
        or (places[lies_otherwise] > _FEW_PLACES / 4).any()
    )


def _medians(boards: Sequence[Aligned], template: Template) -> Iterator[np.ndarray]:
    """Of all the boards, then of all but each. Where a board is out of view, the template stands in."""
    pictures = [cv2.copyTo(board.photo, board.seen | template.ignored, template.pixels.copy()) for board in boards]
    ranked = np.sort(pictures, axis=0)

    middle = (len(ranked) - 1) // 2, len(ranked) // 2
    yield cv2.addWeighted(ranked[middle[0]], 0.5, ranked[middle[1]], 0.5, 0)
    for own in pictures:
        lower, upper = (ranked_without(own, ranked, rank) for rank in (middle[1] - 1, middle[0]))
        yield own.clip(lower, upper)  # where the others are split, their mean would be a board that none of them is


def _each_with_the_others(boards: Sequence[Aligned], reference: Reference) -> list[tuple[Comparison, Difference]]:
    template = reference.template
    _, *of_others = _medians(boards, template)

    def compared(index: int) -> tuple[Comparison, Difference] | str:
        try:
            comparison = compare(boards[index], template, of_others[index], made_apart=reference.made_apart)
        except NotInspected as error:
            return str(error)
        return comparison, find_difference(comparison, template)

    found = list(side_by_side(compared, range(len(boards))))
    if reasons := {index: each for index, each in enumerate(found) if isinstance(each, str)}:
        raise Incomparable(reasons)
    return [each for each in found if not isinstance(each, str)]


def _patch_trials(boards: Sequence[Aligned], template: Template) -> tuple[PatchBank, list[list[Spot]], list[float]]:
    """Also each board's spots, and the distance of an ordinary patch of it."""
    pictures = [picture_for_patches(board, template, size_for_patches(template)) for board in boards]
    kept = np.unique(np.linspace(0, len(boards) - 1, _MOST_IN_BANK).round().astype(int)).tolist()
    bank = PatchBank([pictures[index] for index in kept], template.inspected)
    features = bank.features

    def distances(index: int) -> np.ndarray:
        place = kept.index(index) if index in kept else None
        return bank.distances(describe(pictures[index]) if place is None else features[place], place)

    maps = list(side_by_side(distances, range(len(boards))))
    spots = [join(patch_spots(each, bank, float(min(0.6 * each.max(), np.quantile(each, 0.995))))) for each in maps]
    return bank, spots, [float(np.percentile(each[each > 0], 70)) for each in maps]
