"""COCO's mAP, with 95 % intervals over photos. Rates are in percent."""

from typing import Any, NamedTuple

import numpy as np

from .box_checks import CORNERS, checked_overlaps
from .box_inputs import BoxCollector
from .boxes import BoxSet, Truth
from .intervals import PhotoTable, paired_interval, percent_around, photo_intervals
from .line_figures import Calls, judge_calls, line_figures
from .matching import IOU_THRESHOLDS, Matches, match_boxes
from .outcomes import finite_number
from .result_types import ClassAp, MapScores, MeanAp, PairedMap

_DEFAULT_THRESHOLD = 0.5
MAX_DESIGNS = 200
_RECALLS = np.linspace(0, 1, 101)
_MAX_PHOTO_CELLS = 50_000_000


class Scored(NamedTuple):
    """A detector's scores, with what it takes to compare it with another and to show its errors."""

    scores: MapScores
    tables: tuple[PhotoTable, PhotoTable]  # of mAP50 and mAP50-95
    calls: Calls


class _Curves(NamedTuple):
    labels: list[int]  # the classes with defects
    precision: np.ndarray  # classes x IoU thresholds x recalls
    tables: tuple[PhotoTable, PhotoTable]


def mean_average_precision(
    predictions: Any,
    references: Any,
    *,
    labels: Any = None,
    threshold: float | None = None,
    photos: Any = None,
    designs: Any = None,
) -> MapScores:
    """mAP50 and mAP50-95 from one entry a photo: a list of {"box": [x0, y0, x1, y1], "label": ..., "score": ...}.

    transformers' post-processed outputs will do as predictions, and rows of the `boards` config as references.
    `labels` are all the dataset's class names in id order. `threshold` is the confidence for a line's figures.
    """
    added = BoxCollector().add_batch(predictions, references, photos=photos, designs=designs)
    return score_collected(added, labels, threshold)


def score_collected(added: BoxCollector, labels: Any = None, threshold: float | None = None) -> MapScores:
    called, truth, by_id = added.flatten(labels)
    return score_boxes(called, truth, threshold, by_id=by_id).scores


def score_boxes(
    called: BoxSet, truth: Truth, threshold: float | None, form: str = CORNERS, *, by_id: bool = False
) -> Scored:
    """`form` is how the boxes were written, and `by_id` whether their classes were ids: both are checked."""
    if not len(truth.defects):
        raise ValueError("there is no defect among the references, so there is no mAP")
    if truth.photos * len(truth.classes) > _MAX_PHOTO_CELLS:
        size = f"{truth.photos:,} photos x {len(truth.classes):,} classes"
        raise ValueError(f"{size} is past the limit of {_MAX_PHOTO_CELLS:,}")
    pairs = checked_overlaps(called, truth, form, by_id=by_id)
    if threshold is None and ((called.score < 0) | (called.score > 1)).any():
        reach = f"{called.score.min():g} to {called.score.max():g}"
        raise ValueError(f"the confidences run from {reach}, not within 0 to 1; give threshold= on their scale")
    threshold = _DEFAULT_THRESHOLD if threshold is None else finite_number(threshold, "threshold")
    matches, calls = match_boxes(called, truth, pairs), judge_calls(called, truth, pairs, threshold)
    units = _codes(truth.originals)
    curves = _curves(matches, truth.defects, units)
    overall, per_class = _summary(curves, truth, truth.photos)
    scores: MapScores = {
        **overall,
        "per_class": per_class,
        "boards": _by_design(matches, truth, units),
        "detections": len(called),
        "detections_without_class": int((called.label == len(truth.classes)).sum()),
        "photos_without_detections": truth.photos - int(np.count_nonzero(np.bincount(called.photo))),
        **line_figures(called, truth, calls, threshold),
    }
    return Scored(scores, curves.tables, calls)


def compare_scored(a: Scored, b: Scored) -> PairedMap:
    """A minus B on the same photos, with paired intervals."""
    at_50, at_all = a.scores["map50"] - b.scores["map50"], a.scores["map50_95"] - b.scores["map50_95"]
    bounds = [paired_interval(x, y) for x, y in zip(a.tables, b.tables, strict=True)]
    return {
        "difference": at_all,
        "interval": percent_around(at_all, bounds[1]),
        "map50_difference": at_50,
        "map50_interval": percent_around(at_50, bounds[0]),
    }


def _codes(values: Any) -> np.ndarray:
    places: dict[Any, int] = {}
    return np.array([places.setdefault(value, len(places)) for value in values], int)


def _curves(matches: Matches, defects: BoxSet, units: np.ndarray) -> _Curves:
    """`units` is each photo's row in the tables."""
    labels, rows = np.flatnonzero(np.bincount(defects.label)).tolist(), units.max() + 1
    precision = np.zeros((len(labels), len(IOU_THRESHOLDS), len(_RECALLS)))
    right, support = np.zeros((2, rows, len(labels))), np.zeros((rows, len(labels)))
    optimism = np.zeros((len(IOU_THRESHOLDS), len(labels)))
    for column, label in enumerate(labels):
        own = slice(*np.searchsorted(matches.label, [label, label + 1]))
        support[:, column] = np.bincount(units[defects.photo[defects.label == label]], minlength=rows)
        total = support[:, column].sum()
        credit = np.zeros((len(IOU_THRESHOLDS), own.stop - own.start))
        for level, (is_right, excused) in enumerate(zip(matches.right[:, own], matches.excused[:, own], strict=True)):
            counted = ~excused if excused.any() else slice(None)
            precision[column, level], credit[level, counted], optimism[level, column] = _curve(is_right[counted], total)
        for measure, levels in enumerate((slice(1), slice(None))):
            earned = np.bincount(units[matches.photo[own]], credit[levels].mean(axis=0), rows)
            # The credits add up to the area under the whole curve, and AP reads it at 101 points.
            gap = precision[column, levels].mean() - earned.sum() / total
            right[measure, :, column] = earned + gap * support[:, column]
    tables = PhotoTable(right[0], support, optimism[0]), PhotoTable(right[1], support, optimism.mean(axis=0))
    return _Curves(labels, precision, tables)


def _curve(is_right: np.ndarray, defects: float) -> tuple[np.ndarray, np.ndarray, float]:
    """The precision at each of the recalls, each box's credit (what it adds to the area), and the area's optimism.

    A right box adds a step to the curve, and any box moves the precision of the steps after it. With these credits AP
    is a ratio of sums over photos, as AP_c is, and photos are resampled with no need to rank the boxes again.

    AP flatters a small sample: each step counts its own box, and is raised to the highest peak after it.
    """
    hits = np.flatnonzero(is_right)
    found = np.arange(1, len(hits) + 1)
    precision = found / (hits + 1)
    envelope = np.maximum.accumulate(precision[::-1])[::-1]
    peaks = np.flatnonzero(precision == envelope)
    weights = np.diff(peaks, prepend=-1) / (hits[peaks] + 1)  # the steps that take a peak's precision, by its boxes
    spans = np.diff(hits[peaks], prepend=-1, append=len(is_right) - 1)
    gains, costs = (np.append(each[::-1].cumsum()[::-1], 0) for each in (weights, weights * precision[peaks]))
    credit = -np.repeat(costs, spans)
    credit[hits] += envelope + np.repeat(gains[:-1], np.diff(peaks, prepend=-1))
    optimism = (envelope - (found - 1) / np.maximum(hits, 1))[hits > 0].sum() / defects
    return np.append(envelope, 0)[np.searchsorted(found / defects, _RECALLS)], credit, optimism


def _summary(curves: _Curves, truth: Truth, photos: int) -> tuple[MeanAp, list[ClassAp]]:
    support = curves.tables[0].support
    means, each = photo_intervals(curves.tables)
    at_50, at_all = 100 * curves.precision[:, 0].mean(axis=1), 100 * curves.precision.mean(axis=(1, 2))
    per_class: list[ClassAp] = [
        {
            "label": truth.classes[label],
            "defects": int(support[:, column].sum()),
            "ap50": float(at_50[column]),
            "ap50_interval": percent_around(float(at_50[column]), each[0][column]),
            "ap50_95": float(at_all[column]),
            "ap50_95_interval": percent_around(float(at_all[column]), each[1][column]),
            "precision_curve": (100 * curves.precision[column, 0]).round(2).tolist(),
        }
        for column, label in enumerate(curves.labels)
    ]
    scored, classes = len(curves.labels), len(truth.classes)
    overall: MeanAp = {
        "map50": float(at_50.mean()),
        "map50_interval": percent_around(float(at_50.mean()), means[0]),
        "map50_95": float(at_all.mean()),
        "map50_95_interval": percent_around(float(at_all.mean()), means[1]),
        "coverage": f"{scored} of {classes} classes" if scored < classes else None,
        "photos": photos,
        "defects": int(support.sum()),
    }
    return overall, per_class


def _by_design(matches: Matches, truth: Truth, units: np.ndarray) -> dict[str, MeanAp]:
    names = sorted(set(filter(None, truth.designs)))
    if len(names) > MAX_DESIGNS:
        return {}
    place: dict[str | None, int] = {name: code for code, name in enumerate(names)}
    design_of, results = np.array([place.get(name, -1) for name in truth.designs]), {}
    of_boxes, of_defects = design_of[matches.photo], design_of[truth.defects.photo]
    for code, name in enumerate(names):
        if len(defects := truth.defects.take(of_defects == code)):
            photos, boxes = design_of == code, np.flatnonzero(of_boxes == code)
            own_units = np.zeros_like(units)
            own_units[photos] = np.unique(units[photos], return_inverse=True)[1]
            own = Matches(*(column.take(boxes, axis=-1) for column in matches))
            results[name] = _summary(_curves(own, defects, own_units), truth, int(photos.sum()))[0]
    return results
