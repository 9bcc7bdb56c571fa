"""From a photo to its verdict."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from pcb_baseline.inspection.comparison import align
from pcb_baseline.inspection.examination import Findings, as_score, examine, score_map
from pcb_baseline.inspection.geometry import move_box, size_of, times, whole_pixels
from pcb_baseline.inspection.labelling import label_defects
from pcb_baseline.inspection.parallel import one_blas_thread
from pcb_baseline.inspection.reference import Reference
from pcb_baseline.inspection.search import MOSTLY, Board, find_boards
from pcb_baseline.inspection.verdict import Defect, NotInspected, Verdict
from pcb_baseline.runtime.memory import reuse_freed_memory

SENSITIVITIES = 0.1, 10


@dataclass(frozen=True)
class Judgement:
    verdict: Verdict
    examined: Sequence[tuple[Board, Findings]] = ()

    def score_map(self, size: tuple[int, int]) -> np.ndarray:
        """uint8, for a photo of this size. What was not inspected is never to be counted as good."""
        scores = np.full(size[::-1], 255 * (self.verdict.status == "error"), np.uint8)
        for board, findings in self.examined:
            factor = 2**board.reference.template.halvings
            small = findings.comparison.warp.push(score_map(findings), (-(-size[0] // factor), -(-size[1] // factor)))
            full = cv2.resize(small, None, fx=factor, fy=factor, interpolation=cv2.INTER_NEAREST)
            np.maximum(scores, full[: size[1], : size[0]], out=scores)
        return scores


def check_sensitivity(sensitivity: float) -> None:
    if not SENSITIVITIES[0] <= sensitivity <= SENSITIVITIES[1]:
        raise ValueError("--sensitivity must lie between {} and {}".format(*SENSITIVITIES))


@one_blas_thread()
def judge(photo: np.ndarray, references: Sequence[Reference], sensitivity: float = 1.0) -> Judgement:
    """Every board that is mostly in the photo is inspected, or the photo does not pass."""
    reuse_freed_memory()
    try:
        boards, clutter = find_boards(photo, references)
    except NotInspected as error:
        return Judgement(Verdict("error", str(error)))
    examined, defects, reasons = [], [], []
    for board in boards:
        template = board.reference.template
        x, y = board.outline.mean(axis=0)
        which = f"the board at {x:.0f}, {y:.0f}: " if len(boards) > 1 else ""
        if (shown := board.share_in_view()) < 1:
            reasons.append(f"{which}the photo shows only part of the board ({shown:.0%})")
        try:
            aligned = align(board.photo, board.warp, template)
            findings = examine(aligned, board.reference, sensitivity)
        except NotInspected as error:
            reasons.append(f"{which}{error}")
            continue
        examined.append((board, findings))
        for spot, (label, confidence) in zip(
            findings.defects, label_defects(photo, findings, template, board.reference.model), strict=True
        ):
            box = times(move_box(spot.box, findings.comparison.warp), 2**template.halvings)
            defects.append(Defect(whole_pixels(box, size_of(photo)), label, confidence, as_score(spot.evidence)))
    if clutter > max(board.reference.clutter for board in boards) + MOSTLY:
        reasons.append("something else in the photo looks like a board, but matches no known design")
    scores = [as_score(findings.highest) for _, findings in examined]
    return Judgement(Verdict.of_parts(defects, reasons, scores, [board.reference.name for board in boards]), examined)
