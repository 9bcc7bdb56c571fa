"""Match the colours of a board's materials between a photo and its template, however little there is of each."""

import cv2
import numpy as np

from pcb_baseline.inspection.geometry import quantile
from pcb_baseline.inspection.template import Template, tiles

_FEWEST_FLAT = 200  # places
_RIDGE = 20  # grey levels squared: a colour that varies less than this on the board is left as it is
_LEAST_CONTRAST = 0.7
_MOST_CURVE = 24  # grey levels
_OTHER_HUE = 0.4  # of a material, as a logarithm, beyond what white balance explains
_DARK = 0.15  # of the mean level: what is darker has no sure hue
_MOST_GAIN = 4
_WELL_FITTED = 0.6  # of the copper's contrast


def from_another_light(photo: np.ndarray, template: Template) -> np.ndarray | None:
    """3 x 4, to the template's colours, if the photo was lit in a way that gives each material a hue of its own."""
    rows, columns = template.flat_places
    if len(rows) < _FEWEST_FLAT:
        return None
    some = rows[:: len(rows) // _FEWEST_FLAT], columns[:: len(rows) // _FEWEST_FLAT]
    ours, theirs = (np.log(each[some] + 1.0 + _DARK * each[some].mean()) for each in (photo, template.pixels))
    hues = np.diff(theirs - ours)  # channel to channel
    if quantile(np.abs(hues - quantile(hues, 0.5)).max(axis=1), 0.8) < _OTHER_HUE:
        return None
    colours, error = _fitted(photo, template.pixels, template)
    is_sound = error < _WELL_FITTED * template.copper.step and np.linalg.norm(colours[:, :3], 2) < _MOST_GAIN
    return colours if is_sound else None


def match_colours(photo: np.ndarray, expected: np.ndarray, template: Template) -> np.ndarray:
    """The template with each material in the colour that it has on this board."""
    if len(template.flat_places[0]) < _FEWEST_FLAT:
        return expected
    colours, _ = _fitted(expected, photo, template)
    light, dark = template.copper.edge_colours()
    if np.linalg.norm(colours[:, :3] @ (light - dark)) < _LEAST_CONTRAST * np.linalg.norm(light - dark):
        return expected  # copper that has faded into the board is no matter of light
    return cv2.transform(expected, colours)


def _fitted(source: np.ndarray, target: np.ndarray, template: Template) -> tuple[np.ndarray, float]:
    """From the colours of one picture to the other's, and the error that it usually leaves."""
    rows, columns = template.flat_places
    given = np.c_[source[rows, columns], np.ones(len(rows))]
    change, weights = target[rows, columns] - given[:, :3], np.ones(len(rows))
    for _ in range(4):
        weighted = given.T * (weights / weights.sum())
        fitted = np.linalg.solve(weighted @ given + np.diag([_RIDGE] * 3 + [0]), weighted @ change)
        errors = np.linalg.norm(given @ fitted - change, axis=1)
        usual = float(np.percentile(errors, 70))
        weights = 1 / (1 + (errors / (2 + 2 * usual)) ** 4)
    return np.eye(3, 4) + fitted.T, usual


def match_tone(photo: np.ndarray, expected: np.ndarray, template: Template) -> np.ndarray:
    """The template with the slight curve that another exposure or gamma puts on each channel."""
    ours, theirs = (
        tiles(pixels, template.busy_places)[::3, ::3].reshape(-1, 3).astype(np.float32) for pixels in (photo, expected)
    )
    levels = np.arange(256)
    curves = []
    for given, change in zip(theirs.T, (ours - theirs).T, strict=True):
        usual = np.abs(change) <= _MOST_CURVE
        terms = np.vander(given[usual] / 255, 3)
        curve = np.linalg.solve(terms.T @ terms + 0.01 * np.eye(3), terms.T @ change[usual])
        curves.append(
            np.polyval(curve, np.clip(levels, given.min(), given.max()) / 255).clip(-_MOST_CURVE, _MOST_CURVE)
        )
    if np.abs(curves).max() < 2:
        return expected
    return cv2.LUT(expected, np.clip(np.dstack(curves) + levels[:, None] + 0.5, 0, 255).astype(np.uint8))
