"""What an inspection says of one photo."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

OTHER = "other"
Status = Literal["pass", "fail", "error"]


class NotInspected(ValueError):
    """Why a photo can be neither passed nor failed."""


@dataclass(frozen=True)
class Defect:
    box: tuple[int, int, int, int]  # x0, y0, x1, y1 in the photo's pixels
    label: str
    confidence: float  # of the label
    score: float  # that it is a defect at all: 0.5 at the threshold, up to 1
    page: int | None = None  # in a file with several


@dataclass(frozen=True)
class Verdict:
    status: Status
    reason: str | None = None  # why all, or a part, of the photo was not inspected
    defects: list[Defect] = field(default_factory=list)  # surest first
    score: float | None = None  # of the most suspect place, also on a board that passed
    designs: list[str] = field(default_factory=list)  # of each board that was found

    @staticmethod
    def of_parts(defects: list[Defect], reasons: list[str], scores: Sequence[float], designs: list[str]) -> Verdict:
        """A defect that was seen fails the whole. It passes only if every part was inspected."""
        status: Status = "fail" if defects else "error" if reasons else "pass"
        surest_first = sorted(defects, key=lambda defect: -defect.score)
        return Verdict(
            status, "; ".join(reasons) or None, surest_first, None if status == "error" else max(scores), designs
        )

    @staticmethod
    def of_pages(verdicts: Sequence[Verdict]) -> Verdict:
        if len(verdicts) == 1:
            return verdicts[0]
        pages = list(enumerate(verdicts, 1))
        return Verdict.of_parts(
            [replace(defect, page=page) for page, each in pages for defect in each.defects],
            [f"page {page}: {each.reason}" for page, each in pages if each.reason],
            [each.score for each in verdicts if each.score is not None],
            [design for each in verdicts for design in each.designs],
        )
