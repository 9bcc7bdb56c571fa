"""How a detector's results are put to a person, in the terminal and in the report."""

from pcb_baseline.results.detected import DetectorComparison, DetectorScores, PhotoSplit
from pcb_baseline.results.wording import Grid, figure, span
from pcb_boards.catalog import ENTRIES
from pcb_precision.result_types import MeanAp

_MEASURES = ["AP50", "95 % interval", "AP50-95", "95 % interval"]


def headline(scores: MeanAp) -> str:
    return (
        f"mAP50 {figure(scores['map50'])} (95 % interval {span(scores['map50_interval'])}), "
        f"mAP50-95 {figure(scores['map50_95'])} ({span(scores['map50_95_interval'])})"
        + (f", over {scores['coverage']}" if scores["coverage"] else "")
    )


def class_table(results: DetectorScores) -> Grid:
    return ["class", "defects", *_MEASURES], [
        [
            str(each["label"]),
            f"{each['defects']:,}",
            *(figure(each["ap50"]), span(each["ap50_interval"])),
            *(figure(each["ap50_95"]), span(each["ap50_95_interval"])),
        ]
        for each in results["per_class"]
    ]


def board_table(results: DetectorScores) -> Grid:
    return ["design", "defects", *(title.replace("AP", "mAP") for title in _MEASURES), "classes"], [
        [
            board,
            f"{each['defects']:,}",
            *(figure(each["map50"]), span(each["map50_interval"])),
            *(figure(each["map50_95"]), span(each["map50_95_interval"])),
            each["coverage"] or "all",
        ]
        for board, each in results["boards"].items()
    ]


def count_table(results: DetectorScores) -> Grid:
    return ["unit", "bad, found", "bad, missed", "good, called bad", "good, passed"], [
        [unit, *(f"{count:,}" for count in (counts["tp"], counts["fn"], counts["fp"], counts["tn"]))]
        for unit, counts in (("views", results["views"]), ("regions", results["regions"]))
    ]


def threshold_line(results: DetectorScores) -> str:
    return (
        f"Above a confidence of {results['threshold']:g}: {results['regions']['tp']:,} of {results['defects']:,} "
        f"defects found, and {results['false_calls']:,} false calls ({results['false_calls_per_board']:.2f} a board)."
    )


def data_line(data: PhotoSplit) -> str:
    return (
        f"{data['name']}, config {data['config']}, {data['split']} split (split seed {data['split_seed']}), "
        f"{data['defects']:,} defects on {data['photos']:,} photos, digest {data['digest']}"
    )


def caveats(results: DetectorScores) -> list[str]:
    """What a reader must know before quoting the score."""
    found = [f"Photos with no detections: {results['photos_without_detections']:,} of {results['photos']:,}."]
    if results["not_inspected"]:
        found.append(f"Of these, photos that could not be inspected: {results['not_inspected']:,}.")
    if nameless := results["detections_without_class"]:
        found.append(f"Boxes that name no class, which count at the threshold and in no AP: {nameless:,}.")
    if ENTRIES[results["data"]["kind"]].generated:
        found.append("These boards are synthetic: the score says nothing about HRIPCB or real boards.")
    return found + results["notes"]


def difference_lines(comparison: DetectorComparison) -> list[str]:
    def line(measure: str, difference: float, interval: list[float]) -> str:
        low, high = interval
        verdict = "A is better" if low > 0 else "B is better" if high < 0 else "These photos do not tell them apart"
        return f"{measure}, A minus B: {difference:+.2f} (paired 95 % interval {span(interval)}). {verdict}."

    return [
        line("mAP50", comparison["map50_difference"], comparison["map50_interval"]),
        line("mAP50-95", comparison["difference"], comparison["interval"]),
    ]


def comparison_table(comparison: DetectorComparison) -> Grid:
    return ["class", "defects", "AP50 of A", "AP50 of B", "AP50-95 of A", "AP50-95 of B"], [
        [str(a["label"]), f"{a['defects']:,}", *map(figure, (a["ap50"], b["ap50"], a["ap50_95"], b["ap50_95"]))]
        for a, b in zip(comparison["a"]["per_class"], comparison["b"]["per_class"], strict=True)
    ]
