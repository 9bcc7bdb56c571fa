"""Found boxes against drawn ones: defects found, false calls, class accuracy and the F-score at an IoU."""

from collections.abc import Mapping, Sequence
from typing import Any, TypedDict

import numpy as np

from .box_checks import CORNERS, checked_overlaps
from .box_inputs import BoxCollector
from .boxes import OTHER, Overlaps, pair_off, to_corners
from .line_figures import FOUND_IOU, judge_calls

Boxes = Sequence[Mapping[str, Any]]  # each with a "box" (x0, y0, x1, y1) and a "label"


class DrawnBox(TypedDict):
    box: list[float]
    label: str


class BoardErrors(TypedDict):
    missed: list[DrawnBox]
    false_calls: int


class DetectionScores(TypedDict):
    defects: int
    found: int
    found_rate: float | None
    false_calls: int
    false_calls_per_board: float | None
    class_accuracy: float | None
    iou: float
    f_score: float | None
    precision: float | None
    recall: float | None
    f_score_boxes_first: float | None


class DetectionResult(DetectionScores):
    boards: list[BoardErrors]


def detection_scores(
    predictions: Sequence[Boxes], references: Sequence[Boxes], *, iou: float = FOUND_IOU, labels: Any = None
) -> DetectionResult:
    """Score one list of boxes a board. Rates are in percent, and None where there is nothing to divide by.

    A defect is *found* by a box whose middle lies in it, or that overlaps it by more than `iou`, whatever its class.
    For the F-score a box must overlap by more than `iou` and have the right class. Either way boxes and defects pair
    off one to one, best overlap first, so a second box on one defect is a false call. `f_score_boxes_first` is by the
    rule of DeepPCB's own script: boxes pair off in their order whatever their class, which is checked afterwards.

    Boxes in an evidently wrong convention are refused, and so are class ids against names, unless `labels` names them.
    """
    check_iou(iou)
    if len(predictions) != len(references):
        raise ValueError(f"there are predictions for {len(predictions)} boards and references for {len(references)}")
    called, truth, by_id = BoxCollector(ranked=False).add_batch(predictions, references).flatten(labels)
    pairs = checked_overlaps(called, truth, CORNERS, by_id=by_id)

    def is_right(pairs: Overlaps) -> np.ndarray:
        return called.label[pairs.called] == truth.defects.label[pairs.drawn]

    judged, overlapping = judge_calls(called, truth, pairs, -np.inf, iou), pairs.where(pairs.iou > iou)
    found, right_class = len(judged.found.drawn), int(is_right(judged.found).sum())
    hits = len(pair_off(overlapping.where(is_right(overlapping))).drawn)
    hits_boxes_first = int(is_right(pair_off(overlapping, best_first=False)).sum())
    false_calls = np.bincount(called.photo[judged.false], minlength=truth.photos).tolist()
    boards: list[BoardErrors] = [{"missed": [], "false_calls": count} for count in false_calls]
    missed = truth.defects.take(judged.missed)
    for photo, box, label in zip(missed.photo, to_corners(missed.xywh).tolist(), missed.label, strict=True):
        corners = [int(edge) if edge.is_integer() else edge for edge in box]
        boards[photo]["missed"].append({"box": corners, "label": str([*truth.classes, OTHER][label])})
    calls, defects = found + len(judged.false), len(truth.defects)
    return {
        "defects": defects,
        "found": found,
        "found_rate": _percent(found, defects),
        "false_calls": calls - found,
        "false_calls_per_board": (calls - found) / len(boards) if boards else None,
        "class_accuracy": _percent(right_class, found),
        "iou": iou,
        "f_score": _percent(2 * hits, calls + defects),
        "precision": _percent(hits, calls),
        "recall": _percent(hits, defects),
        "f_score_boxes_first": _percent(2 * hits_boxes_first, calls + defects),
        "boards": boards,
    }


def check_iou(iou: float) -> None:
    if not 0 <= iou < 1:
        raise ValueError(f"iou must be at least 0 and below 1, not {iou}")


def _percent(part: int, whole: int) -> float | None:
    return 100 * part / whole if whole else None
