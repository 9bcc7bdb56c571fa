"""The photos in files, folders and zips. Nothing that might be one is passed over."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import islice
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import numpy as np

from pcb_baseline.inspection.gathering import GoodPhoto
from pcb_baseline.inspection.verdict import Verdict
from pcb_boards.images import BadImage, page_count, read_image, read_pages
from pcb_boards.records import Box, ImageFile, MemoryFile
from pcb_boards.storage.files import StoredFile, files_at, holds_files

Paths = str | Path | Iterable[str | Path]

_NEVER_PHOTOS = (
    ".txt",
    ".csv",
    ".tsv",
    ".json",
    ".jsonl",
    ".xml",
    ".xmp",
    ".yaml",
    ".yml",
    ".md",
    ".log",
    ".ini",
    ".html",
)

logger = logging.getLogger(__name__)


class Photo(NamedTuple):
    name: str  # in results
    key: str  # of its output files
    file: ImageFile
    annotated: Sequence[Box] = ()  # the defects that a source knows of


def listed(paths: Paths | None) -> list[str | Path]:
    return [] if paths is None else [paths] if isinstance(paths, str | Path) else list(paths)


def find_photos(paths: Paths) -> list[Photo]:
    """A file that is missing, or of a kind that we cannot read, is kept, to be reported in its place."""
    named: list[tuple[str, ImageFile]] = []
    for path in map(Path, listed(paths)):
        if not (path.expanduser().exists() and holds_files(path)):
            named.append((str(path), StoredFile(path.name, str(path.expanduser()))))
            continue
        files = files_at(path)
        texts = [file.name for file in files if file.name.lower().endswith(_NEVER_PHOTOS)]
        if len(texts) == len(files):
            raise ValueError(f"{path} holds no photo")
        if texts:
            logger.warning("Text files in %s are no photos: %s, such as %s.", path, f"{len(texts):,}", texts[0])
        named += [(f"{path}/{file.name}", file) for file in files if not file.name.lower().endswith(_NEVER_PHOTOS)]
    if not named:
        raise ValueError("no photo was named")
    return [
        Photo(name, key, file) for (name, file), key in zip(named, file_keys(f.name for _, f in named), strict=True)
    ]


def in_memory(file: ImageFile) -> MemoryFile:
    """Read once, so that what is inspected is what is kept, even if a camera writes the file again."""
    try:
        return MemoryFile(file.name, file.read_bytes(), bits=file.bits)
    except (OSError, ValueError) as error:
        raise BadImage(file.name, getattr(error, "strerror", None) or str(error)) from error


def read_pages_of(file: ImageFile | Path) -> Iterator[np.ndarray]:
    return read_pages(file) if page_count(file) > 1 else iter([read_image(file)])


def good_photos(paths: Paths) -> list[GoodPhoto]:
    """One for each page."""
    photos = []
    for name, _, file, _ in find_photos(paths):
        if (pages := page_count(file)) == 1:
            photos.append(GoodPhoto(name, partial(read_image, file)))
        else:
            photos += [
                GoodPhoto(f"{name}, page {page + 1}", partial(read_page, file, page + 1)) for page in range(pages)
            ]
    return photos


def unreadable(error: BadImage) -> Verdict:
    return Verdict("error", f"{error.left_out.reason} ({error.left_out.detail})")


def file_keys(names: Iterable[str]) -> list[str]:
    """Relative paths without their suffix, as `count` pairs them; numbered where two would be one file."""
    keys, taken = [], set()
    for name in names:
        key = stem = "/".join(part for part in PurePosixPath(name).with_suffix("").parts if part not in ("/", ".."))
        number = 1
        while key.casefold() in taken:
            number += 1
            key = f"{stem}-{number}"
        taken.add(key.casefold())
        keys.append(key)
    return keys


def read_page(file: ImageFile, page: int) -> np.ndarray:
    for pixels in islice(read_pages_of(file), page - 1, None):
        return pixels
    raise BadImage(file.name, f"it has no page {page}")
