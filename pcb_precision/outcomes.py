"""The result of counting: the matrix at a threshold, its ratios, and one row a count. Ratios are fractions."""

from collections.abc import Sequence
from math import isfinite
from typing import Any

import numpy as np

from .counts import SHORT_FLOATS, WHOLE_BACKGROUND, WHOLE_VIEW, Counts, list_counts, settle_ties
from .curves import best_threshold, histogram, roc, sweep
from .maxima import BACKGROUND
from .reduction import ANY_CLASS, Settings, View, plane_of
from .result_types import AreaFigures, CountFigures, CountResult, CountRow
from .runs import UNTOLD_CLASS
from .tally import Label, as_label

DEFAULT_THRESHOLD = 0.5
# Actually good, then bad; within each, predicted good, intermediate, bad.
OUTCOMES = ("tn", "intermediate_good", "fp", "fn", "intermediate_bad", "tp")

Thresholds = tuple[float, float]


def summarize(
    added: Sequence[View | None],
    settings: Settings,
    by_region: bool,
    threshold: float | str | None,
    upper_threshold: float | None,
    defect_class: Any,
) -> CountResult:
    """`added` has None for each view that was skipped as trained."""
    if not added:
        raise ValueError("there is no data to count: no views were given")
    views = [view for view in added if view]
    names = [index if view.name is None else view.name for index, view in enumerate(added) if view]
    _refuse_background_planes(views, settings)
    chosen, each_class = _classes(views, names, settings, defect_class)
    counts = list_counts(views, by_region, chosen)
    swept = sweep(counts.score, counts.bad)
    best = best_threshold(swept, {view.score_type for view in views})
    fitted = isinstance(threshold, str) and threshold == "best"
    if fitted and not best:
        raise ValueError("no threshold is best, since no count is actually bad")
    thresholds = _thresholds(best["threshold"] if fitted and best else threshold, upper_threshold, views, names)

    def figures(counts: Counts, label: Label | None) -> CountFigures:
        settle_ties(counts, views, thresholds)
        area = _area(views, label, settings.area_threshold)
        return _figures(counts, thresholds, upper_threshold is not None, settings, label, area)

    overall = figures(counts, chosen)
    per_class: list[CountFigures]
    if len(each_class) == 1 and chosen is None:
        per_class = [{**overall, "defect_class": settings.class_name(each_class[0])}]
    else:
        per_class = [figures(list_counts(views, by_region, label), label) for label in each_class]
    return {
        **overall,
        "unit": "regions" if by_region else "views",
        "threshold": thresholds[0],
        "upper_threshold": None if upper_threshold is None else thresholds[1],
        "threshold_fitted": fitted,
        "margin": settings.margin,
        "views": len(views),
        "planes": _planes(views),
        "trained_views_skipped": len(added) - len(views),
        "per_class": per_class,
        "best": best,
        "roc": roc(swept),
        "histogram": histogram(counts.score, counts.bad, all(view.in_unit_range for view in views)),
        "counts": _rows(counts, thresholds, views, names, settings),
    }


def finite_number(value: Any, what: str) -> float:
    try:
        if isfinite(number := float(value)):
            return number
    except TypeError, ValueError:
        pass
    raise ValueError(f"{what} must be one finite number, not {value!r}")


def _planes(views: list[View]) -> int:
    return views[0].planes if views else 1


def _refuse_background_planes(views: list[View], settings: Settings) -> None:
    """One that was left among the defects' would make every count bad. A single view is too little to tell by."""
    winners = [view.softmax_winner for view in views if view.softmax_winner is not None]
    if winners and (winner := max(set(winners), key=winners.count)):
        raise ValueError(
            f"the maps are a softmax whose plane {winner}, not plane 0, seems to be the background; "
            "name every plane in the labels, and call that one `background`"
        )
    logits = [view for view in views if view.planes > 1 and not view.in_unit_range]
    if settings.labels or not any(view.classes for view in logits):
        return
    wins_background = np.mean([np.argmax(view.highest[BACKGROUND]) == 0 for view in logits])
    wins_regions = np.mean(np.concatenate([view.scores[:, 0] >= view.highest[BACKGROUND][0] for view in logits]))
    if wins_background > 0.5 > wins_regions and not any(view.planes in view.classes for view in logits):
        raise ValueError(
            "plane 0 of the maps seems to be the background's logits; apply softmax first or, "
            "if every plane scores a defect, name them in the labels"
        )


def _classes(
    views: list[View], names: list[Any], settings: Settings, defect_class: Any
) -> tuple[Label | None, list[Label]]:
    """The chosen class, and the classes that can each have a matrix of their own."""
    planes = _planes(views)
    drawn = {label for view in views for label in view.classes} - {UNTOLD_CLASS}
    classes = drawn.union(range(1, (len(settings.labels) or (planes if planes > 1 else 0)) + 1))
    chosen = None
    if defect_class is not None:
        chosen = settings.class_id(as_label(defect_class, "defect_class"), planes)
        if classes and chosen not in classes and any(isinstance(label, str) for label in (chosen, *classes)):
            raise ValueError(f"defect_class is {defect_class!r}, but the classes are {sorted(classes, key=str)}")
        classes.add(chosen)
    untold = [
        name
        for name, view in zip(names, views, strict=True)
        if (UNTOLD_CLASS in view.classes if view.classes else view.labelled_bad)
    ]
    if untold and len(classes) > 1:
        if chosen is not None:
            raise ValueError(
                f"view {untold[0]} is bad with nothing drawn, or drawn without classes, so it is unknown which of the "
                f"{len(classes)} classes it has; draw its regions with their classes, or count without defect_class"
            )
        return None, []
    return chosen, sorted(classes, key=lambda label: (isinstance(label, str), label))


def _thresholds(threshold: Any, upper_threshold: Any, views: list[View], names: list[Any]) -> Thresholds:
    if threshold is None:
        for name, view in zip(names, views, strict=True):
            if not view.in_unit_range:
                raise ValueError(
                    f"view {name} has scores outside 0..1, so a threshold must be given: a number, or best"
                )
        threshold = DEFAULT_THRESHOLD
    if isinstance(threshold, list | tuple):
        raise ValueError("give two thresholds as threshold= and upper_threshold=")
    low = finite_number(threshold, 'threshold, unless it is "best",')
    high = low if upper_threshold is None else finite_number(upper_threshold, "upper_threshold")
    if high < low:
        raise ValueError(f"upper_threshold ({high:g}) is below threshold ({low:g})")
    return low, high


def _outcomes(scores: np.ndarray, bad: np.ndarray, thresholds: Thresholds) -> np.ndarray:
    """Indices into OUTCOMES."""
    return 3 * bad + (scores > thresholds[0]) + (scores > thresholds[1])


def _figures(
    counts: Counts,
    thresholds: Thresholds,
    third_column: bool,
    settings: Settings,
    label: Label | None,
    area: AreaFigures | None,
) -> CountFigures:
    cells = np.bincount(_outcomes(counts.score, counts.bad, thresholds), minlength=len(OUTCOMES)).tolist()
    tn, unsure_good, fp, fn, unsure_bad, tp = cells
    good, bad = tn + unsure_good + fp, fn + unsure_bad + tp
    called = tp + fp + unsure_good
    spilled = int(np.count_nonzero((counts.score > thresholds[0]) & (counts.score_without_spill <= thresholds[0])))
    return {
        "defect_class": settings.class_name(label),
        "tp": tp,
        "fp": fp,
        "fn": fn,
        "tn": tn,
        "intermediate_good": unsure_good,
        "intermediate_bad": unsure_bad,
        "matrix": [cells[:3], cells[3:]] if third_column else [[tn, fp], [fn, tp]],
        "precision": _ratio(tp, called),
        "recall": _ratio(tp, bad),
        "f1": _ratio(2 * tp, called + bad),
        "escape_rate": _ratio(fn, bad),
        "false_call_rate": _ratio(fp, good),
        "review_rate": _ratio(unsure_good + unsure_bad, good + bad),
        "spill": {"margin": settings.spill_margin, "false_calls": spilled, "precision": _ratio(tp, called - spilled)},
        "area": area,
    }


def _area(views: list[View], label: Label | None, threshold: float | None) -> AreaFigures | None:
    if threshold is None:
        return None
    marked = hits = drawn = 0
    for view in views:
        if view.marked and view.areas:
            marked += view.marked[0 if label is None else 1 + plane_of(label, view.planes)]
            for own, own_hits, own_pixels in view.areas:
                if own == (label or ANY_CLASS):
                    hits, drawn = hits + own_hits, drawn + own_pixels
    return {
        "threshold": threshold,
        "precision": _ratio(hits, marked),
        "recall": _ratio(hits, drawn),
        "f1": _ratio(2 * hits, marked + drawn),
    }


def _rows(
    counts: Counts, thresholds: Thresholds, views: list[View], names: list[Any], settings: Settings
) -> list[CountRow]:
    kinds = {WHOLE_VIEW: "view", WHOLE_BACKGROUND: "background"}
    columns = counts.view, counts.region, counts.score, counts.peak, _outcomes(counts.score, counts.bad, thresholds)
    rows: list[CountRow] = []
    for index, region, score, peak, outcome in zip(*(column.tolist() for column in columns), strict=True):
        view, drawn = views[index], region >= 0
        rows.append(
            {
                "view": names[index],
                "kind": kinds.get(region, "region"),
                "region": region + 1 if drawn else None,
                "label": settings.class_name(view.classes[region]) if drawn else None,
                "box": view.boxes[region].tolist() if drawn else [0, 0, view.width, view.height],
                "peak": None if drawn else [peak % view.width, peak // view.width],
                "score": score,
                "score_type": SHORT_FLOATS.get(view.score_type, "float64"),
                "actual": "bad" if outcome >= 3 else "good",
                "outcome": OUTCOMES[outcome],
            }
        )
    return rows


def _ratio(part: int, whole: int) -> float | None:
    return part / whole if whole else None
