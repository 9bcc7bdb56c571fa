"""From one aligned board to the spots where it differs from its reference."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

import cv2
import numpy as np

from pcb_baseline.inspection.comparison import Aligned, Comparison, compare
from pcb_baseline.inspection.difference import Difference, find_difference
from pcb_baseline.inspection.geometry import grow, size_of, times, touch, union, whole_pixels, window
from pcb_baseline.inspection.naming import MISSING_HOLE
from pcb_baseline.inspection.patches import PatchBank, describe, picture_for_patches
from pcb_baseline.inspection.reference import Reference
from pcb_baseline.inspection.rejections import Rejections
from pcb_baseline.inspection.spots import COMMONEST_EDGES, CORE, FAINTEST, Kind, Spot, find_spots, join, peaks
from pcb_baseline.inspection.template import Template
from pcb_baseline.inspection.verdict import OTHER, NotInspected

_MOST_DIFFERENT = 0.4  # of the board's area: less than this is taken for damage
_STEEPNESS = 5  # a patch's distance falls off slowly, so this power of it is cut into spots


@dataclass(frozen=True)
class Findings:
    comparison: Comparison
    strength: np.ndarray  # of the pixels' difference, in thresholds
    spots: list[Spot]  # all that were judged
    defects: list[Spot]
    highest: float  # the evidence of the most suspect place


def examine(aligned: Aligned, reference: Reference, sensitivity: float = 1.0) -> Findings:
    """Raises NotInspected for a board that can be neither passed nor failed."""
    template, refiner, bank = reference.template, reference.model and reference.model.refiner, reference.patches
    with ThreadPoolExecutor(1) as beside:  # patches and pixels need nothing of each other
        of_patches = bank and beside.submit(
            lambda: bank.distances(describe(picture_for_patches(aligned, template, bank.size)))
        )
        comparison, strength, spots = _compare_pixels(aligned, reference, sensitivity)
    highest = max((spot.evidence for spot in spots), default=float(strength.max()) / reference.kind_scales[Kind.ANY])
    if bank and of_patches:
        distances = of_patches.result() * sensitivity
        highest = max(highest, float(distances.max()))
        spots = _merged([_warily_named(spot) for spot in spots if spot.evidence > 1], patch_spots(distances, bank, 1))
    if refiner and refiner.knows(template):
        spots = [spot for spot in spots if spot.evidence > refiner.faintest(template)]
        spots = refiner.review(comparison, strength, spots, template)
        highest = max((spot.evidence for spot in spots), default=highest)
    findings = Findings(comparison, strength, spots, _defects_among(spots), highest)
    return without_rejected(findings, reference.rejections, template) if reference.rejections else findings


def without_rejected(findings: Findings, rejections: Rejections, template: Template) -> Findings:
    spots = rejections.sift(findings.spots, findings.comparison, findings.strength, template)
    if len(spots) == len(findings.spots):
        return findings
    highest = max((spot.evidence for spot in spots), default=FAINTEST)
    return replace(findings, spots=spots, defects=_defects_among(spots), highest=highest)


def _defects_among(spots: list[Spot]) -> list[Spot]:
    return join([spot for spot in spots if spot.evidence > 1])


def _compare_pixels(
    aligned: Aligned, reference: Reference, sensitivity: float
) -> tuple[Comparison, np.ndarray, list[Spot]]:
    template = reference.template
    comparison = compare(aligned, template, made_apart=reference.made_apart)
    difference = allowed(find_difference(comparison, template), reference.allowance, reference.scale / sensitivity)
    strength = difference.overall()
    different = np.count_nonzero(strength[::2, ::2] > 1) / (np.count_nonzero(comparison.seen[::2, ::2]) + 1)
    if different > _MOST_DIFFERENT:
        raise NotInspected(f"{different:.0%} of the board differs: it is hidden, or of another design or finish")

    spots = find_spots(comparison, difference, template, FAINTEST)
    spots = [replace(spot, evidence=spot.evidence_over(reference.kind_scales)) for spot in spots]
    return comparison, strength, spots


def allowed(difference: Difference, allowance: np.ndarray | None, scale: float) -> Difference:
    """The difference in the thresholds that the good photos have set."""
    strength = difference.strength if scale == 1 else difference.strength / np.float32(scale)
    if allowance is not None:
        strength = strength / cv2.resize(allowance, size_of(strength))
    return Difference(
        strength, difference.tolerance, difference.coarse and allowed(difference.coarse, allowance, scale)
    )


def patch_spots(distances: np.ndarray, bank: PatchBank, least: float) -> list[Spot]:
    cell, spots = bank.cell, []
    for core, (x, y), peak in peaks(distances**_STEEPNESS, least**_STEEPNESS):
        box, evidence = whole_pixels(times(core, cell), size_of(bank.inspected)), peak ** (1 / _STEEPNESS)
        spots.append(Spot(box, (int((x + 0.5) * cell), int((y + 0.5) * cell)), evidence, grow(box, 2), evidence))
    return spots


def _warily_named(spot: Spot) -> Spot:
    if spot.shape and (spot.shape.edge_share < COMMONEST_EDGES or spot.shape.label == MISSING_HOLE):
        return replace(spot, shape=spot.shape._replace(label=OTHER, confidence=0.5))
    return spot


def _merged(of_pixels: list[Spot], of_patches: list[Spot]) -> list[Spot]:
    """Where both see a defect, the pixels tell its shape and the patches its extent."""
    merged = []
    for spot in of_pixels:
        for patch in (each for each in of_patches if touch(each.core, spot.core)):
            spot = replace(spot, box=union(spot.box, patch.core), evidence=max(spot.evidence, patch.evidence))
        merged.append(spot)
    return merged + [patch for patch in of_patches if not any(touch(patch.core, spot.core) for spot in of_pixels)]


def as_score(evidence: float) -> float:
    """From 0 to 1, and 0.5 at the threshold."""
    return evidence / (1 + evidence)


def score_map(findings: Findings) -> np.ndarray:
    """uint8, over the template: above half of 255 on the defects, and nowhere else."""
    evidence = np.minimum(findings.strength, min(findings.highest, 1))
    for spot in findings.spots:
        if spot.evidence < spot.strength:
            window(spot.core, evidence)[:] = window(spot.core, findings.strength) * spot.evidence / spot.strength
    scores = np.minimum(255 * evidence / (1 + evidence), 127).astype(np.uint8)
    for spot in reversed(findings.defects):
        strength = window(spot.core, findings.strength)
        core = strength >= CORE * min(spot.strength, strength.max()) if spot.shape else ...
        window(spot.core, scores)[core] = np.ceil(255 * as_score(spot.evidence))
    return scores
