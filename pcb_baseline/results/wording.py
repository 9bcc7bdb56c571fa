"""How results are put to a person. The terminal, the report and the model card all say the same."""

from typing import Any

from pcb_boards.catalog import ENTRIES

Grid = tuple[list[str], list[list[str]]]


def figure(value: float | None) -> str:
    return "-" if value is None else f"{value:.2f}"


def span(interval: list[float]) -> str:
    return " to ".join(map(figure, interval))


def headline(scores: dict[str, Any]) -> str:
    coverage = f", over {scores['coverage']}" if scores["coverage"] else ""
    return f"AP_c {figure(scores['average_precision_rate'])} (95 % interval {span(scores['interval'])}){coverage}"


def class_table(results: dict[str, Any]) -> Grid:
    """One row a class, with the paper's P_c beside ours when the data is HRIPCB."""
    columns = {
        "class": list(map(str, results["labels"])),
        "crops": [f"{count:,}" for count in results["support"]],
        "P_c": list(map(figure, results["classification_precision_rate"])),
    }
    if paper := results.get("paper"):
        published = dict(zip(paper["labels"], paper["classification_precision_rate"], strict=True))
        columns["paper"] = [figure(published.get(label)) for label in results["labels"]]
    columns["precision"] = list(map(figure, results["precision"]))
    columns["F1"] = list(map(figure, results["f1"]))
    return list(columns), [list(row) for row in zip(*columns.values(), strict=True)]


def board_table(results: dict[str, Any]) -> Grid:
    return ["design", "crops", "AP_c", "95 % interval", "classes"], [
        [
            board,
            f"{sum(scores['support']):,}",
            figure(scores["average_precision_rate"]),
            span(scores["interval"]),
            scores["coverage"] or "all",
        ]
        for board, scores in results["boards"].items()
    ]


def data_line(data: dict[str, Any]) -> str:
    return (
        f"{data['name']}, config {data['config']}, {data['split']} split (split seed {data['split_seed']}), "
        f"{data['crops']:,} crops of {data['photos']:,} photos, digest {data['digest']}"
    )


def caveats(results: dict[str, Any]) -> list[str]:
    """What a reader must know before quoting the score."""
    found = []
    if results["data"] is None:
        found.append("The labels are the file's own. With --source they are checked against a dataset's split.")
    elif ENTRIES[results["data"]["kind"]].generated:
        found.append("These boards are synthetic: the score says nothing about HRIPCB or real boards.")
    if (paper := results.get("paper")) and paper["caveat"]:
        found.append(paper["caveat"])
    if overlap := results.get("overlap"):
        if not overlap["known"]:
            found.append("The overlap is unknown: this model has no record of the photos that it trained on.")
        elif overlap["photos_left_out"]:
            found.append(f"Left out: {overlap['photos_left_out']:,} photos that the model trained on.")
    return found


def verdict(comparison: dict[str, Any]) -> str:
    low, high = comparison["interval"]
    if low <= 0 <= high:
        return "These crops do not show that either is better."
    return "A is better." if low > 0 else "B is better."


def difference_line(comparison: dict[str, Any]) -> str:
    coverage = f", over {comparison['coverage']}" if comparison["coverage"] else ""
    return f"A minus B: {comparison['difference']:+.2f} (paired 95 % interval {span(comparison['interval'])}){coverage}"


def comparison_table(comparison: dict[str, Any]) -> Grid:
    a, b = comparison["a"], comparison["b"]
    rates = zip(a["classification_precision_rate"], b["classification_precision_rate"], strict=True)
    return ["class", "crops", "P_c of A", "P_c of B", "A minus B"], [
        [str(label), f"{count:,}", figure(rate_a), figure(rate_b), f"{rate_a - rate_b:+.2f}"]
        for label, count, (rate_a, rate_b) in zip(a["labels"], a["support"], rates, strict=True)
    ]


def training_line(training: dict[str, Any]) -> str:
    start = "from scratch" if training["base_model"] == "scratch" else f"from {training['base_model']}"
    return f"{training['parameters']:,} parameters {start}, {training['epochs']:g} epochs, seed {training['seed']}"


def interval_method(scores: dict[str, Any]) -> str:
    if scores["interval_method"] == "photos":
        return "Whole photos are resampled, since the crops of one photo are not independent."
    return "Rows are taken as independent. If several come from one photo it is too narrow: add a photo column."
