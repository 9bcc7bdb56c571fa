"""One reader a format. What a file is follows from its suffix and its content, never from a flag."""

from pcb_boards.formats.recognising import PREFERENCE, read_annotations

__all__ = ["PREFERENCE", "read_annotations"]
