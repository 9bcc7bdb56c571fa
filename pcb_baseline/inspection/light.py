"""Bring a photo to its template's light, with corrections too smooth and too slight to hide a defect."""

from dataclasses import dataclass

import cv2
import numpy as np

from pcb_baseline.inspection.geometry import blur, size_of
from pcb_baseline.inspection.template import Template, light_map
from pcb_baseline.inspection.verdict import NotInspected

_SMOOTHNESS = 1 / 20  # of the board's size: the least distance over which light may change
_MOST_LOCAL = 1.12  # by which light may differ from that of a lamp and a lens; a scorch or a stain differs more
_MOST_UNEVEN = 1.75  # between the brightest and the darkest place
_LEAST_HAZE, _MOST_HAZE = 3, 20  # grey levels
_MOST_GAIN = 4.0
_RIDGE = 6.0  # grey levels squared: a colour that varies less than this on the board is left as it is
_MOST_BURNT_OUT = 0.02  # of the board's area
_MID_TONE = 160  # pads may clip, but nothing darker than this


@dataclass(frozen=True)
class Light:
    colours: np.ndarray  # 3 x 4: from the photo's colours to the template's
    lamp: np.ndarray  # what is left to multiply by, as a small map
    haze: np.ndarray  # and then to add, as where glare lifts the black level

    def correct(self, photo: np.ndarray) -> np.ndarray:
        # Whole-number fields keep the passes over the photo in OpenCV's fast 8-bit code.
        least, step = float(self.lamp.min()), float(self.lamp.max()) / 255
        field = cv2.resize(np.rint(self.lamp / step).astype(np.uint8), size_of(photo))
        lit = cv2.multiply(cv2.transform(photo, self.colours * least), cv2.merge([field] * 3), scale=step / least)
        if not self.haze.any():
            return lit
        haze = cv2.resize(np.rint(self.haze + 128).astype(np.uint8), size_of(photo))
        return cv2.addWeighted(lit, 1, cv2.merge([haze] * 3), 1, -128)

    def clip(self, template: np.ndarray) -> np.ndarray:
        """The template with its highlights clipped where the photo's were."""
        white = self.lamp[..., None] * (self.colours @ (255, 255, 255, 1))
        if white.min() >= 255:
            return template
        return cv2.min(template, cv2.resize(white.clip(0, 255).astype(np.uint8), size_of(template)))


def measure_light(photo: np.ndarray, template: Template, inspected: np.ndarray) -> Light | None:
    """None if the aligned photo is in the template's light already."""
    measured, board = light_map(photo), light_map(inspected) > 254
    if not board.any() or np.percentile(np.abs(measured - template.light)[board], 98) < 2:
        return None
    burnt_out = (photo[::8, ::8] >= 250) & (template.pixels[::8, ::8] < _MID_TONE)
    if burnt_out[inspected[::8, ::8] > 0].any(axis=1).mean() > _MOST_BURNT_OUT:
        raise NotInspected("the photo is overexposed, so that copper and bare board may look alike")
    if np.median(template.light[board].sum(axis=1)) > _MOST_GAIN * np.median(measured[board].sum(axis=1)):
        raise NotInspected("the photo is too dark beside the template")
    return _fit(measured, template.light, board)


def _fit(photo: np.ndarray, template: np.ndarray, board: np.ndarray) -> Light:
    """Colours and lamp in turn, each by least squares, leaving out the places that still disagree."""
    given, wanted = photo[board], template[board]
    y, x = (axis / side * 2 - 1 for axis, side in zip(np.indices(board.shape), board.shape, strict=True))
    terms = np.dstack([np.ones_like(x), x, y, x * x, x * y, y * y])
    ratios = np.log((wanted + 8) / (given + 8))
    gains = np.median(ratios, axis=0)
    weights = _weights(np.abs(ratios - gains).sum(axis=1), 0.1)
    prior = np.diag(np.exp(gains))
    colours, lamp, haze = np.c_[prior, np.zeros(3)], np.ones(board.shape), np.zeros(board.shape)
    for turn in range(5):
        mapped = given @ colours[:, :3].T + colours[:, 3]
        if turn == 2:
            haze = _haze(mapped.mean(axis=1), wanted.mean(axis=1), weights, terms, board)
            wanted = (wanted - haze[board][:, None]).clip(0)
        shade = np.log((wanted.sum(axis=1) + 24) / (mapped.sum(axis=1).clip(0) + 24))
        sure = weights * (wanted.sum(axis=1) + 24) ** 2
        lamp = _lamp(shade, sure, terms, board, with_local=turn > 1)
        lit = np.c_[given, np.ones(len(given))] * lamp[board][:, None]
        weighted, ridge = lit.T * (weights / weights.sum()), np.diag([_RIDGE] * 3 + [0.0])
        colours = np.linalg.solve(weighted @ lit + ridge, weighted @ wanted + ridge[:, :3] @ prior).T
        weights = _weights(np.abs(lit @ colours.T - wanted).sum(axis=1), 4)
    darkest, brightest = np.percentile(lamp[board], (1, 99))
    if brightest > _MOST_UNEVEN * darkest:
        raise NotInspected(
            "one part of the board is much darker than another: it is unevenly lit, partly hidden, or scorched"
        )
    return Light(colours, lamp.clip(darkest / _MOST_LOCAL, brightest * _MOST_LOCAL), haze)


def _haze(
    given: np.ndarray, wanted: np.ndarray, weights: np.ndarray, terms: np.ndarray, board: np.ndarray
) -> np.ndarray:
    """What a lamp cannot explain: a black level that changes across the board. 0 where that is negligible."""
    both = np.c_[terms[board], terms[board] * given[:, None] / 128]
    weighted = both.T * (weights / weights.sum())
    haze = (
        terms[..., 1:]
        @ np.linalg.solve(weighted @ both + 1e-5 * np.eye(both.shape[1]), weighted @ (wanted - given))[1:6]
    )
    haze -= np.median(haze[board])
    return haze.clip(-_MOST_HAZE, _MOST_HAZE) * (np.percentile(np.abs(haze[board]), 95) > _LEAST_HAZE)


def _weights(errors: np.ndarray, least: float) -> np.ndarray:
    return (1 - (errors / (least + 5 * np.median(errors))).clip(max=1) ** 2) ** 2


def _lamp(shade: np.ndarray, weights: np.ndarray, terms: np.ndarray, board: np.ndarray, with_local: bool) -> np.ndarray:
    """A quadratic, as of a lamp and a lens, and a little of what is left."""
    weighted = terms[board].T * (weights / weights.sum())
    lamp = terms @ np.linalg.solve(weighted @ terms[board] + 1e-5 * np.eye(terms.shape[2]), weighted @ shade)
    if with_local:
        sums = np.zeros((*board.shape, 2), np.float32)
        sums[board] = np.c_[shade - lamp[board], np.ones(len(shade))] * (weights / weights.mean())[:, None]
        sums = blur(sums, _SMOOTHNESS * np.sqrt(board.size))
        lamp += (sums[..., 0] / (sums[..., 1] + 0.02)).clip(-np.log(_MOST_LOCAL), np.log(_MOST_LOCAL))
    return np.exp(lamp - np.median(lamp[board]))
