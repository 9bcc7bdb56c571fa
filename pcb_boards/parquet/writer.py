"""Every config that a source allows, as Parquet with a card. It needs pyarrow, but not `datasets`."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import ExitStack, closing
from pathlib import Path

from pcb_boards.build_summary import PARQUET, BuildSummary, SplitSummary, summarize_build, summarize_samples
from pcb_boards.crop_sets import CropRow, by_sample, plan_crops, rows_digest
from pcb_boards.crops import CROP_SIZE
from pcb_boards.images import check_image
from pcb_boards.parquet.card import dataset_card
from pcb_boards.parquet.columns import (
    TEMPLATE_FEATURES,
    Feature,
    Record,
    board_record,
    crop_records,
    features,
    stored_image,
)
from pcb_boards.parquet.reader import write_index
from pcb_boards.parquet.shards import Place, ShardWriter
from pcb_boards.photo_sets import photos_digest, plan_photos
from pcb_boards.records import ImageFile, Sample, Source
from pcb_boards.splits import CONFIGS, seed_in_use, why_unavailable
from pcb_boards.storage.cache import cache_key
from pcb_boards.storage.files import StoredFile
from pcb_boards.workers import map_photos


def write_dataset(source: Source, split_seed: int, folder: Path, out: str, only: str | None = None) -> BuildSummary:
    """Fill an empty folder, which its user will know as `out`. `only` names the one config to write beside `boards`."""
    if only and (reason := why_unavailable(source, only)):
        raise ValueError(reason)
    configs = [config for config in CONFIGS if config in (only or config, "boards")]
    split_seed = seed_in_use(source, split_seed)
    digest = cache_key(source, split_seed)
    with ExitStack() as writers:
        work = _Build(source, configs, split_seed, folder, writers)
        places = work.write_photos() | work.write_templates()
    write_index(folder, source, split_seed, digest, places)
    summary = work.summary(out)
    (folder / "README.md").write_text(dataset_card(summary, digest, work.bytes_by_split()), encoding="utf-8")
    return summary


class _Build:
    """One pass over the photos that feeds every split of every config, so that each photo is decoded once."""

    def __init__(
        self, source: Source, configs: Sequence[str], split_seed: int, folder: Path, closers: ExitStack
    ) -> None:
        self._source, self._split_seed, self._folder, self._closers = source, split_seed, folder, closers
        self._skipped = {config: reason for config in configs if (reason := why_unavailable(source, config))}
        self._counts: dict[str, dict[str, SplitSummary]] = defaultdict(dict)
        self._writers: dict[str, ShardWriter] = {}
        self._crops_wanted: dict[str, list[tuple[ShardWriter, list[CropRow]]]] = defaultdict(list)
        self._board_wanted: dict[str, ShardWriter] = {}
        shared_rows: dict[str, CropRow] = {}  # the configs hold much the same rows, which are kept once
        for config in configs:
            if config == "boards":
                self._plan_boards()
            elif config not in self._skipped:
                for split, rows in plan_crops(source, config, split_seed).items():
                    self._plan_crops(config, split, [shared_rows.setdefault(row.crop_id, row) for row in rows])

    def write_photos(self) -> dict[ImageFile, Place]:
        samples = sorted(self._source.samples, key=lambda sample: (sample.photo, sample.name))
        places = {}
        for sample, board, crops in map_photos(self._records, samples, "Building"):
            places[sample.image] = self._board_wanted[sample.name].add(board)
            for writer, rows in self._crops_wanted[sample.name]:
                for row in rows:
                    writer.add(crops[row.crop_id])
        return places

    def write_templates(self) -> dict[ImageFile, Place]:
        users = {sample.template: sample for sample in self._source.samples if sample.template}
        writer = self._writer("templates/templates", TEMPLATE_FEATURES, len(users), _pixels(list(users.values())))
        images = map_photos(lambda file: (file, stored_image(file)), list(users), "Storing templates")
        return {file: writer.add({"template": file.name, "image": image}) for file, image in images}

    def summary(self, out: str) -> BuildSummary:
        return summarize_build(self._source, out, PARQUET, self._split_seed, dict(self._counts), self._skipped)

    def bytes_by_split(self) -> dict[str, int]:
        return {stem: writer.bytes for stem, writer in self._writers.items()}

    def _plan_crops(self, config: str, split: str, rows: list[CropRow]) -> None:
        columns = features(config, self._source.classes)
        writer = self._writer(f"{config}/{split}", columns, len(rows), len(rows) * CROP_SIZE**2)
        runs = list(by_sample(rows))
        for run in runs:
            self._crops_wanted[run[0].sample.name].append((writer, run))
        samples = [run[0].sample for run in runs]
        self._counts[config][split] = summarize_samples(self._source, samples, len(rows), rows_digest(rows))

    def _plan_boards(self) -> None:
        columns = features("boards", self._source.classes)
        for split, rows in plan_photos(self._source, "boards", self._split_seed).items():
            samples = [row.sample for row in rows]
            writer = self._writer(f"boards/{split}", columns, len(samples), _pixels(samples))
            self._board_wanted |= {sample.name: writer for sample in samples}
            self._counts["boards"][split] = summarize_samples(self._source, samples, len(rows), photos_digest(rows))

    def _writer(self, stem: str, columns: Feature, rows: int, pixels: int) -> ShardWriter:
        self._writers[stem] = ShardWriter(self._folder, stem, columns, rows, pixels)
        return self._closers.enter_context(closing(self._writers[stem]))

    def _records(self, sample: Sample) -> tuple[Sample, Record, dict[str, Record]]:
        rows = {row.crop_id: row for _, rows in self._crops_wanted.get(sample.name, ()) for row in rows}
        # Cutting crops shows a corrupt photo. A good board has none, but one from a folder was decoded on opening it.
        if not rows and not isinstance(sample.image, StoredFile):
            check_image(sample.image)
        crops = crop_records(list(rows.values()), self._source.classes) if rows else []
        return sample, board_record(sample, self._source.classes), dict(zip(rows, crops, strict=True))


def _pixels(samples: Sequence[Sample]) -> int:
    return sum(width * height for width, height in (sample.size for sample in samples))
