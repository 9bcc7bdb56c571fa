"""Photos with what the inspection made of them drawn in."""

import cv2
import numpy as np

from pcb_baseline.inspection.geometry import above, halve, size_of, window
from pcb_baseline.inspection.reference import Reference
from pcb_baseline.inspection.verdict import Verdict

_COLOURS = {"pass": (0, 140, 60), "fail": (225, 30, 30), "error": (200, 120, 0)}
_MARK = (255, 40, 220)  # a colour that boards do not have
_VARIES = (255, 220, 0)
_LONGEST_SIDE = 16_000  # JPEG stops at 65,500


def as_jpeg(pixels: np.ndarray, quality: int = 92) -> bytes:
    return cv2.imencode(".jpg", pixels[..., ::-1], (cv2.IMWRITE_JPEG_QUALITY, quality))[1].tobytes()


def board_picture(photo: np.ndarray, reference: Reference) -> bytes:
    """What is inspected is outlined and the rest dimmed. Places where good boards vary are outlined in yellow."""
    template, (left, top) = reference.template, reference.origin
    picture = halve(photo, template.halvings) // 3
    part = window((left, top, left + template.size[0], top + template.size[1]), picture)
    part[template.inspected > 0] = template.pixels[template.inspected > 0]
    outlined = {_MARK: template.inspected}
    if reference.allowance is not None:
        outlined[_VARIES] = cv2.resize(above(reference.allowance, 1), template.size)
    for colour, mask in outlined.items():
        outlines = cv2.findContours(mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]
        cv2.drawContours(picture, outlines, -1, colour, 2, offset=(left, top))
    return as_jpeg(_within_jpeg(picture))


def marked_photo(pixels: np.ndarray, verdict: Verdict) -> np.ndarray:
    picture = _within_jpeg(pixels)
    scale, unit = picture.shape[1] / pixels.shape[1], max(1.0, np.sqrt(picture.size / 3) / 850)
    for defect in verdict.defects:
        x0, y0, x1, y1 = (round(edge * scale) for edge in defect.box)
        cv2.rectangle(picture, (x0, y0), (x1, y1), _MARK, round(1.5 * unit))
        _caption(picture, f"{defect.label} {defect.confidence:.0%}", x0, y0 - round(unit), _MARK, 0.45 * unit)
    title = "NOT INSPECTED" if verdict.status == "error" else verdict.status.upper()
    _caption(picture, title, 0, 0, _COLOURS[verdict.status], 0.7 * unit)
    return picture


def _within_jpeg(pixels: np.ndarray) -> np.ndarray:
    """A copy."""
    scale = min(1.0, _LONGEST_SIDE / max(size_of(pixels)))
    return cv2.resize(pixels, [max(1, round(side * scale)) for side in size_of(pixels)], interpolation=cv2.INTER_AREA)


def _caption(picture: np.ndarray, text: str, x: int, bottom: int, colour: tuple[int, ...], scale: float) -> None:
    """White text on a coloured tag, kept inside the picture."""
    font, thickness = cv2.FONT_HERSHEY_SIMPLEX, max(1, round(2 * scale))
    (width, height), descent = cv2.getTextSize(text, font, scale, thickness)
    x, bottom = max(0, min(x, picture.shape[1] - width - 4)), max(bottom, height + descent + 2)
    cv2.rectangle(picture, (x, bottom - height - descent - 2), (x + width + 4, bottom), colour, cv2.FILLED)
    cv2.putText(picture, text, (x + 2, bottom - descent), font, scale, (255, 255, 255), thickness, cv2.LINE_AA)
