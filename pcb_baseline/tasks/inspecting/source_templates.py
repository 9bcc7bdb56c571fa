"""The templates of an annotated source, as references."""

from collections.abc import Sequence
from functools import lru_cache
from threading import Lock

from pcb_baseline.inspection.marking import first_reference
from pcb_baseline.inspection.reference import Reference
from pcb_boards.images import read_image
from pcb_boards.paths import stem
from pcb_boards.records import Sample


class SourceTemplates:
    """The last few, each prepared once however many threads ask for it."""

    def __init__(self) -> None:
        self._lock = lru_cache(16)(lambda _: Lock())
        self._prepared = lru_cache(8)(lambda file: first_reference(read_image(file), stem(file.name)))

    def of(self, sample: Sample) -> Reference:
        with self._lock(sample.template):
            return self._prepared(sample.template)

    @staticmethod
    def in_order(samples: Sequence[Sample]) -> list[Sample]:
        """Each template's photos together."""
        return sorted(samples, key=lambda sample: sample.template.name if sample.template else "")
