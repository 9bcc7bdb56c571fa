"""The report on inspected boards, and on an inspection's score against annotations."""

from collections import Counter
from pathlib import Path

from pcb_baseline.report.counts_page import explorer
from pcb_baseline.report.page import write_page
from pcb_baseline.results.inspected import InspectionScores, PhotoResult

MAX_PHOTOS = 500


def write_inspection_report(
    path: str | Path, result: list[PhotoResult] | InspectionScores, pictures: dict[str, bytes] | None = None
) -> None:
    """`result` is what `inspect` returns. `pictures` are marked-up JPEGs, by the name of their photo."""
    scores = result if isinstance(result, dict) else None
    photos = result["photos"] if isinstance(result, dict) else result
    pictures = pictures or {}

    def urgency(photo: PhotoResult) -> tuple[bool, ...]:
        is_faultless = not (photo.get("missed") or photo.get("false_calls"))
        return photo["status"] != "error", is_faultless, photo["status"] == "pass", photo["image"] not in pictures

    write_page(
        path,
        "inspection.html",
        scores=scores,
        explorers={"regions": explorer(scores["regions"]), "views": explorer(scores["views"])} if scores else {},
        statuses=Counter(photo["status"] for photo in photos),
        classes=Counter(defect["label"] for photo in photos for defect in photo["defects"] or ()),
        photos=sorted(photos, key=urgency)[:MAX_PHOTOS],
        pictures=pictures,
    )
