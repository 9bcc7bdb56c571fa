"""View and region counts from a folder of score maps and their labels."""

from functools import partial
from pathlib import Path
from typing import Unpack

from pcb_baseline.counting.labels import Labelled, open_labels
from pcb_baseline.counting.maps import find_maps
from pcb_baseline.counting.reducing import count_pairs
from pcb_baseline.counting.views import Lists, pair_up, photos_of
from pcb_baseline.results.counted import FolderCounts
from pcb_baseline.results.made_from import options_given
from pcb_baseline.results.spreadsheets import check_csv, write_csv
from pcb_baseline.results.storing import FORMAT_VERSION
from pcb_boards.records import SourceArguments, SourceOptions
from pcb_precision import COUNT_CONFIGS, ViewCounter, canonical_name
from pcb_precision.planes import BACKGROUND_NAMES
from pcb_precision.result_types import CountResult, CountRow

_CSV_HEADER = (
    "view",
    "kind",
    "region",
    "label",
    "x0",
    "y0",
    "x1",
    "y1",
    "peak_x",
    "peak_y",
    "score",
    "actual",
    "outcome",
)
_MOST_CLASS_IDS = 20


def count(
    scores: str | Path,
    masks: str | Path,
    *,
    config: str = "regions",
    threshold: float | str | None = None,
    upper_threshold: float | None = None,
    defect_class: int | str | None = None,
    labels: list[str] | None = None,
    margin: int = 0,
    spill_margin: int | None = None,
    area_threshold: float | None = None,
    trained: str | Path | None = None,
    good: str | Path | None = None,
    bad: str | Path | None = None,
    skip_unpaired: bool = False,
    report: str | Path | None = None,
    csv: str | Path | None = None,
    **source_options: Unpack[SourceArguments],
) -> FolderCounts:
    """Count the score maps in `scores` against the mask images, annotations or source that `masks` names.

    `trained`, `good` and `bad` are text files that list views; the trained ones are skipped.
    """
    if config not in COUNT_CONFIGS:
        raise ValueError(f"there is no config {config!r}; choose one of {', '.join(COUNT_CONFIGS)}")
    if config.startswith("untrained") and trained is None:
        raise ValueError(f"the config {config} needs --trained, a file that lists the trained views")
    if csv:
        check_csv(csv, _CSV_HEADER)
    if report:
        from pcb_baseline.report import check_report

        check_report(report)
    names = [name for name in map(canonical_name, labels or ()) if name not in BACKGROUND_NAMES]
    maps = find_maps(scores)
    options, lists = SourceOptions(**source_options), Lists(trained, good, bad)
    labelled = open_labels(masks, options, names)
    pairs, notes = pair_up(maps, labelled, lists, skip_unpaired)
    new_counter = partial(
        ViewCounter,
        margin=margin,
        spill_margin=spill_margin,
        area_threshold=area_threshold,
        labels=labels or labelled.classes or None,
    )
    counter, resized, with_void = count_pairs(pairs, new_counter)
    if with_void:
        notes.append(f"Views with void pixels, which are neither defect nor background: {with_void:,}.")
    if resized:
        notes.append(f"Score maps resized to their labels: {len(resized):,} (such as {resized[0]}).")
    if labelled.classes and not labels and (counter.planes or 1) > 1:
        notes.append(_order_of_planes(labelled))

    if isinstance(defect_class, str) and defect_class.isdecimal() and defect_class not in counter.settings.labels:
        defect_class = int(defect_class)
    unit = counter.regions if config.endswith("regions") else counter.views
    counted = unit(threshold, upper_threshold=upper_threshold, defect_class=defect_class)
    if threshold is None:
        _refuse_class_ids(counted)
    result: FolderCounts = {"format_version": FORMAT_VERSION, **counted, "resized": len(resized), "notes": notes}

    if csv:
        write_csv(csv, _CSV_HEADER, map(_csv_row, result["counts"]))
    if report:
        from pcb_baseline.report import write_counts_report
        from pcb_baseline.report.count_pictures import count_pictures

        pictures = {}
        if photos := photos_of(pairs, labelled):
            by_region = counter.regions(result["threshold"], defect_class=defect_class)["counts"]
            pictures = count_pictures(result, by_region, photos)
        made_from = {
            "Score maps": Path(scores),
            "Labels": labelled.source.name if labelled.source else Path(masks),
            "Lists of views": {name: Path(file) for name, file in lists._asdict().items() if file},
            "Settings": {"config": config, "labels": labels, "skip_unpaired": skip_unpaired, **options_given(options)},
        }
        write_counts_report(report, result, pictures, made_from)
    return result


def _order_of_planes(labelled: Labelled) -> str:
    own = [name for name in labelled.own_order if name in labelled.classes]
    if own and own != labelled.classes:
        raise ValueError(
            f"the planes could be in two orders; give --labels {','.join(labelled.own_order)} for that of the label "
            f"files, or --labels {','.join(labelled.classes)} for that of pcb_defects.load"
        )
    return f"The planes are taken to be {', '.join(labelled.classes)}."


def _refuse_class_ids(counted: CountResult) -> None:
    """A model's predicted mask, saved as an 8-bit image of 0 and 1, would read as scores of 0 and 1/255."""
    levels = {round(255 * row["score"], 4) for row in counted["counts"]}
    if counted["fn"] and max(levels) > 0 and levels <= set(range(_MOST_CLASS_IDS + 1)):
        raise ValueError(
            f"the score maps reach only {max(levels):g} of 255, as predicted class ids do; "
            "give --threshold 0 to count every pixel above 0 as marked"
        )


def _csv_row(row: CountRow) -> list[object]:
    place = *row["box"], *(row["peak"] or (None, None))
    return [row["view"], row["kind"], row["region"], row["label"], *place, row["score"], row["actual"], row["outcome"]]
