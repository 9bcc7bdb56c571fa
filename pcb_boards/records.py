"""The small records that every format reader yields. Splitting and cropping see only these."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Protocol, TypedDict

import xxhash

if TYPE_CHECKING:
    import numpy as np

Box = tuple[int, int, int, int]
Outline = tuple[tuple[float, float], ...]
SPLITS = ("train", "val", "test")


def digest_of(data: bytes | memoryview) -> str:
    return xxhash.xxh3_128_hexdigest(data)


@dataclass(frozen=True)
class ImageFile:
    """A lazy handle on an encoded image. Subclasses say where the bytes are."""

    name: str
    bits: int | None = field(default=None, kw_only=True)  # the camera's depth in a 16-bit file, where it is known

    def read_bytes(self) -> bytes:
        raise NotImplementedError

    def digest(self) -> str:
        """Equal for identical files, wherever they lie."""
        return digest_of(self.read_bytes())


@dataclass(frozen=True)
class MemoryFile(ImageFile):
    data: bytes = field(repr=False)

    def read_bytes(self) -> bytes:
        return self.data


@dataclass(frozen=True)
class Shape:
    """One labelled defect, in the pixels of the upright photo."""

    label: str
    box: Box  # x0, y0, x1, y1: inside the photo, never empty; pixels[y0:y1, x0:x1] is the defect
    outline: Outline | None = None  # the x, y corners of a drawn polygon or circle
    mask: np.ndarray | None = field(default=None, compare=False, repr=False)  # booleans, the size of the box

    @property
    def centre(self) -> tuple[float, float]:
        """A point that turns with the defect. The box around a turned outline is tight, so its middle does not."""
        x0, y0, x1, y1 = self.box
        if self.outline:
            xs, ys = zip(*dict.fromkeys(self.outline), strict=True)
            return sum(xs) / len(xs), sum(ys) / len(ys)
        if self.mask is not None and self.mask.any():
            rows, columns = self.mask.nonzero()
            return x0 + 0.5 + float(columns.mean()), y0 + 0.5 + float(rows.mean())
        return (x0 + x1) / 2, (y0 + y1) / 2

    def lies_within(self, size: tuple[int, int]) -> bool:
        """Clear of the edges of a picture of this size, so that none of it was cut off."""
        x0, y0, x1, y1 = self.box
        return x0 > 0 and y0 > 0 and x1 < size[0] and y1 < size[1]

    @property
    def packed_mask(self) -> bytes:
        import numpy as np

        return b"" if self.mask is None else np.packbits(self.mask).tobytes()

    def __reduce__(self) -> tuple[object, ...]:
        return unpacked_shape, (self.label, self.box, self.outline, self.packed_mask)


def unpacked_shape(label: str, box: Box, outline: Outline | None, packed_mask: bytes) -> Shape:
    if not packed_mask:
        return Shape(label, box, outline)
    import numpy as np

    width, height = box[2] - box[0], box[3] - box[1]
    bits = np.unpackbits(np.frombuffer(packed_mask, np.uint8), count=width * height)
    return Shape(label, box, outline, bits.reshape(height, width).view(bool))


class Annotated(Protocol):
    """A picture's layout, without its pixels."""

    @property
    def size(self) -> tuple[int, int]: ...

    @property
    def shapes(self) -> tuple[Shape, ...]: ...


@dataclass(frozen=True)
class Sample:
    """One annotated picture. With no shapes it is a good board."""

    name: str  # a relative path, unique in its source
    image: ImageFile
    photo: str  # shared by copies and derivatives: the unit of every split
    board: str | None  # the design
    template: ImageFile | None
    split: str | None  # the source's own train, val or test
    shapes: tuple[Shape, ...]
    size: tuple[int, int]  # width and height of the upright picture
    ignored: tuple[Shape, ...] = ()  # areas that are neither a defect nor background: crowds, void pixels

    @property
    def is_crop(self) -> bool:
        """Whether the whole picture is its one defect."""
        return len(self.shapes) == 1 and self.shapes[0].box == (0, 0, *self.size)


@dataclass(frozen=True, order=True)
class LeftOut:
    """A file, or a shape in it, that is not among the samples."""

    name: str
    reason: str  # the same words for every file of its kind, so that a summary can group by it
    detail: str = ""


@dataclass(frozen=True)
class Source:
    name: str  # safe to publish: no local path
    kind: str  # its key in the catalog
    samples: tuple[Sample, ...]  # sorted by name
    classes: tuple[str, ...]  # canonical names, the benchmark's first
    left_out: tuple[LeftOut, ...] = ()
    offsets: bool = False  # whether each defect also gives a moved crop
    notes: tuple[str, ...] = ()  # sentences for the summary: what was mended or assumed
    split_seed: int = 0  # what split seed 0 means here: a built folder keeps the split that it was built with
    # The source's own ids: the canonical name of id 0, 1, ..., with "" for an id that it does not use. May be empty.
    label_order: tuple[str, ...] = ()

    @cached_property
    def fingerprint(self) -> str:
        """Changes with any picture, annotation or option that changes the samples; not with the source's location."""
        whole = xxhash.xxh3_128(
            repr((self.kind, self.classes, self.label_order, self.offsets, self.split_seed)).encode()
        )
        for s in self.samples:
            pictures = s.image.digest(), s.image.bits, s.template and s.template.digest()
            whole.update(repr((s.name, s.photo, s.board, s.split, s.shapes, s.ignored, pictures)).encode())
            whole.update(b"".join(shape.packed_mask for shape in (*s.shapes, *s.ignored)))
        return whole.hexdigest()


@dataclass(frozen=True)
class SourceOptions:
    templates: str | Path | None = None  # a folder or zip of golden templates, each named after its design
    board_pattern: str | None = None  # a regular expression whose first group, found in a file's path, is the design
    photo_pattern: str | None = None  # the same for the photo: files with equal groups stay in one split
    offsets: bool | None = None  # None: moved crops only where the benchmark has them
    skip_bad: bool = False


class SourceArguments(TypedDict, total=False):
    """SourceOptions as the keyword arguments of a function."""

    templates: str | Path | None
    board_pattern: str | None
    photo_pattern: str | None
    offsets: bool | None
    skip_bad: bool


class BadFiles(ValueError):
    """Every file of a source that cannot be used, in one message."""

    def __init__(self, files: list[LeftOut]) -> None:
        super().__init__(files)
        self.files = sorted(files)

    def __str__(self) -> str:
        lines = [f"  {file.name}: {file.reason}" + (f" ({file.detail})" if file.detail else "") for file in self.files]
        count = "1 file" if len(lines) == 1 else f"{len(lines)} files"
        return "\n".join([f"{count} cannot be used; mend them, or go on without them with --skip-bad:", *lines])
