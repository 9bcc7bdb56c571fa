"""Photos from four real rigs, with no model and default settings, beside PatchCore given the same good photos.

A defect is found when a call's middle lies in its box, or they overlap by an IoU above 0.1; further calls there are not
false. Each good photo is inspected against the other good ones. The labels of `etched` and `taped` are model-labelled.
The inspection was developed on these very photos, so the figures flatter it.

PatchCore takes the second and third stages of a whole ResNet-18, on as many pixels as 512 x 512, and the nearest of all
good patches. It is given the board as we find and align it; both times run from the frame in memory, and include that.
Its threshold is the highest score of a good photo left out; with one good photo, it makes its 12 surest calls.
"""

import json
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.harness import Row, duration
from pcb_baseline import Inspector
from pcb_baseline.inspection.geometry import Box, area, holds, middle
from pcb_baseline.inspection.verdict import Verdict
from pcb_boards.images import read_image


class Answer(NamedTuple):
    verdict: Verdict
    seconds: float


Method = Callable[[Sequence[Path]], Callable[[Path], Answer]]  # from good photos to something that inspects


@dataclass
class Tally:
    boards: int = 0
    defects: int = 0
    found: int = 0
    false_calls: int = 0
    nameable: int = 0  # found, and labelled with a class
    named: int = 0
    not_inspected: int = 0
    bad_failed: list[str] = field(default_factory=list)
    good_passed: list[str] = field(default_factory=list)
    scores: dict[str, list[float]] = field(default_factory=lambda: {"good": [], "bad": []})
    seconds: list[float] = field(default_factory=list)

    def add(self, answer: Answer, boxes: Sequence[dict] = ()) -> None:
        calls = answer.verdict.defects
        self.boards += 1
        self.seconds.append(answer.seconds)
        self.not_inspected += answer.verdict.status == "error"
        self.false_calls += sum(not any(_finds(call.box, each["box"]) for each in boxes) for call in calls)
        for each in (each for each in boxes if each["label"] != "optional"):
            labels = [call.label for call in calls if _finds(call.box, each["box"])]
            self.defects += 1
            self.found += bool(labels)
            self.nameable += bool(labels) and each["label"] != "any"
            self.named += labels[:1] == [each["label"]]

    @property
    def auroc(self) -> float:
        return float(np.mean(np.sign(np.subtract.outer(self.scores["bad"], self.scores["good"]))) + 1) / 2


def ours(good: Sequence[Path]) -> Callable[[Path], Answer]:
    inspector = Inspector.learn(good)

    def inspect(photo: Path) -> Answer:
        pixels, start = read_image(photo), time.perf_counter()
        return Answer(inspector(pixels), time.perf_counter() - start)

    return inspect


def etched(data: Path, method: Method) -> Tally:
    folder, tally = data / "real/etched", Tally()
    for pair, boxes in json.loads((folder / "defects.json").read_bytes()).items():
        tally.add(method([folder / f"{pair}_golden.jpg"])(folder / f"{pair}_board.jpg"), boxes)
    return tally


def assembled(data: Path, method: Method) -> Tally:
    folder, tally = data / "real/assembled", Tally()
    inspect = method(sorted((folder / "good").iterdir()))
    for name, boxes in json.loads((folder / "defects.json").read_bytes()).items():
        tally.add(inspect(folder / f"bad/{name}.jpg"), boxes)
    return tally


def good_and_bad(data: Path, name: str, method: Method) -> Tally:
    good, bad = (sorted((data / "real" / name / kind).iterdir()) for kind in ("good", "bad"))
    inspect, tally = method(good), Tally()
    for photo in (*bad, *good):
        answer = (inspect if photo in bad else method([other for other in good if other != photo]))(photo)
        tally.add(answer)
        tally.scores[photo.parent.name].append(answer.verdict.score or 1)
        if answer.verdict.status == ("fail" if photo in bad else "pass"):
            (tally.bad_failed if photo in bad else tally.good_passed).append(photo.stem)
    return tally


def measure(data: Path) -> list[Row]:
    from benchmarks._patchcore import patchcore

    def by_boxes(tally: Tally) -> str:
        return f"{tally.found} of {tally.defects} found, {tally.false_calls / tally.boards:.2f} false calls a board"

    def by_photos(tally: Tally) -> str:
        failed, passed = len(tally.bad_failed), len(tally.good_passed)
        good, bad = map(len, tally.scores.values())
        return f"AUROC {tally.auroc:.2f}; {failed} of {bad} bad fail, {passed} of {good} good pass"

    rows = []
    for work, run, describe in (
        ("`etched`: 3 bare boards, each against one golden photo", etched, by_boxes),
        ("`assembled`: 11 boards against two good photos", assembled, by_boxes),
        (
            "`taped`: one board with tall parts, moved and turned",
            lambda *a: good_and_bad(a[0], "taped", a[1]),
            by_photos,
        ),
        ("`microscope`: 14 thin-film circuits", lambda *a: good_and_bad(a[0], "microscope", a[1]), by_photos),
    ):
        own, peer = run(data, ours), run(data, patchcore)
        named = f"; {own.named} of {own.nameable} named rightly" if run is etched else ""
        refused = f"; {own.not_inspected} not inspected" if own.not_inspected else ""
        rows.append(Row(work, f"**{describe(own)}**{named}{refused}", f"PatchCore: {describe(peer)}"))
        mine, theirs = np.mean(own.seconds), np.mean(peer.seconds)
        rows.append(Row("… time a photo", duration(mine), f"PatchCore: {duration(theirs)} (**{theirs / mine:.1f}x**)"))
    return rows


def _finds(call: Box, box: Box) -> bool:
    shared = max(0, min(call[2], box[2]) - max(call[0], box[0])) * max(0, min(call[3], box[3]) - max(call[1], box[1]))
    return holds(box, *middle(call)) or shared > 0.1 * (area(call) + area(box) - shared)
