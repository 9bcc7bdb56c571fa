"""A source is read once, and remembered until any of its files, an option or this code changes."""

import io
import os
import pickle
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from huggingface_hub import constants

from pcb_boards.records import Source, digest_of
from pcb_boards.storage.outputs import write_file
from pcb_precision import names

_MARK = b"pcb-defects source\n"
_RECORDS = {"Source", "Sample", "unpacked_shape", "LeftOut", "StoredFile", "EmbeddedPhoto"}
# A file that changed within its file system's clock tick could change again and keep its times.
_SECOND_NS = 10**9
_FINE_TICK_NS, _COARSE_TICK_NS = _SECOND_NS // 50, 2 * _SECOND_NS


def cache_folder() -> Path:
    return Path(constants.HF_HOME) / "pcb-defects"


def remembered(request: object, paths: Iterable[str], read: Callable[[], Source]) -> Source:
    """What `read` gave when `request` was last made, if the files at `paths` are as they were."""
    now = time.time_ns()
    states = [_state(path) for path in paths]
    head = _MARK + digest_of(repr((code_digest(), states)).encode()).encode()
    file = cache_folder() / "sources" / digest_of(repr(request).encode())
    with suppress(Exception):  # a missing or damaged entry is simply made again
        data = file.read_bytes()
        if data.startswith(head):
            return _RecordUnpickler(io.BytesIO(data[len(head) :])).load()
    source = read()
    _ = source.fingerprint  # stored with it
    if not any(abs(now - changed) < _tick(changed) for *_, changed in states):
        with suppress(OSError, ValueError):
            write_file(file, head + pickle.dumps(source), mark=b"")
    return source


def kept_copy(data: bytes) -> Path:
    """A file in the cache with these bytes. It lies among the remembered sources, to be deleted with them."""
    file = cache_folder() / "sources" / "pictures" / digest_of(data)
    if not file.is_file():
        write_file(file, data, mark=b"")
    return file


def _state(path: str) -> tuple[str, int, int, int]:
    try:
        status = os.stat(path)  # noqa: PTH116 (making a Path costs more than the call)
    except OSError:
        return path, -1, 0, 0
    return path, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _tick(time_ns: int) -> int:
    return _FINE_TICK_NS if time_ns % _SECOND_NS else _COARSE_TICK_NS


@cache
def code_digest() -> str:
    """Changes with any of the code that reads, splits and crops."""
    code = [*sorted(Path(__file__).parents[1].rglob("*.py")), Path(names.__file__)]
    return digest_of(b"".join(path.read_bytes() for path in code))


class _RecordUnpickler(pickle.Unpickler):
    """Makes our records and nothing else, since a cache folder may be shared between users."""

    def find_class(self, module: str, name: str) -> Any:
        if not module.startswith("pcb_boards.") or name not in _RECORDS:
            raise pickle.UnpicklingError(f"{module}.{name} is not a record")
        return super().find_class(module, name)


def cache_key(source: Source, *settings: object) -> str:
    """Changes with a source's pictures and annotations, with `settings`, with our code and with its image libraries."""
    import cv2
    import PIL

    template_ids = [sample.template and sample.template.name for sample in source.samples]
    code = code_digest(), cv2.__version__, PIL.__version__
    return digest_of(repr((source.fingerprint, template_ids, settings, code)).encode())
