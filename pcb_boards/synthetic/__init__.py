"""Seeded, generated boards with all six defects: for tests, notebooks and trying things out without a download."""

from dataclasses import dataclass
from pathlib import Path
from random import Random

import cv2

from pcb_boards.formats.voc import write_voc
from pcb_boards.records import ImageFile, Sample, Shape, Source, digest_of
from pcb_boards.synthetic import painting
from pcb_boards.synthetic.defects import Defect, draw_defects
from pcb_boards.synthetic.painting import HEIGHT, WIDTH, Design, defect_mask, photograph
from pcb_precision.names import CLASSES

__all__ = ["good_photo", "synthetic_source", "write_voc"]

_PAINTER = digest_of(Path(painting.__file__).read_bytes())  # with its recipe, this decides a picture


@dataclass(frozen=True)
class GeneratedFile(ImageFile):
    """A JPEG that is painted when it is read. Its name seeds the light and the noise."""

    design: Design
    defects: tuple[Defect, ...] = ()

    def read_bytes(self) -> bytes:
        pixels = photograph(self.design, self.defects, Random(f"{self.design.seed}/{self.name}"))
        return cv2.imencode(".jpg", cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR), [cv2.IMWRITE_JPEG_QUALITY, 92])[
            1
        ].tobytes()

    def digest(self) -> str:
        return digest_of(f"{_PAINTER} {self!r}".encode())


def synthetic_source(seed: int = 0, designs: int = 6, photos_per_class: int = 6, good_photos: int = 0) -> Source:
    """Each design has a template, `photos_per_class` photos with 4 to 6 defects of each class, and `good_photos`."""
    samples = []
    for design in (Design(seed, index) for index in range(designs)):
        for label, photos in {**dict.fromkeys(CLASSES, photos_per_class), "good": good_photos}.items():
            samples += [_sample(design, label, number + 1) for number in range(photos)]
    samples.sort(key=lambda sample: sample.name)
    return Source("synthetic", "synthetic", tuple(samples), tuple(CLASSES), offsets=True)


def good_photo(design: int = 0, *, seed: int = 0, shot: int = 1) -> ImageFile:
    """A board with no defect; designs count from 0. Each `shot` has other light and noise."""
    return _sample(Design(seed, design), "good", shot).image


def _sample(design: Design, label: str, number: int) -> Sample:
    photo = f"{design.name}_{label}_{number:02}"
    random = Random(f"{design.seed}/{photo}/defects")
    defects = () if label == "good" else draw_defects(design.layout, label, random.randint(4, 6), random)
    return Sample(
        name=f"{photo}.jpg",
        image=GeneratedFile(f"{photo}.jpg", design, defects),
        photo=photo,
        board=design.name,
        template=GeneratedFile(f"{design.name}.jpg", design),
        split=None,
        shapes=tuple(Shape(label, defect.box, mask=defect_mask(design, defect)) for defect in defects),
        size=(WIDTH, HEIGHT),
    )
