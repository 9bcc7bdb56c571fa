"""HRIPCB: Pascal VOC whose file names, such as `01_short_02`, give the design and the photo."""

import re

from pcb_boards.catalog.entry import PAPER_CITATION, Entry, Published
from pcb_boards.paths import folder_words, stem
from pcb_precision import CLASSES

ENTRY = Entry(
    "hripcb",
    "HRIPCB",
    terms="HRIPCB is the work of Weibo Huang and Peng Wei, Peking University (arXiv 1901.08204). It states no licence, "
    "so ask its authors before you share it or use it commercially.",
    model_limit="HRIPCB has only ten designs, and its defects were painted into one photo of each. Real defects, and "
    "other cameras and solder masks, look different.",
    citation=PAPER_CITATION,
    published=Published(97.74, dict(zip(CLASSES, (98.96, 97.94, 97.74, 99.48, 93.65, 98.52), strict=True)), 1148),
)

_CLASS = "|".join(CLASSES)
_NAME = re.compile(rf"(?<![a-z\d])(?:01|0[4-9]|1[0-2])_(?:{_CLASS})_\d\d(?![a-z\d])", re.IGNORECASE)
_RENAMED = re.compile(rf"({_CLASS})_?\d+", re.IGNORECASE)


def photo_in(path: str) -> str | None:
    """The photo that a file is, or was made from: copies keep its name somewhere in theirs."""
    found = _NAME.search(stem(path))
    return found[0].lower() if found else None


def original(path: str, recorded: str = "") -> str | None:
    """The photo that a file is. One copy renames `01_short_02` to `short07`, and only `<filename>` remembers."""
    renamed = _RENAMED.fullmatch(stem(path))
    name = stem(recorded if renamed and renamed[1].lower() in recorded.lower() else path)
    return name.lower() if _NAME.fullmatch(name) else None


def design(photo: str) -> str:
    return photo[:2]


def official_path(photo: str) -> str:
    return f"images/{photo[3:-3].capitalize()}/{photo}.jpg"


def is_turned_copy(path: str) -> bool:
    """`rotation/` repeats the photos under the same names, turned, so the boxes do not fit them."""
    return "rotation" in folder_words(path) and photo_in(path) is not None
