"""Whole boards against a golden template: align, compare, look again, classify."""

from pathlib import Path
from typing import Any

from pcb_baseline.inspection.calibration import calibrate
from pcb_baseline.inspection.inspector import SENSITIVITIES, Inspector
from pcb_baseline.inspection.parallel import side_by_side
from pcb_baseline.inspection.template import Template
from pcb_baseline.tasks.inspection_files import Outputs, open_outputs
from pcb_baseline.tasks.inspection_model import load_model
from pcb_baseline.tasks.photo_files import Paths, Photo, find_photos, inspect_photo
from pcb_boards.images import read_image
from pcb_boards.records import SourceOptions
from pcb_precision.detection import check_iou


def inspect(
    model: str | Path,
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
    **source_options: Any,
) -> Any:
    """Find and classify the defects on whole boards.

    Returns one {"image", "status", "reason", "defects"} a photo. With `source` in place of photos and a template, it
    inspects that source's `split` and returns the scores, with that list under "photos".
    """
    options = SourceOptions(**source_options)
    if not SENSITIVITIES[0] <= sensitivity <= SENSITIVITIES[1]:
        raise ValueError("--sensitivity must lie between {} and {}".format(*SENSITIVITIES))
    if source is None:
        if not (photos and template):
            raise ValueError("name the photos and their --template, or a --source to score the inspection on")
        with open_outputs(out, score_maps, csv, report) as outputs:
            results = _inspect_photos(model, photos, template, sensitivity, good, outputs)
            outputs.finish(results, results)
        return results

    from pcb_baseline.tasks.inspect_source import score_source
    from pcb_boards.sources import open_source

    if photos or template or good:
        raise ValueError("--source brings its own photos and templates; give no PHOTO, --template or --good with it")
    check_iou(iou)
    with open_outputs(out, score_maps, csv, report) as outputs:
        scores = score_source(model, open_source(source, options), config, split, split_seed, sensitivity, iou, outputs)
        outputs.finish(scores, scores["photos"])
    return scores


def _inspect_photos(
    model: str | Path, paths: Paths, template: str | Path, sensitivity: float, good: Paths | None, outputs: Outputs
) -> list[dict[str, Any]]:
    photos = find_photos(paths)
    golden = Template(read_image(Path(template).expanduser()), str(template))
    inspector = Inspector(load_model(model), golden, sensitivity)
    if good:
        inspector = calibrate(inspector, [photo.file for photo in find_photos(good)])

    def inspect_one(photo: Photo) -> dict[str, Any]:
        return inspect_photo(lambda: inspector, photo, outputs, outputs.score_maps)[0]

    return list(side_by_side(inspect_one, photos, "Inspecting"))
