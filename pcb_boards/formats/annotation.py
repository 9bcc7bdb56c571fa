"""An annotation as its file gives it, before it has met its photo."""

import re
import sys
from collections.abc import Mapping
from dataclasses import dataclass

from pcb_boards.records import Outline
from pcb_boards.storage.files import StoredFile
from pcb_precision import canonical_name

_LARGEST_ID = 10_000  # larger ones are database keys, and no model counts by them
_UNPRINTABLE = re.compile(r"\x1b\[[\d;]*m|[\x00-\x08\x0e-\x1f\x7f\u200b\ufeff\ud800-\udfff]")


@dataclass(frozen=True, order=True, slots=True)
class Drawn:
    label: str
    points: Outline  # an outline, or two opposite corners of a box
    box: Outline = ()  # two corners, where the file gives a box as well as an outline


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
    embedded: StoredFile | None = None
    split: str | None = None
    label_order: tuple[str, ...] = ()  # the class of each id that the file uses
    problem: str = ""  # why the file cannot be used


def class_name(text: object) -> str:
    if isinstance(text, str | int) and (name := canonical_name(_UNPRINTABLE.sub("", str(text)))):
        return sys.intern(name)
    raise ValueError("a shape has no class name")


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
