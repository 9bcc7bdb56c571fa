"""What went wrong, what was left out and what was assumed, gathered while a source is read."""

from collections import Counter
from dataclasses import dataclass, field

from pcb_boards.records import LeftOut


class NoSamples(ValueError):
    """The caller knows where the files came from, and adds that to the message."""


@dataclass
class Summary:
    bad: list[LeftOut] = field(default_factory=list)  # these stop the run, unless skipping them was asked for
    left_out: list[LeftOut] = field(default_factory=list)
    _counts: Counter[str] = field(default_factory=Counter)

    def refuse(self, name: str, reason: str, detail: str = "") -> None:
        self.bad.append(LeftOut(name, reason, detail))

    def leave_out(self, name: str, reason: str, detail: str = "") -> None:
        self.left_out.append(LeftOut(name, reason, detail))

    def count(self, what: str, number: int = 1) -> None:
        self._counts[what] += number

    def notes(self) -> tuple[str, ...]:
        return tuple(f"{what}: {number:,}." for what, number in sorted(self._counts.items()) if number)
