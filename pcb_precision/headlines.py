"""How a score is put to a person, by the app and by the command line alike."""

from .result_types import ClassScores


def figure(value: float | None) -> str:
    return "-" if value is None else f"{value:.2f}"


def span(interval: list[float]) -> str:
    return " to ".join(map(figure, interval))


def headline(scores: ClassScores) -> str:
    coverage = f", over {scores['coverage']}" if scores["coverage"] else ""
    mean = ", the mean over the shifts" if "shifts" in scores else ""
    return f"AP_c {figure(scores['average_precision_rate'])} (95 % interval {span(scores['interval'])}){mean}{coverage}"


def interval_method(scores: ClassScores) -> str:
    if scores["interval_method"] == "photos":
        return "Whole photos are resampled, since the crops of one photo are not independent."
    return "Rows are taken as independent. If several come from one photo it is too narrow: add a photo column."
