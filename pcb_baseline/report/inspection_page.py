"""The report on inspected boards, and on an inspection's score against annotations."""

from collections import Counter
from pathlib import Path
from typing import Any

from pcb_baseline.report.counts_page import explorer
from pcb_baseline.report.page import write_page

MAX_PHOTOS = 500


def write_inspection_report(path: str | Path, result: Any, pictures: dict[str, bytes] | None = None) -> None:
    """`result` is what `inspect` returns. `pictures` are marked-up JPEGs, by the name of their photo."""
    scores = result if isinstance(result, dict) else None
    photos = scores["photos"] if scores else result
    pictures = pictures or {}

    def urgency(photo: dict[str, Any]) -> tuple[bool, ...]:
        is_faultless = not (photo.get("missed") or photo.get("false_calls"))
        return photo["status"] != "error", is_faultless, photo["status"] == "pass", photo["image"] not in pictures

    write_page(
        path,
        "inspection.html",
        scores=scores,
        explorers={unit: explorer(scores[unit]) for unit in ("regions", "views") if scores and scores[unit]},
        statuses=Counter(photo["status"] for photo in photos),
        classes=Counter(defect["label"] for photo in photos for defect in photo["defects"] or ()),
        photos=sorted(photos, key=urgency)[:MAX_PHOTOS],
        pictures=pictures,
    )
