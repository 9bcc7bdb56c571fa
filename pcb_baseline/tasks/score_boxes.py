"""`score` for detectors: mAP on a dataset's whole photos."""

from collections.abc import Sequence

from pcb_baseline.results.detected import DetectorComparison, DetectorScores
from pcb_baseline.results.detection_wording import caveats
from pcb_baseline.results.ranked import Ranking
from pcb_baseline.results.storing import FORMAT_VERSION
from pcb_baseline.scoring.box_joining import AnnotatedSplit
from pcb_baseline.scoring.detection_files import read_detections
from pcb_baseline.scoring.detection_kinds import Kind
from pcb_baseline.scoring.standings import rank_runs
from pcb_baseline.tasks.score_request import ScoreRequest
from pcb_precision.average_precision import compare_scored, score_boxes
from pcb_precision.table_rows import about


def score_detectors(
    request: ScoreRequest, kinds: Sequence[Kind], threshold: float | None
) -> DetectorScores | DetectorComparison | Ranking:
    split = AnnotatedSplit(request.open_source(), request.config, request.split, request.split_seed)
    data = split.data
    each: list[DetectorScores] = []
    scored, boxes = [], []
    for run, kind in zip(request.runs, kinds, strict=True):
        with about(run.path):
            found = read_detections(run.path, kind, request.columns)
            joined = split.join(found, request.id_names)
            scored.append(score_boxes(joined.called, split.truth, threshold, found.form, by_id=joined.by_id))
        boxes += [] if request.is_many else [joined.called]
        each.append(
            {
                **scored[-1].scores,
                "not_inspected": found.not_inspected,
                "notes": joined.notes,
                "data": data,
                "file": run.name,
                "format_version": FORMAT_VERSION,
            }
        )
    if request.is_many or request.table:
        ranking = rank_runs(
            request.runs,
            each,
            "mAP50-95",
            [run.tables[1] for run in scored],
            intervals=[scores["map50_95_interval"] for scores in each],
            beside=[{"mAP50": scores["map50"]} for scores in each],
            caveats=list(map(caveats, each)),
        )
        request.write_ranking(ranking)
        if request.is_many:
            return ranking
    comparison: DetectorComparison | None = None
    if len(each) == 2:
        paired = compare_scored(*scored)
        comparison = {**paired, "a": each[0], "b": each[1], "data": data, "format_version": FORMAT_VERSION}
    if request.report:
        from pcb_baseline.report.detection_page import error_pictures, write_detection_report

        samples = [row.sample for row in split.rows]
        errors = [error_pictures(samples, split.truth, own, run.calls) for own, run in zip(boxes, scored, strict=True)]
        write_detection_report(request.report, each, errors, comparison, request.settings)
    return comparison or each[0]
