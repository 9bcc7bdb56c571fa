"""`score`: AP_c from anyone's predictions, or mAP from anyone's detections; of one run, two or many."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Unpack

from pcb_baseline.scoring.detection_kinds import detection_kind
from pcb_baseline.scoring.run_files import open_runs
from pcb_baseline.tasks.score_crops import score_classifiers
from pcb_baseline.tasks.score_request import ScoreRequest
from pcb_boards.records import SourceArguments, SourceOptions
from pcb_precision import canonical_name
from pcb_precision.table_headers import named_columns

if TYPE_CHECKING:
    from pcb_baseline.results.classified import Comparison, Scores
    from pcb_baseline.results.detected import DetectorComparison, DetectorScores
    from pcb_baseline.results.ranked import Ranking


def score(
    file: str | Path,
    file_b: str | Path | None = None,
    *more: str | Path,
    source: str | Path | None = None,
    config: str = "paper",
    split: str = "test",
    split_seed: int = 0,
    label_column: str | None = None,
    prediction_column: str | None = None,
    id_column: str | None = None,
    photo_column: str | None = None,
    labels: Sequence[str] | None = None,
    threshold: float | None = None,
    report: str | Path | None = None,
    table: str | Path | None = None,
    figure: str | Path | None = None,
    **source_options: Unpack[SourceArguments],
) -> Scores | Comparison | DetectorScores | DetectorComparison | Ranking:
    """Score a file of predictions, a `benchmark` folder or detections; compare two; or rank more.

    With `source`, they are checked against its split, and the labels are the dataset's. `labels` names the files' class
    ids, in order. Two runs give `difference` (A minus B), its `interval`, and results `a` and `b`. More give `ranking`.
    """
    runs = open_runs([name for name in (file, file_b, *more) if name is not None], config)
    if source is None and ((config, split, split_seed) != ("paper", "test", 0) or any(source_options.values())):
        raise ValueError("--config, --split, --split-seed and the options for your own boards need --source")
    _check_outputs(report, table, figure)
    columns = named_columns(label_column, prediction_column, id_column, photo_column)
    id_names = [canonical_name(name) for name in labels or ()]
    options = SourceOptions(**source_options)
    request = ScoreRequest(runs, source, options, config, split, split_seed, columns, id_names, report, table)

    kinds = [None if run.stored else detection_kind(run.path, columns) for run in runs]
    detector = next((run.given for run, kind in zip(runs, kinds, strict=True) if kind), None)
    if figure and len(runs) > 1:
        raise ValueError("--figure draws the confusion matrix of one run; give one file or folder")
    if detector and source:
        if None in kinds:
            other = runs[kinds.index(None)].given
            raise ValueError(f"{detector} holds detections and {other} does not; score the two kinds apart")
        if figure:
            raise ValueError("--figure draws a classifier's confusion matrix; for detections, use --report")
        from pcb_baseline.tasks.score_boxes import score_detectors

        return score_detectors(request, list(filter(None, kinds)), threshold)
    try:
        if threshold is not None:
            raise ValueError("--threshold is for detections, and these are a classifier's predictions")
        return score_classifiers(request, figure)
    except ValueError, IsADirectoryError:
        if detector:  # a classifier's table may have boxes too, so it was given its chance
            kind = "is not a file or a benchmark's folder" if detector.is_dir() else "seems to hold detections"
            raise ValueError(f"{detector} {kind}; to score detections, name their dataset with --source") from None
        raise


def _check_outputs(report: str | Path | None, table: str | Path | None, figure: str | Path | None) -> None:
    paths = [Path(path).expanduser().resolve() for path in (report, table, figure) if path]
    if len(set(paths)) < len(paths):
        raise ValueError("--report, --table and --figure each need a file of their own")
    if report:
        from pcb_baseline.report import check_report

        check_report(report)
    if table:
        from pcb_baseline.results.ranking_tables import check_table

        check_table(table)
    if figure:
        from pcb_baseline.report.confusion_figure import check_figure

        check_figure(figure)
