"""A zip from GitHub, fetched and unpacked once."""

import logging
import os
import shutil
import urllib.request
from collections.abc import Callable
from http.client import HTTPException
from pathlib import Path

from filelock import FileLock
from huggingface_hub import constants
from tqdm import tqdm

from pcb_boards.catalog import Entry
from pcb_boards.limits import MB
from pcb_boards.storage.cache import cache_folder
from pcb_boards.storage.files import close_archives, list_files
from pcb_boards.storage.outputs import beside

MIRROR_VARIABLE = "PCB_DEFECTS_GITHUB"
_SILENCE_SECONDS = 60
_log = logging.getLogger(__name__)


def download(entry: Entry, check: Callable[[Path], None]) -> Path:
    """The dataset's folder in the cache. It exists only once it is whole and `check` has passed it."""
    assert entry.release
    folder = cache_folder() / "downloads" / f"{entry.kind}-{entry.release.commit[:12]}"
    if folder.is_dir():
        return folder
    host = os.environ.get(MIRROR_VARIABLE) or "https://github.com"
    url = f"{host.rstrip('/')}/{entry.release.repository}/archive/{entry.release.commit}.zip"
    by_hand = f"download {url} yourself and name the zip as the source"
    if constants.HF_HUB_OFFLINE:
        raise ValueError(f"{entry.kind} is not downloaded yet and HF_HUB_OFFLINE is set; unset it, or {by_hand}")
    folder.parent.mkdir(parents=True, exist_ok=True)
    work = beside(folder, "partial")
    with FileLock(beside(folder, "lock")):
        if folder.is_dir():  # another run fetched it while this one waited
            return folder
        _log.warning("Downloading %s once, from %s to %s\n%s", entry.title, url, folder, entry.terms)
        shutil.rmtree(work, ignore_errors=True)
        work.mkdir()
        try:
            _fetch(url, work / "download.zip", entry.kind)
            _unpack(entry, work / "download.zip", work / "data")
            check(work / "data")
            (work / "data").rename(folder)
        except (OSError, ValueError, HTTPException) as error:
            raise OSError(f"{entry.kind}: the download failed ({error}); try again, or {by_hand}") from error
        finally:
            close_archives()  # Windows cannot delete an open file
            shutil.rmtree(work, ignore_errors=True)
    return folder


def _fetch(url: str, file: Path, title: str) -> None:
    with urllib.request.urlopen(url, timeout=_SILENCE_SECONDS) as response, file.open("wb") as out:
        size = response.length  # often unknown: a zip that was cut off then shows itself by its missing directory
        with tqdm(desc=title, total=size, unit="B", unit_scale=True) as progress:
            while chunk := response.read(MB):
                progress.update(out.write(chunk))
        if size and out.tell() < size:
            raise OSError(f"it was cut off after {out.tell():,} of {size:,} bytes")


def _unpack(entry: Entry, archive: Path, folder: Path) -> None:
    """Unpacked, the photos need not be inflated for every build."""
    files = list_files(archive)
    skipped = entry.not_data([file.name for file in files])
    for file in tqdm(files, desc="Unpacking", unit=" files", leave=False, disable=None):
        path = folder / file.name
        if not path.resolve().is_relative_to(folder.resolve()):
            raise ValueError(f"{file.name} points outside the zip")
        if file.name not in skipped:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(file.read_bytes())
