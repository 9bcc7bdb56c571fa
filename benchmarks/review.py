"""False calls and defects found on new boards, before and after `learn --verdicts`.

The synthetic boards are JPEGs with three white fibres each. All calls on 20 good boards are rejected. Then come 20 new
good boards, and 12 defective ones, once clean and three times with a fibre laid over each defect.

On the real rigs the reference has only one good photo, so that it makes many false calls. Half of the other photos are
reviewed by their labels, and the rest are new; on `assembled`, each half in turn.
The labels of `taped` are model-labelled.
"""

import json
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks._fibres import through_jpeg, with_fibres
from benchmarks.harness import Row
from pcb_baseline import Inspector
from pcb_baseline.inspection.geometry import Box, middle
from pcb_baseline.inspection.judgement import judge
from pcb_baseline.inspection.reference import Reference
from pcb_baseline.inspection.teaching import Lesson, lies_on, rejections_from, study
from pcb_boards.images import read_image
from pcb_boards.synthetic import good_photo, synthetic_source

_DESIGNS = 0, 3, 5  # green, red and bare copper


class Labelled(NamedTuple):
    pixels: np.ndarray
    defects: Sequence[Box] = ()


def calls_on(photo: Labelled, reference: Reference) -> tuple[list[Box], list[Box]]:
    """The false calls, and the defects that were found."""
    calls = [defect.box for defect in judge(photo.pixels, [reference]).verdict.defects]
    false = [call for call in calls if not any(lies_on(call, box) for box in photo.defects)]
    return false, [box for box in photo.defects if any(lies_on(call, box) for call in calls)]


def before_and_after(good: Sequence[np.ndarray], reviewed: Sequence[Labelled]) -> tuple[Reference, Reference]:
    before = Inspector.learn(good).designs[0].reference
    lessons = [Lesson(photo.pixels.copy, 1, *calls_on(photo, before), []) for photo in reviewed]
    return before, replace(before, rejections=rejections_from(study(before, lessons))[0])


def totals(photos: Sequence[Labelled], references: Sequence[Reference]) -> np.ndarray:
    """For each reference: false calls, defects found, photos with any call, and milliseconds."""
    rows = []
    for reference in references:
        start = time.perf_counter()
        counts = np.array([list(map(len, calls_on(photo, reference))) for photo in photos])
        rows.append([*counts.sum(axis=0), counts.any(axis=1).sum(), round(1000 * (time.perf_counter() - start))])
    return np.array(rows)


def fibres(design: int) -> np.ndarray:
    good = [read_image(good_photo(design, shot=shot)) for shot in range(1, 44)]
    dirty = [Labelled(through_jpeg(with_fibres(pixels, 100 * design + n))) for n, pixels in enumerate(good[3:])]
    clean, covered = [], []
    for seed, sample in enumerate(synthetic_source(photos_per_class=2).samples[12 * design :][:12]):
        pixels, boxes = read_image(sample.image), [shape.box for shape in sample.shapes]
        clean.append(Labelled(pixels, boxes))
        for draw, spread in ((seed, 3), (seed + 200, 3), (seed + 400, 1)):
            places = np.random.default_rng(draw).normal(list(map(middle, boxes)), spread)
            covered.append(Labelled(through_jpeg(with_fibres(pixels, draw, places)), boxes))
    references = before_and_after(good[:3], dirty[:20])
    return np.array([totals(photos, references) for photos in (dirty[20:], clean, covered)])


def _fall(counts: np.ndarray) -> str:
    before, after = counts[:, 0]
    return f"false calls {before} to {after} (**{100 - 100 * after / max(before, 1):.0f} % fewer**)"


def _cost(counts: np.ndarray) -> str:
    before, after = counts[:, 3]
    return f"{after / before:.1f} times as long as without verdicts"


def _rig(folder: Path) -> tuple[str, str]:
    good, bad = ([Labelled(read_image(path)) for path in sorted((folder / kind).iterdir())] for kind in ("good", "bad"))
    references = before_and_after([good[-1].pixels], good[:-1:2])
    before, after = totals(bad, references)[:, 2]
    counts = totals(good[1:-1:2], references)
    return f"{_fall(counts)}; bad photos that fail {before} to {after}", _cost(counts)


def _assembled(folder: Path) -> tuple[str, str]:
    labels = json.loads((folder / "defects.json").read_bytes())
    bad = [Labelled(read_image(folder / f"bad/{name}.jpg"), [each["box"] for each in labels[name]]) for name in labels]
    good = [read_image(min((folder / "good").iterdir()))]
    counts = sum(totals(bad[1 - half :: 2], before_and_after(good, bad[half::2])) for half in (0, 1))
    return "{}; defects found {} to {}".format(_fall(counts), *counts[:, 1]), _cost(counts)


def measure(data: Path) -> list[Row]:
    dirty, clean, covered = sum(map(fibres, _DESIGNS))
    found = "defects found {} to {}"
    return [
        Row("Fibres on synthetic boards of 3 designs", f"{_fall(dirty)}; {found.format(*clean[:, 1])}", _cost(dirty)),
        Row("… with a fibre over each defect", found.format(*covered[:, 1])),
        Row("`assembled`", *_assembled(data / "real/assembled")),
        *(Row(f"`{name}`", *_rig(data / "real" / name)) for name in ("microscope", "taped")),
    ]
