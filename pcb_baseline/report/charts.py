"""Axes for the charts, which the templates draw as SVG and CSS."""

import math
from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True)
class Axis:
    ticks: list[float]

    @staticmethod
    def over(values: Iterable[float | None], *, least_step: float = 0) -> Axis:
        """Round ticks, at most six or so, that span the values. A value that is missing or not finite is ignored."""
        finite = [value for value in values if isinstance(value, int | float) and math.isfinite(value)] or [0]
        low, high = min(finite), max(finite)
        if low == high:
            low, high = (low - 1, high) if low >= 1 else (low, high + 1)
        rough = max((high - low) / 5, least_step)
        power = 10 ** math.floor(math.log10(rough))
        step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= rough)
        first, last = math.floor(round(low / step, 9)), math.ceil(round(high / step, 9))
        return Axis([index * step for index in range(first, max(last, first + 1) + 1)])

    def at(self, value: float, start: float = 0, end: float = 100) -> float:
        """Where a value lies when the axis is drawn from `start` to `end`."""
        share = (value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0])
        return round(start + min(max(share, 0), 1) * (end - start), 2)
