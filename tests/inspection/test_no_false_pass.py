"""A photo that cannot show every defect is an error with its cause, and a gross defect is never taken for light."""

import cv2
import numpy as np
import pytest
from support.boards import defects_in, golden, good, inspector, inspector_of, levels, painted

from benchmarks._captures import Capture
from pcb_baseline.inspection.alignment import NotInspected
from pcb_baseline.inspection.geometry import blur, touch

# What is done to a photo of a good board, and a word of the reason.
UNUSABLE = {
    "another design": (lambda photo: good(1), "wrong template"),
    "static": (lambda photo: np.random.default_rng(0).integers(0, 256, photo.shape, np.uint8), "alignment failed"),
    "mirrored": (lambda photo: cv2.flip(photo, 1), "mirror"),
    "mirrored and turned": (lambda photo: Capture(angle=20).take(cv2.flip(photo, 0))[0], "mirror"),
    "the top half": (lambda photo: photo[:352], r"part of the board \((49|50)%"),
    "all but a strip": (lambda photo: photo[:, :940], "part of the board"),
    "shifted out of the frame": (lambda photo: np.roll(photo, 40, axis=1), "part of the board"),
    "turned, with its corners cut off": (lambda photo: Capture(angle=10).take(photo)[0][60:-60, 60:-60], "part of"),
    "half covered": (lambda photo: painted(photo, (0, 0, 484, 704), 128), "hidden"),
    "blank": (lambda photo: np.full_like(photo, 90), "blank"),
    "one pixel": (lambda photo: photo[:1, :1], "blank"),
    "a thumbnail": (lambda photo: cv2.resize(photo, (96, 70)), "too few pixels"),
    "out of focus": (lambda photo: blur(photo, 4), "blurred"),
    "noisy": (lambda photo: Capture(noise=25).take(photo)[0], "noisy"),
    "dark": (lambda photo: levels(photo * 0.12), "dark"),
    "overexposed": (lambda photo: levels(photo * 2.6), "overexposed"),
}


@pytest.mark.parametrize("case", UNUSABLE)
def test_an_unusable_photo_is_not_inspected(case):
    spoil, reason = UNUSABLE[case]
    with pytest.raises(NotInspected, match=reason):
        inspector().find(np.ascontiguousarray(spoil(good())))


def test_a_blurred_template_does_not_blur_defects_away():
    with pytest.raises(NotInspected, match="template is too blurred"):
        inspector_of(blur(golden(), 3)).find(good())


AREA = 380, 280, 580, 420
GROSS = {
    "wiped bare": lambda photo, part: np.median(photo, axis=(0, 1)),
    "burnt": lambda photo, part: 15,
    "stained": lambda photo, part: levels(part * 0.75),
    "discoloured": lambda photo, part: part[..., ::-1],
    "smeared": lambda photo, part: blur(part, 6),
}


@pytest.mark.parametrize("case", GROSS)
def test_a_gross_defect_fails(case):
    photo = painted(good(), AREA, GROSS[case](good(), good()[AREA[1] : AREA[3], AREA[0] : AREA[2]]))
    assert any(touch(defect["box"], AREA) for defect in defects_in(photo, inspector()))


@pytest.mark.parametrize(
    ("pixels", "reason"), [(np.full((300, 300, 3), 90, np.uint8), "blank"), (golden()[:40], "too small")]
)
def test_a_useless_template_is_refused(pixels, reason):
    with pytest.raises(ValueError, match=reason):
        inspector_of(pixels)
