"""`export`: one ONNX file that holds a classifier, its labels and its preprocessing."""

from pathlib import Path
from typing import Unpack

from pcb_baseline.results.delivered import Exported
from pcb_baseline.runtime.model_folders import model_folder, model_name
from pcb_baseline.runtime.tones import distinct_tones, tones_of
from pcb_boards.crop_sets import split_rows, store_crops
from pcb_boards.records import SourceArguments, SourceOptions
from pcb_boards.sources import open_source


def export(
    model: str | Path,
    out: str | Path | None = None,
    *,
    boards: str | Path | None = None,
    **source_options: Unpack[SourceArguments],
) -> Exported:
    """Write the model to `out`, by default NAME.onnx in the working folder, once it is seen to predict the same.

    `boards` is a source of the kind that the model was trained on. `inspect` lets the file name defects on that kind.
    """
    folder = model_folder(model)
    if folder is None:
        raise ValueError(f"{model} is a file; export takes a transformers folder or a Hub id")
    tones = None
    if boards:
        rows = split_rows(open_source(boards, SourceOptions(**source_options)), "paper", "all", 0)
        tones = distinct_tones(map(tones_of, store_crops(rows)))
    from pcb_baseline.classifier.exporting import export_classifier

    return export_classifier(folder, Path(out or f"{model_name(model).rpartition('/')[2]}.onnx"), tones)
