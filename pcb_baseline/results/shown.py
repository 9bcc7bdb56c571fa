"""What an inspection's report needs of a photo beyond its result: pictures, and how to know it again."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple, TypedDict

Jpeg = Callable[[], bytes]  # read only if the page has room for it


class CloseUp(NamedTuple):
    window: Sequence[int]  # the box of the photo that both pictures show
    photo: Jpeg
    reference: Jpeg


class Placement(TypedDict):
    """A board in a photo."""

    design: str
    middle: list[float]
    matrix: list[list[float]]  # from the photo's pixels to those of the design's first good photo
    side: int  # the board's longer one, there


class ShownPhoto(NamedTuple):
    """One page of a photo's file."""

    digest: str
    file_size: int
    page: int
    size: tuple[int, int]
    paths: list[str]  # of its file, from the report's folder
    marked: str | None  # the same of its marked-up picture
    placements: list[Placement]
    overview: Jpeg
    close_ups: Mapping[tuple[float, ...], CloseUp]  # by box
