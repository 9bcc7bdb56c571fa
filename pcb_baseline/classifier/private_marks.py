"""Marks that stay on the machine that trained a model, and never lie in its folder, which may be uploaded whole.

The hashes around many defects of one design add up to a blurred picture of its layout.
"""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from pcb_boards.records import digest_of
from pcb_boards.storage.cache import cache_folder
from pcb_boards.storage.outputs import write_file


def keep_private(marks: Mapping[str, int | None]) -> str:
    """The name by which the model's record refers to them."""
    content = json.dumps(marks).encode()
    with suppress(OSError, ValueError):  # the model is whole without, and `evaluate` says that they are missing
        write_file(_file(digest_of(content)), content, mark=b"")
    return digest_of(content)


def read_private(name: str) -> dict[str, int | None] | None:
    """None if they are not on this machine. The name may come from a stranger's model."""
    with suppress(OSError):
        if re.fullmatch(r"[0-9a-f]+", name) and digest_of(content := _file(name).read_bytes()) == name:
            return json.loads(content)
    return None


def _file(name: str) -> Path:
    return cache_folder() / "marks" / name
