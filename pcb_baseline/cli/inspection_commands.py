"""`pcb-defects learn` and `pcb-defects inspect`."""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Unpack

import typer

import pcb_baseline
from pcb_baseline.cli import options
from pcb_baseline.cli.printing import print_result, print_table, printable
from pcb_boards.records import SourceArguments

if TYPE_CHECKING:
    from pcb_baseline.results.inspected import InspectionScores, PhotoResult, ReferenceSummary

_MARK = "a box x0,y0,x1,y1 in the first photo, or a mask of its size"
_SCORING = "Scoring the inspection"


def learn(
    good: Annotated[list[Path], typer.Argument(help="Photos of good boards of one design: files, folders or zips.")],
    out: Annotated[Path, typer.Option(help="The folder to write the reference to.")],
    model: Annotated[str | None, typer.Option(help="A trained model, to name defects by its classes too.")] = None,
    board: Annotated[str | None, typer.Option(help=f"The board, if it is not found rightly: {_MARK}.")] = None,
    ignore: Annotated[list[str] | None, typer.Option(help=f"A place not to inspect: {_MARK}. Repeat it.")] = None,
    copper: Annotated[
        str | None, typer.Option(help="light or dark: the tone of copper, where the board hides it.")
    ] = None,
    verdicts: Annotated[
        list[Path] | None,
        typer.Option(help="Verdicts saved from a report, or their folder: rejected calls stop. Repeat it."),
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Make a reference from photos of good boards, and test what it can see."""
    print_result(
        lambda: pcb_baseline.learn(
            good, out, model=model, board=board, ignore=ignore or (), copper=copper, verdicts=verdicts or ()
        ),
        as_json,
        _show_reference,
    )


@options.reads_a_source
def inspect(
    arguments: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[REF | MODEL] PHOTO...",
            help="A reference, or a folder of them, and photos: files, folders or zips. With --template or --source, "
            "a model may stand in the reference's place.",
        ),
    ] = None,
    template: Annotated[Path | None, typer.Option(help="A photo of a good board, in place of a reference.")] = None,
    sensitivity: Annotated[float, typer.Option(help="2 calls differences half as strong; 0.5, twice as strong.")] = 1.0,
    good: Annotated[list[Path] | None, typer.Option(help="More photos of good boards: a folder, or repeat it.")] = None,
    out: Annotated[Path | None, typer.Option(help="A folder for marked-up pictures, JSON and CSV.")] = None,
    score_maps: Annotated[bool, typer.Option("--score-maps", help="Also write OUT/scores, for `count`.")] = False,
    csv: Annotated[Path | None, typer.Option(help="Write one row a defect to this file.")] = None,
    report: options.Report = None,
    as_json: options.Json = False,
    source: Annotated[str | None, typer.Option(help=options.SOURCE_HELP, rich_help_panel=_SCORING)] = None,
    config: options.Config = "paper",
    split: Annotated[str, typer.Option(help="train, val, test or all.", rich_help_panel=_SCORING)] = "test",
    split_seed: options.SplitSeed = 0,
    iou: Annotated[float, typer.Option(help="The overlap that the F-score needs.", rich_help_panel=_SCORING)] = 0.33,
    **source_options: Unpack[SourceArguments],
) -> None:
    """Find and name defects on whole boards. Exits 0 if all passed, 2 if any was not inspected, else 1."""
    result = print_result(
        lambda: pcb_baseline.inspect(
            arguments,
            template=template,
            sensitivity=sensitivity,
            good=good,
            out=out,
            score_maps=score_maps,
            csv=csv,
            report=report,
            source=source,
            config=config,
            split=split,
            split_seed=split_seed,
            iou=iou,
            **source_options,
        ),
        as_json,
        lambda result: _show_photos(result) if isinstance(result, list) else _show_scores(result),
    )
    if isinstance(result, list):
        raise typer.Exit(max(("pass", "fail", "error").index(photo["status"]) for photo in result))


def _show_reference(summary: ReferenceSummary) -> None:
    from pcb_baseline.tasks.inspecting.reference_folder import PICTURE

    boards, smallest, false_calls = len(summary["photos"]), summary["smallest_defect"], summary["false_calls_per_board"]
    left_out = f", leaving out {len(summary['left_out'])}" if summary["left_out"] else ""
    print(f"Learned from {boards} good {'board' if boards == 1 else 'boards'}{left_out}.")
    copper = f"takes the {summary['copper']} tone for" if summary["copper"] else "cannot tell which tone is"
    print(f"It compares {summary['compares']}, and {copper} copper.")
    if smallest is None:
        print(
            "It missed even the largest planted defects: the good photos differ so much that it sees only gross ones."
        )
    else:
        print(f"Smallest planted defect caught: {smallest} pixels across.")
    if false_calls is None:
        print("False calls to expect: unknown, as one photo cannot show how good boards vary. Three to ten can.")
    else:
        print(f"False calls to expect: {false_calls:.2f} a board.")
    if verdicts := summary.get("verdicts"):
        stopped, found = (
            verdicts["rejected"] - len(verdicts["still_called"]),
            verdicts["defects"] - len(verdicts["still_missed"]),
        )
        print(
            f"On {verdicts['photos']} reviewed photos, {stopped} of {verdicts['rejected']} rejected calls stop, ",
            end="",
        )
        print(f"and {found} of {verdicts['defects']} defects are found.")
        if verdicts["other_photos"]:
            print(f"Reviewed photos of other designs, left aside: {verdicts['other_photos']}.")
    print(f"See what it took for the board: {Path(summary['out'], PICTURE)}")


def _show_photos(photos: list[PhotoResult]) -> None:
    for photo in photos:
        reason = f": {photo['reason']}" if photo["reason"] else ""
        print(printable(f"{photo['status'].upper():5}  {photo['image']}{reason}"))
        for defect in photo["defects"] or ():
            place = ", ".join(map(str, defect["box"])) + (f" on page {defect['page']}" if "page" in defect else "")
            print(printable(f"       {defect['label']} ({defect['confidence']:.0%}) at {place}"))
    tally = Counter(photo["status"] for photo in photos)
    print(f"{tally['pass']} passed, {tally['fail']} failed, {tally['error']} not inspected")


def _show_scores(scores: InspectionScores) -> None:
    from pcb_baseline.results.wording import overlap_caveats

    def percent(rate: float | None) -> str:
        return "-" if rate is None else f"{rate:.2f} %"

    print("{name}, {config}, {split} split: {photos} photos".format(**scores["data"]))
    print(f"Defects found: {scores['found']} of {scores['defects']} ({percent(scores['found_rate'])})")
    print(f"False calls a board: {scores['false_calls_per_board']:.3f}")
    print(f"Right class, of those found: {percent(scores['class_accuracy'])}")
    print(f"F-score at IoU {scores['iou']}: {percent(scores['f_score'])}", end=" ")
    print(f"(precision {percent(scores['precision'])}, recall {percent(scores['recall'])})")
    if means := scores["mean_average_precision"]:
        print(
            "mAP50 {map50:.2f}, mAP50-95 {map50_95:.2f}, with a template that a detector would not see".format(**means)
        )
    print()
    units = scores["views"], scores["regions"]
    print_table(
        ("counts", "tp", "fn", "fp", "tn"),
        [(each["unit"], each["tp"], each["fn"], each["fp"], each["tn"]) for each in units],
    )
    if (spill := scores["regions"]["spill"])["false_calls"]:
        print("{false_calls} of the regions' false calls lie within {margin} pixels of a defect.".format(**spill))
    for photo in scores["photos"]:
        if photo["status"] == "error":
            print(f"Not inspected, so its defects count as missed: {photo['image']}: {photo['reason']}")
    if scores["without_template"]:
        print(f"{scores['without_template']} photos have no template and were left out.")
    for caveat in overlap_caveats(scores["overlap"]):
        print(caveat)
