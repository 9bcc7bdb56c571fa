"""How results are put to a person. The terminal, the report and the model card all say the same."""

from collections.abc import Sequence

from pcb_baseline.results.classified import Comparison, DataSplit, Overlap, Scores, Training
from pcb_boards.catalog import ENTRIES
from pcb_precision.headlines import figure as figure
from pcb_precision.headlines import headline as headline
from pcb_precision.headlines import interval_method as interval_method
from pcb_precision.headlines import span as span
from pcb_precision.sign_test import LEVEL

Grid = tuple[list[str], list[list[str]]]
_MOST_NAMED = 10


def shifted_line(shifted: Scores) -> str:
    """For a benchmark's `shifted`, to stand beside its headline."""
    rates = {shift: scores["average_precision_rate"] for shift, scores in shifted["shifts"].items()}
    worst = min(rates, key=rates.__getitem__)
    return (
        f"Under {len(rates)} other captures (config shifted): mean AP_c {figure(shifted['average_precision_rate'])} "
        f"(95 % interval {span(shifted['interval'])}), lowest {figure(rates[worst])} on {worst}"
    )


def class_table(results: Scores) -> Grid:
    """One row a class, with the paper's P_c beside ours when the data is HRIPCB."""
    columns = {
        "class": list(map(str, results["labels"])),
        "crops": [f"{count:,}" for count in results["support"]],
        "P_c": list(map(figure, results["classification_precision_rate"])),
    }
    if paper := results.get("paper"):
        published = dict(zip(paper["labels"], paper["classification_precision_rate"], strict=True))
        columns["paper"] = [figure(published.get(str(label))) for label in results["labels"]]
    columns["precision"] = list(map(figure, results["precision"]))
    columns["F1"] = list(map(figure, results["f1"]))
    return list(columns), [list(row) for row in zip(*columns.values(), strict=True)]


def board_table(results: Scores) -> Grid:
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


def shift_table(results: Scores) -> Grid:
    return ["shift", "crops", "AP_c", "95 % interval"], [
        [shift, f"{sum(scores['support']):,}", figure(scores["average_precision_rate"]), span(scores["interval"])]
        for shift, scores in results["shifts"].items()
    ]


def data_line(data: DataSplit) -> str:
    return (
        f"{data['name']}, config {data['config']}, {data['split']} split (split seed {data['split_seed']}), "
        f"{data['crops']:,} crops of {data['photos']:,} photos, digest {data['digest']}"
    )


def caveats(results: Scores) -> list[str]:
    """What a reader must know before quoting the score."""
    found = []
    if results["data"] is None:
        found.append("The labels are the file's own. With --source they are checked against a dataset's split.")
    elif ENTRIES[results["data"]["kind"]].generated:
        found.append("These boards are synthetic: the score says nothing about HRIPCB or real boards.")
    if (paper := results.get("paper")) and paper["caveat"]:
        found.append(paper["caveat"])
    if overlap := results.get("overlap"):
        found += overlap_caveats(overlap)
    if missing := results.get("missing_classes"):
        who = "A fold's model" if "folds" in results else "The model"
        found.append(f"{who} has not learned {_some(missing)}. Crops of such a class still count in AP_c.")
    if "training" in results and results["data"] and results["data"]["split"] == "val":
        found.append("Val also chose the checkpoint, so this flatters the model. Use evaluate to score test.")
    return found


def overlap_caveats(overlap: Overlap) -> list[str]:
    found = []
    if not overlap["known"]:
        found.append("The overlap is unknown: this model, or its base, has no record of the boards that it trained on.")
    if not overlap.get("tiles_known", True):
        found.append("Resized or turned tiles of the model's training photos can be known only where it was trained.")
    if designs := overlap.get("designs_trained_on"):
        found.append(f"The model trained on these designs: {_some(designs)}. So this is no test of new designs.")
    elif overlap["known"] and overlap.get("designs_unseen", True) is None:
        found.append("It is unknown whether these designs are new to the model: it learned from other data than this.")
    if overlap["photos_left_out"]:
        found.append(f"Left out: {overlap['photos_left_out']:,} photos that the model trained on.")
    return found


def _some(names: Sequence[str]) -> str:
    """A name must not be able to steer the terminal."""
    shown = [name if name.isprintable() else repr(name) for name in names[:_MOST_NAMED]]
    return ", ".join(shown) + (f" and {len(names) - len(shown):,} more" if len(names) > len(shown) else "")


def verdict(comparison: Comparison) -> str:
    low, high = comparison["interval"]
    if not low <= 0 <= high:
        return "A is better." if low > 0 else "B is better."
    test = comparison.get("sign_test")  # the first release stored none
    if test is None or test["p_value"] >= LEVEL:
        return "These crops do not show that either is better."
    fewer, more = sorted((test["ahead"], test["behind"]))
    leader = "A" if test["ahead"] == more else "B"
    return (
        f"{leader} is ahead on more photos than chance gives: {more:,} against {fewer:,}. "
        "A lead this small could still be undone by rare photos that these crops lack."
    )


def difference_line(comparison: Comparison) -> str:
    coverage = f", over {comparison['coverage']}" if comparison["coverage"] else ""
    return f"A minus B: {comparison['difference']:+.2f} (paired 95 % interval {span(comparison['interval'])}){coverage}"


def comparison_table(comparison: Comparison) -> Grid:
    a, b = comparison["a"], comparison["b"]
    rates = zip(a["classification_precision_rate"], b["classification_precision_rate"], strict=True)
    return ["class", "crops", "P_c of A", "P_c of B", "A minus B"], [
        [str(label), f"{count:,}", figure(rate_a), figure(rate_b), f"{rate_a - rate_b:+.2f}"]
        for label, count, (rate_a, rate_b) in zip(a["labels"], a["support"], rates, strict=True)
    ]


def training_line(training: Training) -> str:
    start = "from scratch" if training["base_model"] == "scratch" else f"from {training['base_model']}"
    line = f"{training['parameters']:,} parameters {start}, {training['epochs']:g} epochs, seed {training['seed']}"
    return f"{line}, {shots_line(training)}" if "shots" in training else line


def shots_line(training: Training) -> str:
    return f"at most {training['shots']:,} training defects a class (digest {training['shots_digest']})"
