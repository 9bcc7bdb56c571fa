"""HRIPCB and DeepPCB from their pinned commits, fetched once."""

import os
import shutil
import sys
import urllib.request
from dataclasses import dataclass
from http.client import HTTPException
from pathlib import Path

from filelock import FileLock
from huggingface_hub import constants
from tqdm import tqdm

from pcb_boards.catalog import ENTRIES, hripcb
from pcb_boards.formats import scan_pairs
from pcb_boards.importing.samples import read_source
from pcb_boards.limits import MB
from pcb_boards.records import SourceOptions
from pcb_boards.splits import HRIPCB_DEFECTS, HRIPCB_PHOTOS
from pcb_boards.storage.cache import cache_folder
from pcb_boards.storage.files import list_files
from pcb_boards.storage.outputs import beside

MIRROR_VARIABLE = "PCB_DEFECTS_GITHUB"
_SILENCE_SECONDS = 60


@dataclass(frozen=True)
class Release:
    kind: str
    repository: str
    commit: str
    photos: int
    boxes: int

    @property
    def url(self) -> str:
        host = os.environ.get(MIRROR_VARIABLE) or "https://github.com"
        return f"{host.rstrip('/')}/{self.repository}/archive/{self.commit}.zip"


RELEASES = {
    "hripcb": Release(
        "hripcb",
        "Ironbrotherstyle/PCB-DATASET",
        "4405f18d70b62515e3d54d8d643d6282a683a04e",
        HRIPCB_PHOTOS,
        HRIPCB_DEFECTS,
    ),
    "deeppcb": Release(
        "deeppcb", "tangsanli5201/DeepPCB", "08e98c4db5922613fb97176eb3d6497d48260cb1", scan_pairs.PHOTOS, 10013
    ),
}


def download(release: Release) -> Path:
    """The release's folder in the cache. It exists only once it is whole and its counts are right."""
    folder = cache_folder() / "downloads" / f"{release.kind}-{release.commit[:12]}"
    if folder.is_dir():
        return folder
    by_hand = f"download {release.url} yourself and name the zip as the source"
    if constants.HF_HUB_OFFLINE:
        raise ValueError(f"{release.kind} is not downloaded yet and HF_HUB_OFFLINE is set; unset it, or {by_hand}")
    folder.parent.mkdir(parents=True, exist_ok=True)
    work = beside(folder, "partial")
    with FileLock(beside(folder, "lock")):
        if folder.is_dir():  # another run fetched it while this one waited
            return folder
        entry = ENTRIES[release.kind]
        print(f"Downloading {entry.title} once, from {release.url} to {folder}\n{entry.terms}", file=sys.stderr)
        shutil.rmtree(work, ignore_errors=True)
        work.mkdir()
        try:
            _fetch(release, work / "download.zip")
            _unpack(work / "download.zip", work / "data")
            _check_counts(release, work / "data")
            (work / "data").rename(folder)
        except (OSError, ValueError, HTTPException) as error:
            raise OSError(f"{release.kind}: the download failed ({error}); try again, or {by_hand}") from error
        finally:
            shutil.rmtree(work, ignore_errors=True)
    return folder


def _fetch(release: Release, file: Path) -> None:
    with urllib.request.urlopen(release.url, timeout=_SILENCE_SECONDS) as response, file.open("wb") as out:
        size = response.length  # often unknown: a zip that was cut off then shows itself by its missing directory
        with tqdm(desc=release.kind, total=size, unit="B", unit_scale=True) as progress:
            while chunk := response.read(MB):
                progress.update(out.write(chunk))
        if size and out.tell() < size:
            raise OSError(f"it was cut off after {out.tell():,} of {size:,} bytes")


def _unpack(archive: Path, folder: Path) -> None:
    """Unpacked, the photos need not be inflated for every build."""
    for file in tqdm(list_files(archive), desc="Unpacking", unit=" files", leave=False, disable=None):
        path = folder / file.name
        if not path.resolve().is_relative_to(folder.resolve()):
            raise ValueError(f"{file.name} points outside the zip")
        if not hripcb.is_turned_copy(file.name):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(file.read_bytes())


def _check_counts(release: Release, folder: Path) -> None:
    source = read_source(list_files(folder), (), SourceOptions())
    photos, boxes = len(source.samples), sum(len(sample.shapes) for sample in source.samples)
    if (source.kind, photos, boxes) != (release.kind, release.photos, release.boxes):
        raise ValueError(f"it has {photos:,} photos and {boxes:,} boxes, not {release.photos:,} and {release.boxes:,}")
