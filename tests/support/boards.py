"""Synthetic boards for the inspection tests."""

from dataclasses import asdict, replace
from functools import cache

import numpy as np

from pcb_baseline import Inspector
from pcb_baseline.inspection.gathering import GoodPhoto
from pcb_baseline.tasks.inspector import learned_inspector
from pcb_boards.images import read_image
from pcb_boards.synthetic import good_photo, synthetic_source


@cache
def small_source():
    return synthetic_source(designs=3, photos_per_class=1)


@cache
def _six_designs():
    return synthetic_source(photos_per_class=1)


def sample(label="mouse_bite", design=0):
    samples = small_source().samples if design < 3 else _six_designs().samples
    return next(s for s in samples if s.photo == f"syn{design + 1:02}_{label}_01")


@cache
def golden(design=0):
    return read_image(sample(design=design).template)


@cache
def good(design=0, shot=1):
    return read_image(good_photo(design, shot=shot))


@cache
def bad(label="mouse_bite", design=0):
    return read_image(sample(label, design).image)


def inspector_of(*photos, **options):
    """Without the self-test, which most tests have no use for."""
    named = [GoodPhoto(f"good-{number}", lambda photo=photo: photo) for number, photo in enumerate(photos)]
    return learned_inspector(named, None, "board", self_test=False, **options)


@cache
def inspector(design=0):
    return inspector_of(golden(design))


def reference_of(by):
    return by.designs[0].reference


def with_model(by, model):
    return Inspector([by.designs[0]._replace(reference=replace(reference_of(by), model=model))])


def defects_in(photo, by):
    verdict = by(photo)
    assert verdict.reason is None
    return [asdict(defect) for defect in verdict.defects]


def painted(pixels, box, colour):
    pixels = pixels.copy()
    pixels[box[1] : box[3], box[0] : box[2]] = colour
    return pixels


def levels(values):
    return np.clip(values, 0, 255).astype(np.uint8)
