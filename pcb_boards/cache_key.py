"""One digest of everything that decides a config's rows. `datasets` keys its caches by names alone."""

from functools import cache
from pathlib import Path

import cv2
import PIL

from pcb_boards.records import Source, digest_of


def cache_key(source: Source, *settings: object) -> str:
    """Changes with a source's pictures and annotations, with `settings`, with our code and with its image libraries."""
    template_ids = [sample.template and sample.template.name for sample in source.samples]
    return digest_of(repr((source.fingerprint, template_ids, settings, _code_digest())).encode())


@cache
def _code_digest() -> str:
    package = Path(__file__).parent
    files = [*sorted(package.rglob("*.py")), *package.parent.glob("pcb_defects.py")]
    return digest_of(b"".join(file.read_bytes() for file in files) + f"{cv2.__version__} {PIL.__version__}".encode())
