from collections import Counter
from pathlib import Path
from typing import Annotated, Any

import typer

import pcb_baseline
from pcb_baseline.cli import options
from pcb_baseline.cli.printing import print_table, run

_SCORING = "Scoring the inspection"


@options.reads_a_source
def inspect(
    model: Annotated[str, typer.Argument(help="A model's folder or Hub id, or an ONNX file.")],
    photos: Annotated[list[Path] | None, typer.Argument(help="Photos of boards: files, folders or zips.")] = None,
    template: Annotated[Path | None, typer.Option(help="A photo of a good board.")] = None,
    sensitivity: Annotated[float, typer.Option(help="2 calls differences half as strong; 0.5, twice as strong.")] = 1.0,
    good: Annotated[
        list[Path] | None, typer.Option(help="Calibrate on these photos of good boards: a folder, or repeat it.")
    ] = None,
    out: Annotated[Path | None, typer.Option(help="A folder for marked-up pictures, JSON and CSV.")] = None,
    score_maps: Annotated[bool, typer.Option("--score-maps", help="Also write OUT/scores, for `count`.")] = False,
    csv: Annotated[Path | None, typer.Option(help="Write one row a defect to this file.")] = None,
    report: options.Report = None,
    as_json: options.Json = False,
    source: Annotated[str | None, typer.Option(help=options.SOURCE_HELP, rich_help_panel=_SCORING)] = None,
    config: options.Config = "paper",
    split: Annotated[str, typer.Option(help="train, val or test.", rich_help_panel=_SCORING)] = "test",
    split_seed: options.SplitSeed = 0,
    iou: Annotated[float, typer.Option(help="The overlap that the F-score needs.", rich_help_panel=_SCORING)] = 0.33,
    **source_options: Any,
) -> None:
    """Find and classify defects on whole boards. Exits 0 if all passed, 2 if any was not inspected, else 1."""
    result = run(pcb_baseline.inspect, locals(), _show_photos if source is None else _show_scores)
    if source is None:
        raise typer.Exit(max(("pass", "fail", "error").index(photo["status"]) for photo in result))


def _show_photos(photos: list[dict[str, Any]]) -> None:
    for photo in photos:
        print(f"{photo['status'].upper():5}  {photo['image']}" + (f": {photo['reason']}" if photo["reason"] else ""))
        for defect in photo["defects"] or ():
            print(f"       {defect['label']} ({defect['confidence']:.0%}) at {', '.join(map(str, defect['box']))}")
    tally = Counter(photo["status"] for photo in photos)
    print(f"{tally['pass']} passed, {tally['fail']} failed, {tally['error']} not inspected")


def _show_scores(scores: dict[str, Any]) -> None:
    def percent(key: str) -> str:
        return "-" if scores[key] is None else f"{scores[key]:.2f} %"

    print("{name}, {config}, {split} split: {photos} photos".format(**scores["data"]))
    print(f"Defects found: {scores['found']} of {scores['defects']} ({percent('found_rate')})")
    print(f"False calls a board: {scores['false_calls_per_board']:.3f}")
    print(f"Right class, of those found: {percent('class_accuracy')}")
    print(f"F-score at IoU {scores['iou']}: {percent('f_score')}", end=" ")
    print(f"(precision {percent('precision')}, recall {percent('recall')})\n")
    outcomes = ("tp", "fn", "fp", "tn")
    print_table(("counts", *outcomes), [[unit, *map(scores[unit].get, outcomes)] for unit in ("views", "regions")])
    if (spill := scores["regions"]["spill"])["false_calls"]:
        print("{false_calls} of the regions' false calls lie within {margin} pixels of a defect.".format(**spill))
    for photo in scores["photos"]:
        if photo["reason"]:
            print(f"Not inspected, so its defects count as missed: {photo['image']}: {photo['reason']}")
    if scores["without_template"]:
        print(f"{scores['without_template']} photos have no template and were left out.")
    if not scores["overlap"]["known"]:
        print("It is unknown whether the model was trained on these photos.")
    elif left_out := scores["overlap"]["photos_left_out"]:
        print(f"{left_out} photos that the model was trained on were left out.")
