"""What `count` returns."""

from pcb_precision.result_types import CountResult


class FolderCounts(CountResult):
    format_version: int
    resized: int  # score maps that were resized to their labels
    notes: list[str]
