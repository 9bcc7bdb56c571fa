"""An operating point for one camera, from photos of boards that are known to be good."""

import sys
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import cv2
import numpy as np

from pcb_baseline.inspection.alignment import NotInspected
from pcb_baseline.inspection.geometry import middle, move_box, square, times
from pcb_baseline.inspection.inspector import Findings, Inspector
from pcb_baseline.inspection.parallel import side_by_side
from pcb_boards.images import read_image
from pcb_boards.records import ImageFile

_HEADROOM = 1.3  # the next good board may differ a little more than those seen
_PLACE_REACH = 4  # working pixels by which a place that varies may wander
_MOST_EVIDENCE = 3.0  # beyond this, a threshold that passed the board would pass real defects too
_MOST_ALLOWED = 0.25  # of the board's area


def calibrate(inspector: Inspector, good: Sequence[ImageFile]) -> Inspector:
    """Allow for places where several good boards differ, then set the threshold above what is left."""
    standard = replace(inspector, sensitivity=1.0)
    allowance = _allowance(standard, good)
    varying = np.count_nonzero(allowance > 1) / cv2.countNonZero(inspector.template.board)
    if varying > _MOST_ALLOWED:
        raise ValueError(f"the good boards differ from the template over {varying:.0%} of it; use one as the template")
    probe = replace(standard, allowance=allowance, sensitivity=_HEADROOM)
    worst = max(side_by_side(partial(_worst_evidence, probe), good))
    raised = max(1.0, _HEADROOM * worst)
    print(
        f"Calibrated on {len(good)} good photos: the threshold is {raised:.2f} times the default, "
        f"and higher on the {varying:.2%} of the board where they vary.",
        file=sys.stderr,
    )
    return replace(inspector, allowance=allowance, sensitivity=inspector.sensitivity / raised)


def _allowance(inspector: Inspector, good: Sequence[ImageFile]) -> np.ndarray:
    """At each place, the second highest difference: one board alone cannot blind the inspection there."""
    highest = second = np.zeros(inspector.template.board.shape, np.float32)
    for findings in side_by_side(partial(_findings, inspector), good, "Calibrating"):
        strength = cv2.dilate(findings.comparison.strength, square(_PLACE_REACH))
        highest, second = np.maximum(highest, strength), np.maximum(second, np.minimum(highest, strength))
    return np.where(second * _HEADROOM > 1, np.minimum(highest, 2 * second) * _HEADROOM, 1).astype(np.float32)


def _worst_evidence(inspector: Inspector, file: ImageFile) -> float:
    findings = _findings(inspector, file)
    if not findings.defects:
        return 0.0
    worst = findings.defects[0]
    if worst.evidence > _MOST_EVIDENCE:
        x, y = middle(times(move_box(worst.core, findings.comparison.warp), 2**inspector.template.halvings))
        raise ValueError(
            f"{file.name} is given as good, but at {x:.0f}, {y:.0f} it differs from the template as much as a defect "
            "does. Leave it out or, if good boards vary there, add another that shows it"
        )
    return worst.evidence


def _findings(inspector: Inspector, file: ImageFile) -> Findings:
    try:
        return inspector.find(read_image(file))
    except NotInspected as error:
        raise ValueError(f"{file.name} cannot be used to calibrate: {error}") from error
