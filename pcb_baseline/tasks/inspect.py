"""`inspect`: a verdict for each photo, or the score of the inspection on an annotated source."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Unpack

from pcb_baseline.inspection.judgement import check_sensitivity
from pcb_baseline.inspection.parallel import side_by_side
from pcb_baseline.results.inspected import InspectionScores, PhotoResult, ReferenceSummary
from pcb_baseline.results.made_from import options_given
from pcb_baseline.tasks.inspecting.inspection_files import inspect_file, open_outputs
from pcb_baseline.tasks.inspecting.inspection_model import names_a_model
from pcb_baseline.tasks.inspecting.photo_files import Paths, find_photos, good_photos, listed
from pcb_baseline.tasks.inspecting.reference_folder import reference_folders
from pcb_baseline.tasks.inspector import Inspector, learned_inspector
from pcb_boards.records import SourceArguments, SourceOptions
from pcb_precision.detection import check_iou

_MOST_NAMED = 5  # files, where a report says what it was made from


def inspect(
    model: Paths | None = None,
    photos: Paths | None = None,
    template: str | Path | None = None,
    *,
    sensitivity: float = 1.0,
    good: Paths | None = None,
    out: str | Path | None = None,
    score_maps: bool = False,
    csv: str | Path | None = None,
    report: str | Path | None = None,
    source: str | Path | None = None,
    config: str = "paper",
    split: str = "test",
    split_seed: int = 0,
    iou: float = 0.33,
    **source_options: Unpack[SourceArguments],
) -> list[PhotoResult] | InspectionScores:
    """Find and name the defects on whole boards, and return one result a photo.

    The first argument is a reference, or a folder of them. With `template` or `source` it is a model, and may be left
    out. With `source`, that source's `split` is inspected and the scores are returned, with the results under "photos".
    """
    options = SourceOptions(**source_options)
    check_sensitivity(sensitivity)
    paths = [*listed(model), *listed(photos)]
    first = paths.pop(0) if model else None
    is_reference = first is not None and bool(reference_folders(first))
    if is_reference and (template or good or source):
        raise ValueError(f"{first} is a reference, which has its good photos; give no --template, --good or --source")

    if source is not None:
        from pcb_baseline.tasks.inspecting.inspect_source import score_source
        from pcb_boards.sources import open_source

        if paths or template or good:
            raise ValueError("--source brings its own photos and templates; give no PHOTO, --template or --good")
        check_iou(iou)
        with open_outputs(out, score_maps, csv, report) as outputs:
            boards = open_source(source, options)
            scores = score_source(first, boards, config, split, split_seed, sensitivity, iou, outputs)
            data = "{name}, config {config}, {split} split (split seed {split_seed})".format(**scores["data"])
            settings = {"sensitivity": sensitivity, "IoU": iou, **options_given(options)}
            scored = {"Data": data, "Reference": "each photo's template", "Model": scores["model"] or "none"}
            outputs.finish(scores, sensitivity, scored | {"Settings": settings})
        return scores

    if first is not None and not is_reference and not names_a_model(first):
        paths.insert(0, first)
        first = None
    if not paths or not (is_reference or template or good):
        raise ValueError(
            "name a reference from `learn` and the photos, or the photos and their --template, or a --source"
        )
    with open_outputs(out, score_maps, csv, report) as outputs:
        found = find_photos(paths)
        outputs.photos = len(found)
        if is_reference and first is not None:
            inspector = Inspector.load(first, sensitivity)
        else:
            goods = good_photos([*listed(template), *listed(good)])
            learned = learned_inspector(goods, first, "template", first_is_anchor=bool(template), self_test=False)
            inspector = replace(learned, sensitivity=sensitivity)
        results = list(
            side_by_side(lambda photo: inspect_file(photo, inspector.judge, outputs)[0], found, "Inspecting")
        )
        models = {design.summary.get("model", "unnamed") for design in inspector.designs if design.reference.model}
        made_from = {
            "Photos": _first_few(paths),
            "Reference": [_origin(design.summary, is_reference) for design in inspector.designs],
            "Model": ", ".join(sorted(models)) or "none",
        }
        outputs.finish(results, sensitivity, made_from | {"Settings": {"sensitivity": sensitivity}})
    return results


def _origin(summary: ReferenceSummary, is_saved: bool) -> str:
    learned = f"learned from {', '.join(_first_few(summary['photos']))}"
    if verdicts := summary.get("verdicts"):
        learned += f", and from the verdicts on {verdicts['photos']:,} photos"
    return f"{summary['name']} ({learned})" if is_saved else learned


def _first_few(paths: Sequence[str | Path]) -> list[str]:
    more = [f"and {len(paths) - _MOST_NAMED:,} more"] if len(paths) > _MOST_NAMED else []
    return [*(Path(path).expanduser().resolve().name for path in paths[:_MOST_NAMED]), *more]
