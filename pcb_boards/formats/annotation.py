"""An annotation as its file gives it, before it has met its photo."""

import re
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pcb_boards.records import Outline
from pcb_boards.storage.files import StoredFile
from pcb_precision.names import canonical_name

_LARGEST_ID = 10_000  # larger ones are database keys, and no model counts by them
_UNPRINTABLE = re.compile(r"\x1b\[[\d;]*m|[\x00-\x08\x0e-\x1f\x7f\u200b\ufeff\ud800-\udfff]")
_GOOD = {"good", "ok", "normal", "pass", "defect_free", "no_defect", "no_defects", "non_defective", "background"}

# Why a shape is neither a defect nor background.
CROWD = "a crowd of defects, which is not one defect"
VOID = "an area that is marked to be ignored"


class Raster(NamedTuple):
    """Drawn pixels, packed, and where their top left corner lies."""

    x: int
    y: int
    width: int
    height: int
    bits: bytes

    @property
    def pixels(self) -> np.ndarray:
        flat = np.unpackbits(np.frombuffer(self.bits, np.uint8), count=self.width * self.height)
        return flat.reshape(self.height, self.width).view(bool)

    @property
    def box(self) -> Outline:
        return (self.x, self.y), (self.x + self.width, self.y + self.height)


@dataclass(frozen=True, slots=True)
class Drawn:
    label: str
    points: Outline  # an outline, or two opposite corners of a box
    box: Outline = ()  # two corners, where the file gives a box as well as an outline or pixels
    raster: Raster | None = None
    ignored: str = ""  # CROWD or VOID

    @property
    def extent(self) -> Outline:
        """Points that span its box."""
        return self.box or self.points or (self.raster.box if self.raster else ())


@dataclass(frozen=True, slots=True)
class Annotation:
    """What one file says about one photo."""

    format: str
    name: str  # of the annotation file
    target: str  # where the photo should be; only the stem and the folders' names count
    shapes: tuple[Drawn, ...] = ()
    size: tuple[float, float] | None = None  # of the picture that was drawn on
    fractions: bool = False  # points run from 0 to 1
    recorded: str = ""  # the photo's name as written inside the file, which is often out of date
    embedded: StoredFile | None = None  # the photo, if none is found at `target`
    split: str | None = None
    label_order: tuple[str, ...] = ()  # the class of each id that the file uses
    tags: tuple[str, ...] = ()  # classes of the whole picture. They count where nothing is drawn, and name a mask's
    mask: StoredFile | None = None  # a mask image, which gives the shapes once it is read
    sized_boxes: bool = False  # each `box` was read as x, y, width and height, which some files only claim to be
    unlabelled: str = ""  # why the file says nothing of the photo, which is then no good board either
    problem: str = ""  # why the file cannot be used

    @property
    def locates_defects(self) -> bool:
        return bool(self.shapes or self.mask)


def class_name(text: object) -> str:
    if isinstance(text, str | int) and (name := canonical_name(_UNPRINTABLE.sub("", str(text)))):
        return sys.intern(name)
    raise ValueError("a shape has no class name")


def means_good(name: str) -> bool:
    return canonical_name(name) in _GOOD


def id_order(names: Mapping[int, str]) -> tuple[str, ...]:
    """The name of id 0, 1, ..., with "" in the gaps."""
    if not names or not 0 <= min(names) <= max(names) <= _LARGEST_ID:
        return ()
    return tuple(names.get(index, "") for index in range(max(names) + 1))


def corners(values: list[float]) -> Outline:
    """x, y, x, y, ... as points."""
    if len(values) % 2:
        raise ValueError("a polygon has an odd number of coordinates")
    return tuple(zip(values[::2], values[1::2], strict=True))
