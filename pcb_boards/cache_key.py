"""One digest of everything that decides a config's rows. `datasets` keys its caches by names alone."""

import cv2
import PIL

from pcb_boards.reading.cache import code_digest
from pcb_boards.records import Source, digest_of


def cache_key(source: Source, *settings: object) -> str:
    """Changes with a source's pictures and annotations, with `settings`, with our code and with its image libraries."""
    template_ids = [sample.template and sample.template.name for sample in source.samples]
    code = code_digest(), cv2.__version__, PIL.__version__
    return digest_of(repr((source.fingerprint, template_ids, settings, code)).encode())
