"""PCB defects as a `datasets` builder. Call `load`: `load_dataset` refuses loading scripts."""

from collections.abc import Iterator, Sequence
from dataclasses import fields
from itertools import chain
from pathlib import Path
from typing import Any

import datasets
from datasets.exceptions import DatasetGenerationError

from pcb_boards.building import build
from pcb_boards.catalog import ENTRIES
from pcb_boards.crop_sets import check_box_scale, check_photos, check_shots
from pcb_boards.parquet.columns import Task, features, make_tables, plan_tasks
from pcb_boards.records import Source, SourceOptions
from pcb_boards.sources import open_source
from pcb_boards.splits import CONFIGS, check_config
from pcb_boards.storage.cache import cache_key

__all__ = ["PcbDefects", "build", "load"]

_PHOTOS_A_SHARD = 16
_SOURCE_OPTIONS = {option.name for option in fields(SourceOptions)}


class PcbDefects(datasets.ArrowBasedBuilder):
    """Crops of defects, or whole boards, from any source. Takes the keyword arguments of `load`."""

    BUILDER_CONFIGS = tuple(datasets.BuilderConfig(name, version="1.0.0") for name in CONFIGS)
    DEFAULT_CONFIG_NAME = "paper"

    def __init__(
        self,
        source: str | Path | Source = "hripcb",
        split_seed: int = 0,
        box_scale: float = 1.0,
        shots: int | None = None,
        **kwargs: Any,
    ) -> None:
        check_box_scale(box_scale)
        options = SourceOptions(**{name: kwargs.pop(name) for name in _SOURCE_OPTIONS & kwargs.keys()})
        self.source = open_source(kwargs.get("data_dir") or source, options)
        self.split_seed, self.box_scale, self.shots = split_seed, box_scale, shots
        code = Path(__file__).read_bytes(), datasets.__version__  # a release may not read what a later one cached
        kwargs["hash"] = cache_key(self.source, split_seed, float(box_scale), shots, code)
        super().__init__(**kwargs)

    def _info(self) -> datasets.DatasetInfo:
        entry = ENTRIES[self.source.kind]
        columns = datasets.Features.from_dict(features(self.config.name, self.source.classes))
        return datasets.DatasetInfo(entry.title, entry.citation, license=entry.terms, features=columns)

    def _split_generators(self, dl_manager: datasets.DownloadManager) -> list[datasets.SplitGenerator]:
        return [
            datasets.SplitGenerator(
                split, {"shards": [tasks[at : at + _PHOTOS_A_SHARD] for at in range(0, len(tasks), _PHOTOS_A_SHARD)]}
            )
            for split, tasks in plan_tasks(self.source, self.config.name, self.split_seed, self.shots).items()
        ]

    def _generate_tables(self, shards: list[Sequence[Task]]) -> Iterator[tuple[int, Any]]:
        tasks = chain.from_iterable(shards)
        yield from enumerate(make_tables(tasks, self.config.name, self.source.classes, self.box_scale))


def load(
    source: str | Path | Source,
    config: str = "paper",
    *,
    split_seed: int = 0,
    streaming: bool = False,
    num_proc: int | None = None,
    box_scale: float = 1.0,
    shots: int | None = None,
    **options: Any,
) -> datasets.DatasetDict | datasets.IterableDatasetDict:
    """The train, val and test splits of a folder, zip, Hub id, "hripcb", "deeppcb" or "synthetic".

    `box_scale` widens each crop about its centre, and `shots` keeps that many training defects of each class.
    `options` are `templates`, `board_pattern`, `photo_pattern`, `offsets` and `skip_bad`, and those of any builder,
    such as `cache_dir`.
    """
    check_config(config)
    check_shots(shots, config)
    builder = PcbDefects(source, split_seed, box_scale, shots, config_name=config, **options)
    if streaming:
        return builder.as_streaming_dataset()
    try:
        builder.download_and_prepare(num_proc=num_proc)
    except DatasetGenerationError:
        check_photos(builder.source.samples)  # `datasets` hides the cause, and stops at the first split
        raise
    return builder.as_dataset()
