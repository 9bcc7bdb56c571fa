"""HRIPCB: Pascal VOC whose file names, such as `01_short_02`, give the design and the photo."""

import re
from collections.abc import Sequence

from pcb_boards.catalog.entry import PAPER_CITATION, Annotated, Entry, Identity, Published, Release
from pcb_boards.paths import folder_words, is_image, stem
from pcb_precision.names import CLASSES

PAPER_SIZES = {"train": 3597, "val": 1161, "test": 1148}

_CLASS = "|".join(CLASSES)
_NAME = re.compile(rf"(?<![a-z\d])(?:01|0[4-9]|1[0-2])_(?:{_CLASS})_\d\d(?![a-z\d])", re.IGNORECASE)
_RENAMED = re.compile(rf"({_CLASS})_?\d+", re.IGNORECASE)


class Hripcb(Entry):
    def identify(self, annotated: Annotated) -> Identity | None:
        # One copy renames `01_short_02` to `short07`, and only `<filename>` remembers.
        renamed = _RENAMED.fullmatch(stem(annotated.path))
        is_renamed = renamed and renamed[1].lower() in annotated.recorded.lower()
        photo = stem(annotated.recorded if is_renamed else annotated.path).lower()
        if annotated.format != "Pascal VOC" or not _NAME.fullmatch(photo) or not annotated.labels <= set(CLASSES):
            return None
        return Identity(photo, None, f"images/{photo[3:-3].capitalize()}/{photo}.jpg")

    def photo_in(self, path: str) -> str | None:
        found = _NAME.search(stem(path))
        return found[0].lower() if found else None

    def design_of(self, photo: str) -> str:
        return photo[:2]

    def not_data(self, paths: Sequence[str]) -> dict[str, str]:
        """`rotation/` repeats the photos under the same names, turned, so the boxes do not fit them."""
        turned = [path for path in paths if is_image(path) and "rotation" in folder_words(path) and self.photo_in(path)]
        return dict.fromkeys(turned, "a turned copy from HRIPCB's rotation folder")


ENTRY = Hripcb(
    "hripcb",
    "HRIPCB",
    terms="HRIPCB is the work of Weibo Huang and Peng Wei, Peking University (arXiv 1901.08204). It states no licence, "
    "so ask its authors before you share it or use it commercially.",
    model_limit="HRIPCB has only ten designs, and its defects were painted into one photo of each. Real defects, and "
    "other cameras and solder masks, look different.",
    citation=PAPER_CITATION,
    published=Published(
        97.74, dict(zip(CLASSES, (98.96, 97.94, 97.74, 99.48, 93.65, 98.52), strict=True)), PAPER_SIZES["test"]
    ),
    release=Release("Ironbrotherstyle/PCB-DATASET", "4405f18d70b62515e3d54d8d643d6282a683a04e", photos=693, boxes=2953),
    classes=CLASSES,
    offsets=True,
    split_sizes=PAPER_SIZES,
    template_folder="pcb_used",
)
