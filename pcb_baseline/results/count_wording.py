"""How view and region counts are put to a person, in the terminal and in the report."""

from collections.abc import Callable

from pcb_baseline.results.wording import Grid
from pcb_precision.result_types import CountResult, CountRow

_TITLES = {
    "tp": "found",
    "fn": "missed",
    "intermediate_bad": "bad, to review",
    "fp": "false calls",
    "tn": "passed",
    "intermediate_good": "good, to review",
    "f1": "F1",
}


def place(count: CountRow) -> str:
    if count["kind"] != "region":
        return f"{count['kind']}, peak at {', '.join(map(str, count['peak'] or ()))}"
    label = "" if count["label"] is None else f" (class {count['label']})"
    return f"region {count['region']}{label}, box {', '.join(map(str, count['box']))}"


def tells_classes_apart(result: CountResult) -> bool:
    """Maps of one plane mark a defect without naming it, so no false call belongs to any one class."""
    return result.get("planes", 1) > 1  # results of 0.1.0 do not say


def class_line(result: CountResult) -> str:
    if tells_classes_apart(result):
        return "Each class in turn is the defect, and the other classes' regions are good."
    return "The maps have one plane for all classes, so a class has a recall, but no false calls of its own."


def class_table(result: CountResult, ratio: Callable[[float | None], str]) -> Grid:
    apart, two = tells_classes_apart(result), result["upper_threshold"] is not None
    cells = ["tp", "fn", *["intermediate_bad"] * two, *["fp", "tn", *["intermediate_good"] * two] * apart]
    ratios = ["precision", "recall", "f1"] if apart else ["recall"]
    rows: list[dict] = list(map(dict, result["per_class"]))
    return ["class", *(_TITLES.get(key, key) for key in cells + ratios)], [
        [str(own["defect_class"]), *(f"{own[key]:,}" for key in cells), *(ratio(own[key]) for key in ratios)]
        for own in rows
    ]
