"""The bytes of a file that is to be scored."""

import codecs
from pathlib import Path

MAX_FILE_BYTES = 2 << 30


def read_limited(path: Path) -> bytes:
    if path.stat().st_size > MAX_FILE_BYTES:
        raise ValueError(f"it is larger than the limit of {MAX_FILE_BYTES >> 30} GiB")
    return path.read_bytes().removeprefix(codecs.BOM_UTF8)
