"""`build`: any source as a folder that plain `datasets`, or a detector's tools, can open."""

from pathlib import Path
from typing import Unpack

from pcb_boards.build_summary import PARQUET, BuildSummary
from pcb_boards.detection_export import WRITERS, write_export
from pcb_boards.parquet.writer import write_dataset
from pcb_boards.records import Source, SourceArguments, SourceOptions
from pcb_boards.sources import open_source
from pcb_boards.splits import check_config
from pcb_boards.storage.outputs import staged_folder


def build(
    source: str | Path | Source,
    out: str | Path,
    *,
    format: str = PARQUET,
    config: str | None = None,
    split_seed: int = 0,
    **options: Unpack[SourceArguments],
) -> BuildSummary:
    """Write a source to the folder `out`, and return the summary of what went in.

    "parquet" is for plain `datasets.load_dataset`: every config, or only `config` and `boards`. "coco" and "yolo" are
    whole photos with boxes, split as in `config`, by default `paper`. `options` are `templates`, `board_pattern`,
    `photo_pattern`, `offsets` and `skip_bad`.
    """
    if (format := format.lower()) not in (PARQUET, *WRITERS):
        raise ValueError(f"there is no format {format!r}; choose one of {', '.join((PARQUET, *WRITERS))}")
    if config is not None:
        check_config(config)
    with staged_folder(out, "dataset" if format == PARQUET else f"{format.upper()} export") as stage:
        opened = open_source(source, SourceOptions(**options))
        try:
            if format == PARQUET:
                return write_dataset(opened, split_seed, stage, str(out), config)
            return write_export(opened, format, config or "paper", split_seed, stage, str(out))
        except OSError as error:
            raise OSError(f"{out} could not be written and is left as it was: {error}") from error
