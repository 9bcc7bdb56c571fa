"""One file for each named dataset, with all that is true of it alone. Other code asks the entries."""

from collections.abc import Sequence

from pcb_boards.catalog import deeppcb, generated, hripcb
from pcb_boards.catalog.entry import Entry

OWN = Entry(
    "own",
    "Annotated boards",
    terms="The pictures and annotations stay under their owner's terms. pcb-defects grants no rights in them.",
    model_limit="It knows the classes, camera and lighting of its training boards only.",
)
ENTRIES = {entry.kind: entry for entry in (hripcb.ENTRY, deeppcb.ENTRY, generated.ENTRY, OWN)}

# Any source that lacks a split is cut in the paper's proportions.
SPLIT_SHARES = {split: size / sum(hripcb.PAPER_SIZES.values()) for split, size in hripcb.PAPER_SIZES.items()}


def known_photo(path: str) -> str | None:
    """A name that tells a named dataset's photo from any other, if the file is that photo or was made from it."""
    return next(filter(None, (entry.photo_in(path) for entry in ENTRIES.values())), None)


def known_design(path: str) -> str | None:
    """The design of the photo that `known_photo` finds."""
    return next((entry.design_of(photo) for entry in ENTRIES.values() if (photo := entry.photo_in(path))), None)


def not_data(paths: Sequence[str]) -> dict[str, str]:
    """The paths that come with a named dataset but are no part of its data, each with the reason."""
    return {path: reason for entry in ENTRIES.values() for path, reason in entry.not_data(paths).items()}
