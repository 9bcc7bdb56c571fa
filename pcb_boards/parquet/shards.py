"""Records written as Parquet shards of equal length, and single images read back from them."""

import json
import math
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from pcb_boards.parquet.columns import Feature, Record, arrow_type
from pcb_boards.records import ImageFile

_LEAST_SHARDS = 8  # a multiple of this divides evenly among 2, 4 or 8 nodes
_PIXELS_A_SHARD = 1 << 28  # about 100 MB of photos or 500 MB of crops
_GROUP_BYTES = 512 << 10  # a row group is the least that can be read: one large photo, or some dozens of crops


class Place(NamedTuple):
    """Where a record lies in a built folder."""

    file: str
    group: int
    row: int


class ShardWriter:
    """Writes `rows` records of `pixels` pixels in all, as they come, to `folder`/`stem`-00000-of-0000N.parquet."""

    def __init__(self, folder: Path, stem: str, features: Feature, rows: int, pixels: int) -> None:
        self._folder, self._stem, self._rows = folder, stem, rows
        self._shards = min(rows, _LEAST_SHARDS * math.ceil(pixels / _PIXELS_A_SHARD / _LEAST_SHARDS))
        self._schema = pa.schema(arrow_type(features), {"huggingface": json.dumps({"info": {"features": features}})})
        self._writer: pq.ParquetWriter | None = None
        self._waiting: list[Record] = []
        self._waiting_bytes = self._added = self._shard = self._group = 0
        self.bytes = 0

    def add(self, record: Record) -> Place:
        place = Place(f"{self._stem}-{self._shard:05}-of-{self._shards:05}.parquet", self._group, len(self._waiting))
        self._waiting.append(record)
        self._waiting_bytes += len(record["image"]["bytes"])
        self._added += 1
        shard_is_full = self._added == (self._shard + 1) * self._rows // self._shards
        if shard_is_full or self._waiting_bytes >= _GROUP_BYTES:
            self._write_group(self._folder / place.file)
        if shard_is_full:
            self.close()
            self._shard, self._group = self._shard + 1, 0
        return place

    def close(self) -> None:
        writer, self._writer = self._writer, None
        if writer:
            writer.close()

    def _write_group(self, path: Path) -> None:
        if not self._writer:
            path.parent.mkdir(exist_ok=True)
            # The images are compressed already, and no two are alike.
            self._writer = pq.ParquetWriter(
                path, self._schema, compression="none", use_dictionary=False, write_statistics=False
            )
        table = pa.Table.from_pylist(self._waiting, self._schema)
        self._writer.write_table(table)
        self.bytes += table.nbytes
        self._waiting, self._waiting_bytes, self._group = [], 0, self._group + 1


@dataclass(frozen=True)
class BuiltFile(ImageFile):
    """An image in a built folder. It keeps the digest of the file that it was made from."""

    folder: Path
    place: Place
    original_digest: str
    build: str  # tells this build's row groups from those of one that replaces it

    def read_bytes(self) -> bytes:
        path = self.folder / self.place.file
        try:
            return _images(path, self.place.group, self.build)[self.place.row].as_py()
        except (OSError, pa.ArrowException, IndexError) as error:
            raise ValueError(f"{path} cannot be read ({error}); build the dataset again") from error

    def digest(self) -> str:
        return self.original_digest


@lru_cache(maxsize=8)
def _images(path: Path, group: int, build: str) -> pa.Array:
    with pq.ParquetFile(path) as file:
        return file.read_row_group(group, ["image"], use_threads=False)["image"].chunk(0).field("bytes")
