"""Where each defect can physically occur on a layout, and its outline there."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from random import Random

from pcb_boards.records import Box
from pcb_boards.synthetic.layout import HEADINGS, PITCH, Cell, Layout, around, step

Points = list[tuple[float, float]]
Site = tuple[Cell, int]  # a cell, and the heading in which the defect points

HOLE_RADIUS = 5
_BOX_SIDES = (38, 60)  # drawn apart from the class, so that a box's size tells nothing
_CELLS_APART = 4


@dataclass(frozen=True)
class Defect:
    label: str
    outline: tuple[tuple[float, float], ...]  # what is added to the copper, etched from it, or left undrilled
    box: Box


def draw_defects(layout: Layout, label: str, count: int, random: Random) -> tuple[Defect, ...]:
    """Up to `count` defects of one class, far enough apart that a box holds only one."""
    sites = _sites(layout)[label]
    chosen: list[Site] = []
    for (x, y), heading in random.sample(sites, min(len(sites), 10 * count)):
        if len(chosen) < count and all(max(abs(x - u), abs(y - v)) >= _CELLS_APART for (u, v), _ in chosen):
            chosen.append(((x, y), heading))
    return tuple(_defect(label, site, layout.track_width / 2, random) for site in chosen)


@lru_cache(maxsize=32)
def _sites(layout: Layout) -> dict[str, list[Site]]:
    flanks = list(_flanks(layout))
    straight = {cell for cell, _ in flanks}
    bare = layout.free - layout.grazed
    return {
        "missing_hole": [(cell, 0) for cell, pad in layout.pads.items() if pad.kind != "surface"],
        "mouse_bite": flanks,
        "open_circuit": flanks,
        "short": [
            (cell, heading)
            for cell, heading in flanks
            for other in [step(cell, heading)]
            if heading % 2 == 0 and other in straight and layout.track_at[other] != layout.track_at[cell]
        ],
        "spur": [(cell, heading) for cell, heading in flanks if _is_open_beside(layout, cell, heading)],
        "spurious_copper": [
            (cell, 0)
            for cell in sorted(bare)
            if any(near in layout.track_at for near in around(cell))
            and not any(near in layout.pads for near in around(cell)[::2])
        ],
    }


def _flanks(layout: Layout) -> Iterator[Site]:
    """Both sides of each cell where a track runs straight, clear of its pads."""
    for track in layout.tracks:
        headings = [HEADINGS.index((b[0] - a[0], b[1] - a[1])) for a, b in pairwise(track)]
        for index in range(2, len(track) - 2):
            if headings[index - 1] == headings[index]:
                yield from ((track[index], (headings[index] + turn) % 8) for turn in (2, -2))


def _is_open_beside(layout: Layout, cell: Cell, heading: int) -> bool:
    ahead = [step(cell, heading + turn) for turn in ((-1, 0, 1) if heading % 2 else (0,))]
    return layout.free.issuperset(ahead) and (heading % 2 == 1 or ahead[0] not in layout.grazed)


def _defect(label: str, site: Site, half_width: float, random: Random) -> Defect:
    (column, row), heading = site
    points, reach = _outline(label, half_width, random)
    dx, dy = HEADINGS[heading]
    cos, sin = dx / math.hypot(dx, dy), dy / math.hypot(dx, dy)
    x, y = column * PITCH, row * PITCH
    outline = tuple((round(x + u * cos - v * sin, 2), round(y + u * sin + v * cos, 2)) for u, v in points)
    width, height = random.randint(*_BOX_SIDES), random.randint(*_BOX_SIDES)
    x0 = round(x + reach * cos) + random.randint(-3, 3) - width // 2
    y0 = round(y + reach * sin) + random.randint(-3, 3) - height // 2
    return Defect(label, outline, (x0, y0, x0 + width, y0 + height))


def _outline(label: str, edge: float, random: Random) -> tuple[Points, float]:
    """The outline, with the site at the origin, a track along y and its edge at x = `edge`; and its centre's x."""
    between = random.uniform
    match label:
        case "missing_hole":
            return _blob(0, HOLE_RADIUS + 3, HOLE_RADIUS + 3, random), 0
        case "mouse_bite":
            return _blob(edge, edge * between(0.9, 1.2), between(4, 8), random), edge / 2
        case "open_circuit":
            return _band(-edge - 1.5, edge + 1.5, between(2.5, 6), random), 0
        case "short":
            return _band(0, PITCH, between(2.5, 5), random), PITCH / 2
        case "spur":
            base, tip, lean = between(4, 7), edge + between(8, 12), between(-4, 4)
            return [(0, -base), (edge, -base), (tip, lean - 1), (tip, lean + 1), (edge, base), (0, base)], edge + 2
        case _:
            return _blob(0, between(7, 12), between(3.5, 5.5), random, angle=between(0, math.pi)), 0


def _blob(x: float, radius_x: float, radius_y: float, random: Random, angle: float = 0) -> Points:
    """A ragged ellipse about (x, 0)."""
    points = []
    for corner in range(12):
        turn, scale = corner * math.pi / 6, random.uniform(0.88, 1.08)
        u, v = radius_x * scale * math.cos(turn), radius_y * scale * math.sin(turn)
        points.append((x + u * math.cos(angle) - v * math.sin(angle), u * math.sin(angle) + v * math.cos(angle)))
    return points


def _band(start: float, end: float, half_width: float, random: Random) -> Points:
    """A ragged, slightly slanted strip from x = start to x = end."""
    slant = random.uniform(-0.25, 0.25)
    xs = [start + (end - start) * part / 4 for part in range(5)]
    return [
        (x, (x - xs[2]) * slant + side * (half_width + random.uniform(-0.7, 0.7)))
        for side in (1, -1)
        for x in xs[::side]
    ]
