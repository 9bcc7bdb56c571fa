"""A board design on a grid: parts are placed, then tracks are routed from their pads at multiples of 45 degrees.

Only integers and `random.Random` decide a layout, so it is the same on any machine.
"""

from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise, product
from random import Random
from typing import Literal

Cell = tuple[int, int]

PITCH = 22  # pixels between grid lines
COLUMNS, ROWS = 44, 32
HEADINGS = ((1, 0), (1, 1), (0, 1), (-1, 1), (-1, 0), (-1, -1), (0, -1), (1, -1))
MOUNTING_HOLES = tuple(product((2, COLUMNS - 2), (2, ROWS - 2)))
_EAST, _SOUTH, _WEST, _NORTH = 0, 2, 4, 6
_TRIES = 6  # routes tried from each pad


@dataclass(frozen=True)
class Pad:
    cell: Cell
    heading: int  # the way its track leaves, as an index into HEADINGS
    kind: Literal["round", "square", "surface", "via"]  # all but surface pads are drilled


@dataclass(frozen=True)
class Part:
    name: str
    first: Cell  # the corners of the body that the silkscreen outlines
    last: Cell


class Layout:
    """Pads, and tracks that each are a net of their own."""

    def __init__(self, random: Random) -> None:
        self.track_width = random.randint(8, 10)
        self.parts: list[Part] = []
        self.pads: dict[Cell, Pad] = {}
        self.tracks: list[list[Cell]] = []
        self.track_at: dict[Cell, int] = {}
        self.grazed: set[Cell] = set()  # cells whose corner a diagonal track cuts
        self.free = set(product(range(2, COLUMNS - 1), range(2, ROWS - 1)))
        self.free -= {cell for hole in MOUNTING_HOLES for cell in (hole, *around(hole))}
        self._random = random
        for letter in "UUUQQQJJRRRRRRRR":
            self._place(letter)
        self._route_pads()
        self._fill_with_vias()

    def _place(self, letter: str) -> None:
        pins, step, depth = {"U": (4, 2, 3), "Q": (6, 1, 3), "J": (4, 2, 2), "R": (1, 2, 4)}[letter]
        pins += self._random.randint(0, 2) * (pins > 1)
        length = (pins - 1) * step
        for _ in range(40):
            x, y = self._random.randrange(COLUMNS), self._random.randrange(ROWS)
            upright = self._random.random() < 0.5
            width, height = (depth, length) if upright else (length, depth)
            if not self.free.issuperset(product(range(x - 2, x + width + 3), range(y - 2, y + height + 3))):
                continue
            self.free -= set(product(range(x, x + width + 1), range(y, y + height + 1)))
            for along, across in product(range(0, length + 1, step), (0, depth)):
                cell = (x + across, y + along) if upright else (x + along, y + across)
                heading = (_EAST if across else _WEST) if upright else (_SOUTH if across else _NORTH)
                is_first = along == across == 0 and pins > 1
                self.pads[cell] = Pad(cell, heading, "surface" if letter == "Q" else "square" if is_first else "round")
            first, last = (x + upright, y + (not upright)), (x + width - upright, y + height - (not upright))
            self.parts.append(Part(f"{letter.replace('Q', 'IC')}{len(self.parts) + 1}", first, last))
            return

    def _route_pads(self) -> None:
        # Surface pads go first, side by side, so that their tracks run together as a bus.
        for pad in sorted(self.pads.values(), key=lambda pad: pad.kind != "surface"):
            if pad.cell not in self.track_at:
                self._route(pad, shortest=3)

    def _fill_with_vias(self) -> None:
        for cell in self._random.sample(sorted(self.free), min(40, len(self.free))):
            if cell in self.free and self._via_fits(cell):
                self.pads[cell] = Pad(cell, self._random.randrange(len(HEADINGS)), "via")
                if not self._route(self.pads[cell], shortest=7):
                    del self.pads[cell]

    def _route(self, pad: Pad, shortest: int) -> bool:
        track = max((self._walk(pad) for _ in range(_TRIES)), key=self._merit)
        if len(track) < shortest:
            return False
        self.pads.setdefault(track[-1], Pad(track[-1], _EAST, "via"))
        self.track_at |= dict.fromkeys(track, len(self.tracks))
        self.tracks.append(track)
        self.free -= set(track)
        self.grazed |= {corner for step in pairwise(track) for corner in _corners(*step)}
        return True

    def _walk(self, pad: Pad) -> list[Cell]:
        """A track from the pad to another part's pad if it meets one, or else to a place for a via."""
        track, heading, straight, turned = [pad.cell], pad.heading, 0, 0
        for _ in range(self._random.randint(8, 30)):
            side = self._random.choice((-1, 1))
            turns = (side, 0, -side) if straight > 2 and self._random.random() < 0.15 else (0, side, -side)
            for turn in turns if len(track) > 1 else (0,):
                cell = step(track[-1], heading + turn)
                if abs(turned + turn) > 2 or not self._can_pass(track[-1], cell):
                    continue
                if cell in self.free:
                    break
                if len(track) > 4 and self._takes_track(cell, heading + turn):
                    return [*track, cell]
            else:
                break
            track.append(cell)
            heading, turned, straight = heading + turn, turned + turn, 0 if turn else straight + 1
        while track and not self._via_fits(track[-1]):
            track.pop()
        return track

    def _merit(self, track: list[Cell]) -> int:
        """Designers join pads, run tracks side by side and avoid bends."""
        beside = sum(
            cell in self.track_at for x, y in track for cell in ((x + 1, y), (x - 1, y), (x, y + 1), (x, y - 1))
        )
        steps = [(b[0] - a[0], b[1] - a[1]) for a, b in pairwise(track)]
        bends = sum(before != after for before, after in pairwise(steps))
        return len(track) + 2 * beside - 3 * bends + 30 * (bool(track) and track[-1] in self.pads)

    def _can_pass(self, start: Cell, end: Cell) -> bool:
        corners = _corners(start, end)
        if not corners:
            return True
        first, second = (self.track_at.get(corner) for corner in corners)
        crosses = first is not None and first == second
        return not crosses and not any(corner in self.pads for corner in corners)

    def _takes_track(self, cell: Cell, heading: int) -> bool:
        pad = self.pads.get(cell)
        if pad is None or cell in self.track_at:
            return False
        return pad.kind != "surface" or (heading - pad.heading) % 8 == 4

    def _via_fits(self, cell: Cell) -> bool:
        return cell in self.free and cell not in self.grazed and not any(near in self.pads for near in around(cell))


@lru_cache(maxsize=32)
def layout_of(seed: int, design: str) -> Layout:
    return Layout(Random(f"{seed}/{design}/layout"))


def step(cell: Cell, heading: int) -> Cell:
    dx, dy = HEADINGS[heading % 8]
    return cell[0] + dx, cell[1] + dy


def around(cell: Cell) -> list[Cell]:
    return [(cell[0] + dx, cell[1] + dy) for dx, dy in HEADINGS]


def _corners(start: Cell, end: Cell) -> tuple[Cell, ...]:
    """The two cells that a diagonal step passes between."""
    return ((start[0], end[1]), (end[0], start[1])) if start[0] != end[0] and start[1] != end[1] else ()
