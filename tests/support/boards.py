"""Synthetic boards for the inspection tests."""

from functools import cache

import numpy as np

from pcb_baseline.inspection.inspector import Inspector, Model
from pcb_baseline.inspection.template import Template
from pcb_baseline.runtime.classifying import Classifier
from pcb_boards.images import read_image
from pcb_boards.synthetic import good_photo, synthetic_source
from pcb_precision import CLASSES

# For tests of finding defects, which do not look at classes.
UNDECIDED = Classifier(list(CLASSES), lambda crops: np.zeros((len(crops), len(CLASSES))))


@cache
def small_source():
    return synthetic_source(designs=3, photos_per_class=1)


def sample(label="mouse_bite", design=0):
    return next(s for s in small_source().samples if s.photo == f"syn{design + 1:02}_{label}_01")


@cache
def golden(design=0):
    return read_image(sample(design=design).template)


@cache
def good(design=0, shot=1):
    return read_image(good_photo(design, shot=shot))


@cache
def bad(label="mouse_bite", design=0):
    return read_image(sample(label, design).image)


def inspector_of(pixels, second_look=None):
    return Inspector(Model(UNDECIDED, second_look), Template(pixels, "template"))


@cache
def inspector(design=0):
    return inspector_of(golden(design))


def defects_in(photo, by):
    return by.describe(photo, by.find(photo))


def painted(pixels, box, colour):
    pixels = pixels.copy()
    pixels[box[1] : box[3], box[0] : box[2]] = colour
    return pixels


def levels(values):
    return np.clip(values, 0, 255).astype(np.uint8)
