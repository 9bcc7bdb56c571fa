"""Found boxes against drawn ones: defects found, false calls, class accuracy and the F-score at an IoU."""

from collections.abc import Mapping, Sequence
from typing import Any, TypedDict

import numpy as np

from .names import canonical_name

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
    predictions: Sequence[Boxes], references: Sequence[Boxes], *, iou: float = 0.33
) -> DetectionResult:
    """Score one list of boxes a board. Rates are in percent, and None where there is nothing to divide by.

    A defect is *found* by a box whose middle lies in it, or that overlaps it by more than `iou`, whatever its class.
    For the F-score a box must overlap by more than `iou` and have the right class. Either way boxes and defects pair
    off one to one, best overlap first, so a second box on one defect is a false call. `f_score_boxes_first` is by the
    rule of DeepPCB's own script: boxes pair off in their order whatever their class, which is checked afterwards.
    """
    check_iou(iou)
    if len(predictions) != len(references):
        raise ValueError(f"there are predictions for {len(predictions)} boards and references for {len(references)}")
    found = right_class = hits = hits_boxes_first = 0
    boards: list[BoardErrors] = []
    for called, drawn in zip(predictions, references, strict=True):
        overlap, centred = _overlaps(called, drawn)
        same = np.equal.outer(_labels(called), _labels(drawn))
        pairs = _pair_off(overlap, centred | (overlap > iou))
        found += len(pairs)
        right_class += sum(bool(same[pair]) for pair in pairs)
        hits += len(_pair_off(overlap, same & (overlap > iou)))
        hits_boxes_first += sum(bool(same[pair]) for pair in _pair_off(np.zeros_like(overlap), overlap > iou))
        taken = {defect for _, defect in pairs}
        missed = [DrawnBox(box=each["box"], label=each["label"]) for at, each in enumerate(drawn) if at not in taken]
        boards.append({"missed": missed, "false_calls": len(called) - len(pairs)})
    calls, defects = sum(map(len, predictions)), sum(map(len, references))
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


def _labels(boxes: Boxes) -> np.ndarray:
    return np.array([canonical_name(str(box["label"])) for box in boxes], str)


def _overlaps(called: Boxes, drawn: Boxes) -> tuple[np.ndarray, np.ndarray]:
    """For each called box and each drawn one: their IoU, and whether the first's middle lies in the second."""
    a, b = (np.array([each["box"] for each in boxes], float).reshape(-1, 2, 2) for boxes in (called, drawn))
    (a_start, a_end), (b_start, b_end) = a.swapaxes(0, 1)[:, :, None], b.swapaxes(0, 1)[:, None]
    shared = (np.minimum(a_end, b_end) - np.maximum(a_start, b_start)).clip(0).prod(axis=2)
    either = (a_end - a_start).prod(axis=2) + (b_end - b_start).prod(axis=2) - shared
    middle = (a_start + a_end) / 2
    return shared / np.maximum(either, 1e-12), ((b_start <= middle) & (middle <= b_end)).all(axis=2)


def _pair_off(overlap: np.ndarray, allowed: np.ndarray) -> list[tuple[int, int]]:
    called, drawn = np.nonzero(allowed)
    order = np.argsort(-overlap[called, drawn], kind="stable")
    pairs: dict[int, int] = {}
    taken = set()
    for call, defect in zip(called[order].tolist(), drawn[order].tolist(), strict=True):
        if call not in pairs and defect not in taken:
            pairs[call] = defect
            taken.add(defect)
    return list(pairs.items())


def _percent(part: int, whole: int) -> float | None:
    return 100 * part / whole if whole else None
