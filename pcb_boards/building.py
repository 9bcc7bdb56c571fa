"""`build`: any source as a folder that plain `datasets` opens."""

from pathlib import Path
from typing import Unpack

from pcb_boards.parquet.build_summary import BuildSummary
from pcb_boards.parquet.writer import write_dataset
from pcb_boards.records import Source, SourceArguments, SourceOptions
from pcb_boards.sources import open_source
from pcb_boards.storage.outputs import staged_folder


def build(
    source: str | Path | Source, out: str | Path, *, split_seed: int = 0, **options: Unpack[SourceArguments]
) -> BuildSummary:
    """Write a folder that plain `datasets.load_dataset` opens, and return the summary of what went in.

    `options` are `templates`, `board_pattern`, `photo_pattern`, `offsets` and `skip_bad`.
    """
    with staged_folder(out, "dataset") as stage:
        opened = open_source(source, SourceOptions(**options))
        try:
            return write_dataset(opened, split_seed, stage, str(out))
        except OSError as error:
            raise OSError(f"{out} could not be written and is left as it was: {error}") from error
