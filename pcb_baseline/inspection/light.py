"""Bring a photo to its template's light, with corrections too smooth and too slight to hide a defect."""

from dataclasses import dataclass

import cv2
import numpy as np

from pcb_baseline.inspection.geometry import blur, quantile, size_of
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
        lit = cv2.transform(photo, self.colours * least)
        cv2.multiply(lit, cv2.merge([field] * 3), dst=lit, scale=step / least)
        if not self.haze.any():
            return lit
        haze = cv2.resize(np.rint(self.haze + 128).astype(np.uint8), size_of(photo))
        return cv2.addWeighted(lit, 1, cv2.merge([haze] * 3), 1, -128, dst=lit)

    def clip(self, template: np.ndarray) -> np.ndarray:
        """The template with its highlights clipped where the photo's were."""
        white = self.lamp[..., None] * (self.colours @ (255, 255, 255, 1))
        if white.min() >= 255:
            return template
        clipped = cv2.resize(white.clip(0, 255).astype(np.uint8), size_of(template))
        return cv2.min(template, clipped, dst=clipped)


def measure_light(photo: np.ndarray, template: Template, inspected: np.ndarray) -> Light | None:
    """None if the aligned photo is in the template's light already."""
    measured, board = light_map(photo), light_map(inspected) > 254
    if not board.any() or quantile(np.abs(measured - template.light)[board].ravel(), 0.98) < 2:
        return None
    check_exposure(photo, template, inspected)
    if np.median(template.light[board].sum(axis=1)) > _MOST_GAIN * np.median(measured[board].sum(axis=1)):
        raise NotInspected("the photo is too dark beside the template")
    return _fit(measured, template.light, board)


def check_exposure(photo: np.ndarray, template: Template, inspected: np.ndarray) -> None:
    red, green, blue = ((photo[::8, ::8] >= 250) & (template.pixels[::8, ::8] < _MID_TONE)).transpose(2, 0, 1)
    if (red | green | blue)[inspected[::8, ::8] > 0].mean() > _MOST_BURNT_OUT:
        raise NotInspected("the photo is overexposed, so that copper and bare board may look alike")


def _fit(photo: np.ndarray, template: np.ndarray, board: np.ndarray) -> Light:
    """Colours and lamp in turn, each by least squares, leaving out the places that still disagree.

    Arrays have a column for each place on the board: in that order numpy sums over channels far faster.
    """
    given, wanted = (np.array(each[board].T, np.float64, order="C") for each in (photo, template))
    y, x = (axis / side * 2 - 1 for axis, side in zip(np.indices(board.shape), board.shape, strict=True))
    surface = _Surface(board, np.dstack([np.ones_like(x), x, y, x * x, x * y, y * y]))
    ratios = np.log((wanted + 8) / (given + 8))
    gains = quantile(ratios.T, 0.5)
    weights = _weights(np.abs(ratios - gains[:, None]).sum(axis=0), 0.1)
    prior, ridge = np.diag(np.exp(gains)), np.diag([_RIDGE] * 3 + [0.0])
    colours, lamp, haze = np.c_[prior, np.zeros(3)], np.ones(board.shape), np.zeros(board.shape)
    given = np.vstack([given, np.ones(given.shape[1])])
    for turn in range(5):
        mapped = colours.sum(axis=0) @ given
        if turn == 2:
            haze = _haze(mapped / 3, wanted.mean(axis=0), weights, surface)
            wanted = (wanted - haze[board]).clip(0)
        brightness = wanted.sum(axis=0) + 24
        lamp = _lamp(np.log(brightness / (mapped.clip(0) + 24)), weights * brightness**2, surface, with_local=turn > 1)
        lit = given * lamp[board]
        weighted = lit * (weights / weights.sum())
        colours = np.linalg.solve(weighted @ lit.T + ridge, weighted @ wanted.T + ridge[:, :3] @ prior).T
        weights = _weights(np.abs(colours @ lit - wanted).sum(axis=0), 4)
    darkest, brightest = (quantile(lamp[board], share) for share in (0.01, 0.99))
    if brightest > _MOST_UNEVEN * darkest:
        raise NotInspected(
            "one part of the board is much darker than another: it is unevenly lit, partly hidden, or scorched"
        )
    return Light(colours, lamp.clip(darkest / _MOST_LOCAL, brightest * _MOST_LOCAL), haze)


class _Surface:
    """The terms of a quadratic: over the whole map, and at the places on the board."""

    def __init__(self, board: np.ndarray, terms: np.ndarray) -> None:
        self.board, self.terms, self.on_board = board, terms, terms[board].T.copy()


def _least_squares(terms: np.ndarray, wanted: np.ndarray, weights: np.ndarray) -> np.ndarray:
    weighted = terms * (weights / weights.sum())
    return np.linalg.solve(weighted @ terms.T + 1e-5 * np.eye(len(terms)), weighted @ wanted)


def _haze(given: np.ndarray, wanted: np.ndarray, weights: np.ndarray, surface: _Surface) -> np.ndarray:
    """What a lamp cannot explain: a black level that changes across the board. 0 where that is negligible."""
    both = np.vstack([surface.on_board, surface.on_board * given / 128])
    haze = surface.terms[..., 1:] @ _least_squares(both, wanted - given, weights)[1:6]
    haze -= quantile(haze[surface.board], 0.5)
    return haze.clip(-_MOST_HAZE, _MOST_HAZE) * (quantile(np.abs(haze[surface.board]), 0.95) > _LEAST_HAZE)


def _weights(errors: np.ndarray, least: float) -> np.ndarray:
    return (1 - (errors / (least + 5 * quantile(errors, 0.5))).clip(max=1) ** 2) ** 2


def _lamp(shade: np.ndarray, weights: np.ndarray, surface: _Surface, with_local: bool) -> np.ndarray:
    """A quadratic, as of a lamp and a lens, and a little of what is left."""
    board, lamp = surface.board, surface.terms @ _least_squares(surface.on_board, shade, weights)
    if with_local:
        left, counted = np.zeros((2, *board.shape), np.float32)
        counted[board] = weights / weights.mean()
        left[board] = shade - lamp[board]
        left, counted = (blur(each, _SMOOTHNESS * np.sqrt(board.size)) for each in (left * counted, counted))
        lamp += (left / (counted + 0.02)).clip(-np.log(_MOST_LOCAL), np.log(_MOST_LOCAL))
    return np.exp(lamp - quantile(lamp[board], 0.5))
