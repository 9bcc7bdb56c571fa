"""One file for each named dataset, with all that is true of it alone. Other code asks a source's entry."""

from pcb_boards.catalog import deeppcb, generated, hripcb
from pcb_boards.catalog.entry import Entry

OWN = Entry(
    "own",
    "Annotated boards",
    terms="The pictures and annotations stay under their owner's terms. pcb-defects grants no rights in them.",
    model_limit="It knows the classes, camera and lighting of its training boards only.",
)
ENTRIES = {entry.kind: entry for entry in (hripcb.ENTRY, deeppcb.ENTRY, generated.ENTRY, OWN)}


def known_photo(path: str) -> str | None:
    """A name that tells a named dataset's photo from any other, if the file is that photo or was made from it."""
    return hripcb.photo_in(path)
