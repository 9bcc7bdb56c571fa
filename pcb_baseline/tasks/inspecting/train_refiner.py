"""Train the refiner on the spots that comparison finds in a source's training photos."""

import logging
import math
import time
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch

from pcb_baseline.inspection.comparison import Comparison, align, compare
from pcb_baseline.inspection.difference import find_difference
from pcb_baseline.inspection.geometry import Box, grow, holds, longer_side, middle, move_box, times
from pcb_baseline.inspection.parallel import side_by_side
from pcb_baseline.inspection.refiner import (
    FILE_NAME,
    FORMAT_VERSION,
    PATCH_SIZE,
    Refiner,
    cut_patch,
    frame_of,
    refiner_of,
)
from pcb_baseline.inspection.refiner_network import exported, fit
from pcb_baseline.inspection.search import find_boards
from pcb_baseline.inspection.spots import CORE, Spot, peaks
from pcb_baseline.inspection.verdict import NotInspected
from pcb_baseline.results.classified import RefinerTraining
from pcb_baseline.runtime.sessions import open_onnx
from pcb_baseline.runtime.tones import distinct_tones
from pcb_baseline.tasks.inspecting.source_templates import SourceTemplates
from pcb_boards.images import read_image
from pcb_boards.records import Sample, Source

logger = logging.getLogger(__name__)

_STORED_SIZE = 60  # a patch with room to shift and zoom it
_WINDOW = 1.3  # times the side of a usual box
_FAINTEST = 0.4  # in thresholds: a raised sensitivity brings such spots to the refiner
_SLIGHTEST = 0.05
_FEWEST_GOOD_SPOTS, _MOST_GOOD_SPOTS = 2, 8  # of one photo, the strongest. Slight ones make up the fewest
_CLEAR = 4  # working pixels from any drawn box, for a good spot
_MOST_PHOTOS = 2000
_MOST_PIXELS = 2e9
_FEWEST_DEFECTS = 20
_FEWEST_FALSE_CALLS = 20  # fewer teach nothing about what may be dismissed
_DEFECTS_FOR_FULL_WEIGHT = 5000  # with fewer, it names classes less well than the classifier, above all on new designs
_EPOCHS = 30
_MOST_SEEN = 240_000
_MOST_FOR_A_LEAN = 400


@dataclass(frozen=True)
class Example:
    patch: np.ndarray
    label: str | None  # None: no defect
    spot: Spot
    box: Box  # as the annotator drew it
    wanted: Box  # a little smaller, so that it is the drawn one when it has been moved into the photo


def train_refiner(
    source: Source, splits: dict[str, list[Sample]], model_dir: Path, seed: int, device: torch.device
) -> RefinerTraining | None:
    """Write the refiner into `model_dir` and describe it. None if the source gives it too little to learn from."""
    start = time.perf_counter()
    samples = _affordable([sample for sample in splits.get("train", ()) if sample.template], seed)
    sides = [longer_side(shape.box) for sample in samples for shape in sample.shapes]
    if len(sides) < _FEWEST_DEFECTS:
        return None
    templates = SourceTemplates(samples)
    window = _WINDOW * float(np.median(sides)) / 2 ** _usual_halvings(templates, samples)
    found = list(side_by_side(partial(_examples, templates, window), samples, "Comparing with templates"))
    examples = [example for photo, _ in found for example in photo]
    defects = sum(example.label is not None for example in examples)
    if left_out := sum(tones is None for _, tones in found):
        logger.warning("%s training photos cannot be compared with their templates.", left_out)
    if defects < _FEWEST_DEFECTS:
        return None

    labels = [name for name in source.classes if any(example.label == name for example in examples)]
    reach = _most_dismissed(examples, len(samples))
    others = len(examples) - defects
    if not reach:  # it will dismiss nothing, so faint spots would only use up its training time
        examples = [example for example in examples if example.label or example.spot.strength > 1]
    tones = distinct_tones(tones for _, tones in found if tones is not None)
    fusion_weight = min(1.0, defects / _DEFECTS_FOR_FULL_WEIGHT) ** 2
    stored = {"labels": labels, "window": window, "reach": reach, "say": fusion_weight, "tones": tones}
    stored |= {"format_version": FORMAT_VERSION}
    _fit_and_save(examples, stored, seed, device, Path(model_dir) / FILE_NAME)
    return {
        "photos": len(samples) - left_out,
        "defect_spots": defects,
        "other_spots": others,
        "reach": reach,
        "seconds": time.perf_counter() - start,
    }


def _affordable(samples: list[Sample], seed: int) -> list[Sample]:
    """A random share of a large source, with each template's photos together."""
    order = np.random.default_rng(seed).permutation(len(samples))[:_MOST_PHOTOS]
    pixels = np.cumsum([np.prod(samples[index].size) for index in order])
    return SourceTemplates.in_order([samples[index] for index in sorted(order[pixels <= _MOST_PIXELS])])


def _usual_halvings(templates: SourceTemplates, samples: list[Sample]) -> int:
    halvings = []
    for sample in samples[:: -(-len(samples) // 5)]:
        with suppress(NotInspected):
            halvings.append(templates.of(sample).template.halvings)
    return int(np.median(halvings or [0]))


def _examples(templates: SourceTemplates, window: float, sample: Sample) -> tuple[list[Example], np.ndarray | None]:
    """A photo's spots with the annotators' answers, and its template's tones."""
    try:
        reference = templates.of(sample)
        template, board = reference.template, find_boards(read_image(sample.image), [reference]).boards[0]
        comparison = compare(align(board.photo, board.warp, template), template)
        strength = find_difference(comparison, template).overall()
        spots = [Spot(core, peak, most, core, most) for core, peak, most in peaks(strength, _SLIGHTEST)]
    except NotInspected:
        return [], None
    drawn = [
        (shape.label, move_box(times(shape.box, 0.5**template.halvings), comparison.warp.back))
        for shape in sample.shapes
    ]
    example = partial(_example, comparison, window)
    good = [spot for spot in spots if not any(holds(grow(box, _CLEAR), *spot.peak) for _, box in drawn)]
    good = good[: max(_FEWEST_GOOD_SPOTS, sum(spot.strength > _FAINTEST for spot in good[:_MOST_GOOD_SPOTS]))]
    examples = [example(spot, None, spot.box) for spot in good]
    spots = [spot for spot in spots if spot.strength > _FAINTEST]
    for label, box in drawn:
        inside = [spot for spot in spots if holds(box, *spot.peak) and _nearest(drawn, spot) == box]
        # Fainter spots in the box are its rim, or an edge that happens to run through it.
        examples += [example(spot, label, box) for spot in inside[:3] if spot.strength > 2 * CORE * inside[0].strength]
    return examples, template.tones


def _nearest(drawn: list[tuple[str, Box]], spot: Spot) -> Box:
    around = [box for _, box in drawn if holds(box, *spot.peak)]
    return min(around, key=lambda box: math.dist(middle(box), middle(spot.core)))


def _example(comparison: Comparison, window: float, spot: Spot, label: str | None, box: Box) -> Example:
    frame = frame_of(spot, window)
    patch = cut_patch(comparison, replace(frame, side=frame.side * _STORED_SIZE / PATCH_SIZE), _STORED_SIZE)
    # Each move between photo and template gives the upright box around a slightly turned or bent one.
    ends, grown = (
        np.reshape(each, (2, 2)) for each in (box, move_box(move_box(box, comparison.warp), comparison.warp.back))
    )
    x0, y0, x1, y1 = (middle(box) + (ends - middle(box)) * np.ptp(ends, axis=0) / np.ptp(grown, axis=0)).flat
    return Example(patch, label, spot, box, (x0, y0, x1, y1))


def _lean(examples: list[Example]) -> list[float]:
    """People drag a box from one corner, and leave more room there. Mirroring in training would average that out."""
    margins = np.sort([np.subtract(each.box, each.spot.core) for each in examples if each.label], axis=0)
    usual, outwards = margins[len(margins) // 6 : -(len(margins) // 6)].mean(axis=0), np.array([-1, -1, 1, 1])
    return (usual - outwards * np.mean(usual * outwards)).tolist()


def _most_dismissed(examples: list[Example], photos: int) -> float:
    """The strongest difference that the refiner may dismiss: most false calls are fainter, most defects stronger.

    0 unless faint differences are commonplace too. Strong ones alone are defects that the annotators missed.
    """
    harmless = np.array([example.spot.strength for example in examples if example.label is None])
    if np.sum(harmless > 1) < _FEWEST_FALSE_CALLS or np.sum((harmless > _FAINTEST) & (harmless < 1)) < photos / 4:
        return 0.0
    defects = [example.spot.strength for example in examples if example.label]
    return float(min(np.percentile(harmless[harmless > 1], 90), np.percentile(defects, 25)))


def _fit_and_save(examples: list[Example], stored: dict[str, Any], seed: int, device: torch.device, file: Path) -> None:
    ids = {name: index for index, name in enumerate([None, *stored["labels"]])}
    lean = _lean(examples)
    boxes = [frame_of(each.spot, stored["window"]).relative(np.subtract(each.box, lean)) for each in examples]
    network = fit(
        np.stack([example.patch for example in examples]),
        np.array([ids[example.label] for example in examples]),
        np.array(boxes, np.float32),
        len(stored["labels"]),
        min(_EPOCHS * len(examples), _MOST_SEEN),
        seed,
        device,
        ragged=stored["reach"] > 0,
    )
    refiner = refiner_of(*open_onnx(exported(network, stored)))
    leans = [
        _lean_of_class(refiner, [each for each in examples if each.label == name], lean) for name in refiner.labels
    ]
    file.write_bytes(exported(network, stored | {"leans": leans}))


def _lean_of_class(refiner: Refiner, examples: list[Example], usual: list[float]) -> list[float]:
    """What the network leaves between its boxes and the annotators', on patches that no augmentation has changed."""
    examples, rim = examples[:: -(-len(examples) // _MOST_FOR_A_LEAN)], (_STORED_SIZE - PATCH_SIZE) // 2
    _, boxes = refiner.ask(np.stack([each.patch[rim:-rim, rim:-rim] for each in examples]))
    left = [
        np.subtract(each.wanted, frame_of(each.spot, refiner.window).box(box))
        for each, box in zip(examples, boxes, strict=True)
    ]
    weights = len(examples), _FEWEST_DEFECTS  # a few defects say little
    return np.average([np.median(left, axis=0), usual], axis=0, weights=weights).tolist()
