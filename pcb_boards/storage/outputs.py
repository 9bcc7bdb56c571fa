"""Outputs that appear whole or not at all, and never replace what someone else wrote."""

import hashlib
import json
import logging
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

MANIFEST = ".pcb-defects-manifest"
_FILE_BROWSER_LITTER = {".DS_Store", "Thumbs.db", "desktop.ini"}
_LARGEST_HASHED = 1 << 20  # people edit cards and tables; bigger files are known by their size
_MARK_WITHIN = 4096


def beside(path: Path, suffix: str) -> Path:
    """A hidden neighbour of `path`: on its file system, so that a rename is atomic."""
    return path.with_name(f".{path.name}.{suffix}")


@contextmanager
def staged_folder(out: str | Path, kind: str) -> Iterator[Path]:
    """Yield an empty folder that replaces `out` once the block has succeeded.

    `out` may only hold an earlier output of the same `kind`, such as "dataset". A second writer waits for the first.
    """
    out = Path(out).expanduser().resolve()
    if out == Path.cwd():
        raise ValueError(f"{out} is the working folder and cannot be replaced; name a folder inside it")
    out.parent.mkdir(parents=True, exist_ok=True)
    stage, earlier = beside(out, "partial"), beside(out, "earlier")
    with _locked(out):
        if earlier.exists() and not out.exists():  # a run was killed between the two renames below
            earlier.rename(out)
        check_folder(out, kind)
        for leftover in (stage, earlier):
            shutil.rmtree(leftover, ignore_errors=True)
        stage.mkdir()
        try:
            yield stage
            manifest = {"format_version": 1, "kind": kind, "files": _contents(stage)}
            (stage / MANIFEST).write_text(json.dumps(manifest, indent=1))
            check_folder(out, kind)  # someone may have saved a file there during a long run
            if out.exists():
                out.rename(earlier)
            stage.rename(out)
            shutil.rmtree(earlier, ignore_errors=True)
        finally:
            shutil.rmtree(stage, ignore_errors=True)


def check_folder(out: Path, kind: str) -> None:
    """Refuse `out` unless it is absent, empty, or an untouched earlier output of this kind."""
    if not out.exists():
        return
    if not out.is_dir():
        raise ValueError(f"{out} is a file; name a folder for the {kind}")
    manifest: dict[str, Any] = {"kind": kind, "files": {}}
    if (out / MANIFEST).exists():
        manifest = json.loads((out / MANIFEST).read_bytes())
    if manifest["kind"] != kind:
        raise ValueError(f"{out} holds an earlier {manifest['kind']}; name another folder for the {kind}")
    ours = manifest["files"]
    for name, path in _files(out):
        if name not in ours or ours[name] != _signature(path):
            raise ValueError(f"{out} holds {name}, which pcb-defects did not write; move it or name another folder")


def write_file(path: str | Path, data: str | bytes, *, mark: bytes) -> None:
    """Write one file whole. An existing file is replaced only if `mark`, which ours all have, is near its start."""
    path = Path(path).expanduser().resolve()
    check_file(path, mark)
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = beside(path, uuid.uuid4().hex[:8])
    try:
        partial.write_bytes(data.encode() if isinstance(data, str) else data)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def check_file(path: str | Path, mark: bytes) -> None:
    """Refuse a path that `write_file` would refuse, before the long work that would fill it."""
    path = Path(path).expanduser()
    if not path.exists():
        return
    if not path.is_file():
        raise ValueError(f"{path} is not a file; name a file to write")
    with path.open("rb") as file:
        start = file.read(_MARK_WITHIN)
    if start and mark not in start:
        raise ValueError(f"{path} exists and pcb-defects did not write it; move it or name another file")


@contextmanager
def _locked(out: Path) -> Iterator[None]:
    from filelock import FileLock, Timeout

    lock = FileLock(beside(out, "lock"))
    try:
        lock.acquire(blocking=False)
    except Timeout:
        logging.getLogger(__name__).warning("Waiting for another run that is writing %s", out)
        lock.acquire()
    try:
        yield
    finally:
        lock.release()


def _files(folder: Path) -> Iterator[tuple[str, Path]]:
    for path in folder.rglob("*"):
        if (path.is_symlink() or path.is_file()) and path.name not in (MANIFEST, *_FILE_BROWSER_LITTER):
            yield path.relative_to(folder).as_posix(), path


def _contents(folder: Path) -> dict[str, str]:
    return {name: _signature(path) for name, path in sorted(_files(folder))}


def _signature(path: Path) -> str:
    size = path.stat().st_size
    return hashlib.sha256(path.read_bytes()).hexdigest()[:16] if size <= _LARGEST_HASHED else f"{size} bytes"
