"""The report on view and region counts."""

from collections.abc import Mapping
from pathlib import Path
from typing import TypedDict

from pcb_baseline.report.charts import Axis
from pcb_baseline.report.count_pictures import listed_counts, thresholds_of
from pcb_baseline.report.page import jpeg_url, write_page
from pcb_baseline.results import count_wording
from pcb_precision.result_types import CountResult, CountRow, Roc

_ROC_POINTS = 400  # on each axis


class _Listed(TypedDict):
    view: str
    place: str
    score: float
    type: str
    actual: str
    picture: str | None


class _Script(TypedDict):
    """What explorer.js reads."""

    thresholds: list[float]
    scores: dict[str, dict[str, list[float]]]  # rising; by the type of their map, then good and bad
    listed: list[_Listed]


class Explorer(TypedDict):
    axis: Axis
    roc: list[tuple[float, ...]] | None
    script: _Script


def write_counts_report(
    path: str | Path,
    result: CountResult,
    pictures: Mapping[int, bytes] | None = None,
    made_from: Mapping[str, object] | None = None,
) -> None:
    """`result` is what `count`, `count_views` or `count_regions` returns. `pictures` are from `count_pictures`."""
    values = {"result": result, "explorer": explorer(result, pictures), "words": count_wording}
    write_page(path, "counts.html", inputs=made_from or {}, **values)


def explorer(result: CountResult, pictures: Mapping[int, bytes] | None = None) -> Explorer:
    """What the threshold slider needs: every score, but details only of the counts that are listed."""
    counts, thresholds, edges = result["counts"], thresholds_of(result), result["histogram"]["edges"]
    scores: dict[str, dict[str, list[float]]] = {
        name: {"good": [], "bad": []} for name in sorted({*map(_type, counts)})
    }
    for count in sorted(counts, key=lambda count: count["score"]):
        scores[_type(count)][count["actual"]].append(count["score"])
    listed = [_listed(counts[place], (pictures or {}).get(place)) for place in listed_counts(result)]
    return {
        "axis": Axis.over([edges[0], edges[-1], *thresholds]),
        "roc": _thinned(result["roc"]) if result["roc"] else None,
        "script": {"thresholds": thresholds, "scores": scores, "listed": listed},
    }


def _thinned(roc: Roc) -> list[tuple[float, ...]]:
    points = zip(roc["false_call_rate"], roc["recall"], strict=True)
    distinct = dict.fromkeys((round(x * _ROC_POINTS), round(y * _ROC_POINTS)) for x, y in points)
    return [tuple(100 * step / _ROC_POINTS for step in steps) for steps in zip(*distinct, strict=True)]


def _type(count: CountRow) -> str:
    return count.get("score_type", "float64")  # results of 0.1.0 do not say


def _listed(count: CountRow, jpeg: bytes | None) -> _Listed:
    return {
        "view": str(count["view"]),
        "place": count_wording.place(count),
        "score": count["score"],
        "type": _type(count),
        "actual": count["actual"],
        "picture": jpeg_url(jpeg) if jpeg else None,
    }
