"""The report on view and region counts."""

from pathlib import Path
from typing import TypedDict

from pcb_baseline.report.charts import Axis
from pcb_baseline.report.page import write_page
from pcb_precision.result_types import CountResult, CountRow, Roc

MAX_LISTED = 100
_ROC_POINTS = 400  # on each axis


class _Listed(TypedDict):
    view: str
    place: str
    score: float


class _Script(TypedDict):
    """What explorer.js reads."""

    thresholds: list[float]
    good: list[float]
    bad: list[float]
    highestGood: list[_Listed]
    lowestBad: list[_Listed]


class Explorer(TypedDict):
    axis: Axis
    roc: list[tuple[float, ...]] | None
    script: _Script


def write_counts_report(path: str | Path, result: CountResult) -> None:
    """`result` is what `count`, `count_views` or `count_regions` returns."""
    write_page(path, "counts.html", result=result, explorer=explorer(result))


def explorer(result: CountResult) -> Explorer:
    """What the threshold slider needs: every score, but details only of the counts that go wrong first."""
    ordered = sorted(result["counts"], key=lambda count: count["score"])
    good, bad = ([count for count in ordered if count["actual"] == actual] for actual in ("good", "bad"))
    thresholds = [value for value in (result["threshold"], result["upper_threshold"]) if value is not None]
    edges = result["histogram"]["edges"]
    return {
        "axis": Axis.over([edges[0], edges[-1], *thresholds]),
        "roc": _thinned(result["roc"]) if result["roc"] else None,
        "script": {
            "thresholds": thresholds,
            "good": [count["score"] for count in good],
            "bad": [count["score"] for count in bad],
            "highestGood": list(map(_listed, good[: -MAX_LISTED - 1 : -1])),
            "lowestBad": list(map(_listed, bad[:MAX_LISTED])),
        },
    }


def _thinned(roc: Roc) -> list[tuple[float, ...]]:
    points = zip(roc["false_call_rate"], roc["recall"], strict=True)
    distinct = dict.fromkeys((round(x * _ROC_POINTS), round(y * _ROC_POINTS)) for x, y in points)
    return [tuple(100 * step / _ROC_POINTS for step in steps) for steps in zip(*distinct, strict=True)]


def _listed(count: CountRow) -> _Listed:
    if count["kind"] == "region":
        place = f"region {count['region']} (class {count['label']}), box {', '.join(map(str, count['box']))}"
    else:
        place = f"{count['kind']}, peak at {', '.join(map(str, count['peak'] or ()))}"
    return {"view": str(count["view"]), "place": place, "score": count["score"]}
