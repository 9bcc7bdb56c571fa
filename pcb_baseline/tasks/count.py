"""View and region counts from a folder of score maps and their labels."""

from pathlib import Path
from typing import Any

from pcb_baseline.counting.labels import open_labels
from pcb_baseline.counting.maps import find_maps, read_map, resize
from pcb_baseline.counting.views import Lists, Pair, pair_up
from pcb_baseline.results.counted import FolderCounts
from pcb_baseline.results.spreadsheets import check_csv, write_csv
from pcb_boards.records import SourceOptions
from pcb_boards.workers import map_photos
from pcb_precision import COUNT_CONFIGS, ViewCounter
from pcb_precision.result_types import CountRow

_CSV_HEADER = "view,kind,region,label,x0,y0,x1,y1,peak_x,peak_y,score,actual,outcome"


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
    **source_options: Any,
) -> FolderCounts:
    """Count the score maps in `scores` against the mask images, annotations or source that `masks` names.

    `trained`, `good` and `bad` are text files that list views; the trained ones are skipped.
    """
    if config not in COUNT_CONFIGS:
        raise ValueError(f"there is no config {config!r}; choose one of {', '.join(COUNT_CONFIGS)}")
    if config.startswith("untrained") and trained is None:
        raise ValueError(f"the config {config} needs --trained, a file that lists the trained views")
    if csv:
        check_csv(csv, _CSV_HEADER.split(","))
    if report:
        from pcb_baseline.report import check_report

        check_report(report)
    maps = find_maps(scores)
    labelled = open_labels(masks, SourceOptions(**source_options))
    pairs, notes = pair_up(maps, labelled, Lists(trained, good, bad), skip_unpaired)
    settings: dict[str, Any] = {
        "margin": margin,
        "spill_margin": spill_margin,
        "area_threshold": area_threshold,
        "labels": labels or labelled.classes or None,
    }

    if isinstance(defect_class, str) and defect_class.isdecimal() and defect_class not in (settings["labels"] or ()):
        defect_class = int(defect_class)

    counter, resized = ViewCounter(**settings), []
    for state, resizing in map_photos(lambda pair: _reduce(pair, settings), pairs, "Counting"):
        counter.merge(state)
        resized += [resizing] if resizing else []
    if resized:
        notes.append(f"Score maps resized to their labels: {len(resized):,} (such as {resized[0]}).")
    if labelled.classes and not labels and (counter.planes or 1) > 1:
        notes.append(f"The planes are taken to be {', '.join(labelled.classes)}; --labels gives another order.")
    unit = counter.regions if config.endswith("regions") else counter.views
    counted = unit(threshold, upper_threshold=upper_threshold, defect_class=defect_class)
    result: FolderCounts = {"format_version": 1, **counted, "resized": len(resized), "notes": notes}

    if csv:
        write_csv(csv, _CSV_HEADER.split(","), map(_csv_row, result["counts"]))
    if report:
        from pcb_baseline.report import write_counts_report

        write_counts_report(report, result)
    return result


def _reduce(pair: Pair, settings: dict[str, Any]) -> tuple[Any, str | None]:
    """One view's counter state, and how its map was resized. Workers hand back no pixels."""
    counter, resizing = ViewCounter(**settings), None
    if pair.trained:
        counter.add(None, None, trained=True)
        return counter.state(), None
    planes = read_map(pair.map)
    own_size = planes.shape[2], planes.shape[1]
    reference, size = pair.label.read(own_size) if pair.label else ([], own_size)
    try:
        if size != own_size:
            resizing = "{} from {} x {} to {} x {}".format(pair.map.name, *own_size, *size)
            if size == own_size[::-1]:
                raise ValueError(f"resizing {resizing} would swap its width and height; turn the map or its label")
            planes = resize(planes, size)
        counter.add(planes, reference, view_label=pair.view_label, name=pair.map.name)
    except ValueError as error:
        raise ValueError(f"{error} (its label: {pair.label.file})" if pair.label else error) from None
    return counter.state(), resizing


def _csv_row(row: CountRow) -> list[Any]:
    place = *row["box"], *(row["peak"] or (None, None))
    return [row["view"], row["kind"], row["region"], row["label"], *place, row["score"], row["actual"], row["outcome"]]
