"""The same four rigs as other cameras would have shown them: every photo, good ones too, is changed in one way.

The changes are simulated: an enlarged photo has no more detail than it had. The rules are those of the section above,
and these photos and kinds of change were development data too. `taped` and `microscope` give the AUROC, the bad photos
that fail, and the good ones that pass.
"""

import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from benchmarks import rigs
from benchmarks._captures import Capture
from pcb_baseline.inspection.gathering import GoodPhoto
from pcb_baseline.inspection.geometry import grey, move_box, move_points, scaling
from pcb_baseline.tasks.inspector import learned_inspector
from pcb_boards.images import read_image

Camera = Callable[[np.ndarray, int], tuple[np.ndarray, np.ndarray]]  # as `Capture.take`


def _resized(pixels: np.ndarray, _: int, factor: float) -> tuple[np.ndarray, np.ndarray]:
    way = cv2.INTER_AREA if factor < 1 else cv2.INTER_CUBIC
    return cv2.resize(pixels, None, fx=factor, fy=factor, interpolation=way), scaling(factor)


CAMERAS: dict[str, Camera] = {
    "0.7 times as wide": partial(_resized, factor=0.7),
    "twice as wide": partial(_resized, factor=2),
    "mirrored and turned": lambda pixels, _: (cv2.transpose(pixels), np.eye(3)[[1, 0, 2]]),
    "half the exposure, noise 2": lambda pixels, seed: Capture(noise=2).take(pixels // 2, seed),
    "grey": lambda pixels, _: (cv2.merge([grey(pixels)] * 3), np.eye(3)),
}


def seen_by(camera: Camera) -> rigs.Method:
    """Our inspection behind this camera, with its boxes in the real photo's pixels."""

    def take(photo: Path) -> tuple[np.ndarray, np.ndarray]:
        return camera(read_image(photo), sum(photo.name.encode()))

    def learn(good: Sequence[Path]) -> Callable[[Path], rigs.Answer]:
        photos = [GoodPhoto(each.name, partial(np.asarray, take(each)[0])) for each in good]
        inspector = learned_inspector(photos, None, "board", self_test=False)

        def inspect(photo: Path) -> rigs.Answer:
            (pixels, matrix), start = take(photo), time.perf_counter()
            verdict, back = inspector(pixels), partial(move_points, matrix=np.linalg.inv(matrix))
            defects = [replace(each, box=move_box(each.box, back)) for each in verdict.defects]
            return rigs.Answer(replace(verdict, defects=defects), time.perf_counter() - start)

        return inspect

    return learn


def measure(data: Path) -> str:
    lines = [
        "| Camera | `etched`: found of 23; false calls a board | `assembled`: of 26 | `taped`: of 5 and 5 "
        "| `microscope`: of 7 and 7 | not inspected |",
        "|---" * 6 + "|",
    ]
    for name, camera in CAMERAS.items():
        by_boxes = [run(data, seen_by(camera)) for run in (rigs.etched, rigs.assembled)]
        by_photos = [rigs.good_and_bad(data, rig, seen_by(camera)) for rig in ("taped", "microscope")]
        cells = [f"{each.found}; {each.false_calls / each.boards:.2f}" for each in by_boxes]
        cells += [f"{each.auroc:.2f}; {len(each.bad_failed)}, {len(each.good_passed)}" for each in by_photos]
        refused = sum(each.not_inspected for each in by_boxes + by_photos)
        lines.append(f"| {name} | {' | '.join(cells)} | {refused} |")
    return "\n".join(lines)
