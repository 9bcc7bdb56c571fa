"""Verdicts as an operator would save them."""

import json
from pathlib import Path

from pcb_boards.records import digest_of


def save_verdicts(file, results, decide, missed=(), at="2026-01-01T12:00:00Z", sensitivity=1):
    """As the report saves them. `decide(photo's name, call)` gives a verdict; `missed` has names, boxes and labels."""
    photos = []
    for result in results:
        path = Path(result["image"])
        boxes = [{**call, "verdict": decide(path.name, call)} for call in result["defects"] or ()]
        boxes += [{"box": box, "label": label, "verdict": "missed"} for name, box, label in missed if name == path.name]
        photos.append(
            {"image": result["image"], "digest": digest_of(path.read_bytes()), "file_size": path.stat().st_size}
            | {"page": 1, "designs": result["designs"], "sensitivity": sensitivity, "paths": [f"photos/{path.name}"]}
            | {"boxes": [box | {"at": None if box["verdict"] == "open" else at} for box in boxes]}
        )
    file.write_text(json.dumps({"format": "pcb-defects verdicts", "format_version": 1, "photos": photos}))
    return file
