"""The templates of an annotated source, as references."""

from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property, lru_cache
from threading import Lock

from pcb_baseline.inspection.marking import first_reference
from pcb_baseline.inspection.reference import Reference
from pcb_baseline.inspection.verdict import NotInspected
from pcb_boards.images import BadImage, read_image
from pcb_boards.paths import stem
from pcb_boards.records import ImageFile, Sample

_POLLED = 24


class SourceTemplates:
    """The last few, each prepared once however many threads ask for it."""

    def __init__(self, samples: Sequence[Sample]) -> None:
        self._files = list(dict.fromkeys(sample.template for sample in samples if sample.template))
        self._lock = lru_cache(16)(lambda _: Lock())
        self._prepared = lru_cache(8)(self._prepare)
        self._polling = Lock()

    def of(self, sample: Sample) -> Reference:
        with self._lock(sample.template):
            return self._prepared(sample.template)

    def _prepare(self, file: ImageFile) -> Reference:
        reference = first_reference(read_image(file), stem(file.name))
        if reference.template.copper.is_assumed:
            with self._polling:
                reference.template.copper.told_light = self._scans_have_light_copper
        return reference

    @cached_property
    def _scans_have_light_copper(self) -> bool | None:
        """A tile with nothing but lines has the tone of copper that the source's other tiles show."""
        tones = []
        for file in self._files[:: -(-len(self._files) // _POLLED)]:
            with suppress(BadImage, NotInspected):  # its own photos report that
                template = first_reference(read_image(file), "").template
                tones += [template.copper.is_shaped_light] if template.is_scan else []
        light, dark = tones.count(True), tones.count(False)
        return None if light == dark else light > dark

    @staticmethod
    def in_order(samples: Sequence[Sample]) -> list[Sample]:
        """Each template's photos together."""
        return sorted(samples, key=lambda sample: sample.template.name if sample.template else "")
