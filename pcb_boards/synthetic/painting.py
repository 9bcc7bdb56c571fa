"""From a layout to layers of coverage, and from layers to a photo."""

from dataclasses import dataclass
from functools import lru_cache
from random import Random

import cv2
import numpy as np

from pcb_boards.synthetic.defects import HOLE_RADIUS, Defect
from pcb_boards.synthetic.layout import COLUMNS, HEADINGS, MOUNTING_HOLES, PITCH, ROWS, Layout, Pad, layout_of

WIDTH, HEIGHT = COLUMNS * PITCH, ROWS * PITCH
COPPER, FINISH, HOLES, SILKSCREEN = range(4)
_FINE = 3  # layers are drawn this much finer, then averaged, for smooth edges
_TIN, _GOLD = (186, 190, 188), (205, 176, 104)
_PALETTES = (  # the board, copper under the solder mask, the pads' finish
    ((10, 74, 36), (34, 138, 66), _TIN),
    ((14, 44, 104), (42, 98, 178), _TIN),
    ((22, 86, 28), (84, 150, 48), _GOLD),
    ((104, 18, 22), (178, 52, 44), _GOLD),
    ((8, 62, 50), (28, 122, 98), _TIN),
    ((88, 72, 36), (184, 118, 70), (206, 142, 92)),
)
_HOLE, _INK = (16, 16, 14), (226, 228, 220)
_NOISE_MARGIN = 64


@dataclass(frozen=True)
class Design:
    seed: int
    index: int

    @property
    def name(self) -> str:
        return f"syn{self.index + 1:02}"

    @property
    def layout(self) -> Layout:
        return layout_of(self.seed, self.name)


def photograph(design: Design, defects: tuple[Defect, ...], random: Random) -> np.ndarray:
    """The board with these defects, in this shot's own light and sensor noise."""
    pixels = _clean_board(design).copy()
    for defect in defects:
        x0, y0, x1, y1 = defect.box
        # Shading looks at neighbours, so the patch's rim is left as it was.
        pixels[y0 + 2 : y1 - 2, x0 + 2 : x1 - 2] = _shade(layers_with(design, defect), design)[2:-2, 2:-2]
    gains = np.array([[random.uniform(0.95, 1.05) for _ in range(2)] for _ in range(2)]) * random.uniform(0.95, 1.05)
    light = cv2.resize(np.dstack([gains * 200] * 3).astype(np.uint8), (WIDTH, HEIGHT))
    x, y = random.randrange(_NOISE_MARGIN), random.randrange(_NOISE_MARGIN)
    lit = cv2.multiply(pixels, light, scale=1 / 200)
    return cv2.add(lit, _noise()[y : y + HEIGHT, x : x + WIDTH], dtype=cv2.CV_8U)


def defect_mask(design: Design, defect: Defect) -> np.ndarray:
    """The pixels of the defect's box where metal has come or gone."""
    x0, y0, x1, y1 = defect.box
    return metal(layers_with(design, defect)) != metal(layers_of(design)[:, y0:y1, x0:x1])


def metal(layers: np.ndarray) -> np.ndarray:
    return (layers[COPPER] > 127) & (layers[HOLES] <= 127)


@lru_cache(maxsize=16)
def layers_of(design: Design) -> np.ndarray:
    """4 x H x W: how much of each pixel is copper, pad finish, hole and silkscreen, from 0 to 255."""
    layout, unit = design.layout, PITCH * _FINE
    fine = np.zeros((4, HEIGHT * _FINE, WIDTH * _FINE), np.uint8)
    tracks = [np.array(track, np.int32) * unit + _FINE // 2 for track in layout.tracks]
    cv2.polylines(fine[COPPER], tracks, False, 255, layout.track_width * _FINE)
    for pad in layout.pads.values():
        _draw_pad(fine, pad)
    for column, row in MOUNTING_HOLES:
        for layer, radius in ((COPPER, 22), (FINISH, 22), (HOLES, 13)):
            cv2.circle(fine[layer], (column * unit, row * unit), radius * _FINE, 255, cv2.FILLED)
    for part in layout.parts:
        first, last = np.array(part.first) * unit - 6 * _FINE, np.array(part.last) * unit + 6 * _FINE
        cv2.rectangle(fine[SILKSCREEN], first.tolist(), last.tolist(), 255, 4)
        (width, height), _ = cv2.getTextSize(part.name, cv2.FONT_HERSHEY_SIMPLEX, 1.2, 4)
        if (last - first > (width + 6 * _FINE, height + 6 * _FINE)).all():
            corner = (first + last + (-width, height)) // 2
            cv2.putText(fine[SILKSCREEN], part.name, corner.tolist(), cv2.FONT_HERSHEY_SIMPLEX, 1.2, 255, 4)
    cv2.rectangle(
        fine[SILKSCREEN], (unit // 2, unit // 2), (COLUMNS * unit - unit // 2, ROWS * unit - unit // 2), 255, 4
    )
    return np.stack([cv2.resize(layer, (WIDTH, HEIGHT), interpolation=cv2.INTER_AREA) for layer in fine])


def layers_with(design: Design, defect: Defect) -> np.ndarray:
    """The layers inside the defect's box, with the defect made."""
    x0, y0, x1, y1 = defect.box
    fine = np.zeros(((y1 - y0) * _FINE, (x1 - x0) * _FINE), np.uint8)
    cv2.fillPoly(fine, [np.rint((np.array(defect.outline) - (x0, y0)) * _FINE + _FINE // 2).astype(np.int32)], 255)
    cover = cv2.resize(fine, (x1 - x0, y1 - y0), interpolation=cv2.INTER_AREA)
    layers = layers_of(design)[:, y0:y1, x0:x1].copy()
    if defect.label in ("short", "spur", "spurious_copper"):
        layers[COPPER] = np.maximum(layers[COPPER], cover)
    else:
        layer = HOLES if defect.label == "missing_hole" else COPPER
        layers[layer] = np.minimum(layers[layer], 255 - cover)
    return layers


def _draw_pad(fine: np.ndarray, pad: Pad) -> None:
    centre = np.array(pad.cell) * PITCH * _FINE + _FINE // 2
    # Vias stay under the solder mask.
    for layer in fine[: (COPPER if pad.kind == "via" else FINISH) + 1]:
        if pad.kind in ("round", "via"):
            cv2.circle(layer, centre.tolist(), (11 if pad.kind == "via" else 13) * _FINE, 255, cv2.FILLED)
        else:
            along = np.abs(HEADINGS[pad.heading])
            half = (np.full(2, 11) if pad.kind == "square" else 6 + 7 * along) * _FINE
            cv2.rectangle(layer, (centre - half).tolist(), (centre + half).tolist(), 255, cv2.FILLED)
    if pad.kind != "surface":
        cv2.circle(fine[HOLES], centre.tolist(), HOLE_RADIUS * _FINE, 255, cv2.FILLED)


@lru_cache(maxsize=16)
def _clean_board(design: Design) -> np.ndarray:
    return _shade(layers_of(design), design)


def _shade(layers: np.ndarray, design: Design) -> np.ndarray:
    board, *colours = _PALETTES[design.index % len(_PALETTES)]
    cover = layers.astype(np.float32) / 255
    channels = []
    # Copper stands proud of the board: its edges catch light from the upper left.
    relief = 1 + 0.05 * cv2.Sobel(cover[COPPER], -1, 1, 0) + 0.05 * cv2.Sobel(cover[COPPER], -1, 0, 1)
    for under, *overs in zip(board, *colours, _HOLE, _INK, strict=True):
        channel = np.full_like(relief, under)
        for share, over in zip(cover, overs, strict=True):
            channel += share * (over - channel)
        channels.append(channel * relief)
    return cv2.GaussianBlur(cv2.convertScaleAbs(cv2.merge(channels)), (3, 3), 0.6)


@lru_cache(maxsize=1)
def _noise() -> np.ndarray:
    """One sheet of sensor noise, of which each photo takes another part."""
    shape = (HEIGHT + _NOISE_MARGIN, WIDTH + _NOISE_MARGIN, 3)
    uniform = np.frombuffer(Random(0).randbytes(int(np.prod(shape))), np.uint8).reshape(shape)
    return (uniform % 9).astype(np.int8) - 4
