"""PatchCore (Roth and others, 2022) with no coreset: each patch's distance to the nearest of all good patches."""

import time
from collections.abc import Callable, Sequence
from functools import cache, partial
from pathlib import Path

import cv2
import numpy as np
import torch
from torch.nn import functional
from transformers import ResNetModel

from benchmarks.rigs import Answer
from pcb_baseline.inspection.geometry import blur, move_box, size_of, square, times, whole_pixels
from pcb_baseline.inspection.marking import first_reference
from pcb_baseline.inspection.reference import Reference
from pcb_baseline.inspection.search import find_boards
from pcb_baseline.inspection.spots import peaks
from pcb_baseline.inspection.verdict import Defect, Verdict
from pcb_baseline.runtime.preprocessing import Preprocessing
from pcb_boards.images import read_image

_SIDE, _CELL = 512, 8
_CALLS_WITHOUT_THRESHOLD = 12


@cache
def _backbone() -> ResNetModel:
    return ResNetModel.from_pretrained("microsoft/resnet-18").eval().to(memory_format=torch.channels_last)


def patchcore(good: Sequence[Path]) -> Callable[[Path], Answer]:
    reference = first_reference(read_image(good[0]), "board")
    factor = _SIDE / np.sqrt(np.prod(reference.template.size))
    size = [round(side * factor / 16) * 16 for side in reference.template.size]
    banks = [_patches(_board(read_image(photo), reference)[0], size) for photo in good]
    inspected = cv2.resize(reference.template.inspected, [side // _CELL for side in size]) > 0

    def score_map(patches: torch.Tensor, bank: torch.Tensor) -> np.ndarray:
        nearest = torch.cat([torch.cdist(part, bank).amin(1) for part in patches.split(1024)])
        return blur(nearest.view(inspected.shape).numpy(), 0.5) * inspected

    others = (torch.cat(banks[:index] + banks[index + 1 :]) for index in range(len(banks) if len(banks) > 1 else 0))
    threshold = max((score_map(own, rest).max() for own, rest in zip(banks, others, strict=False)), default=None)
    return partial(_inspect, reference, size, partial(score_map, bank=torch.cat(banks)), threshold)


def _inspect(
    reference: Reference, size: list[int], score_map: Callable, threshold: float | None, photo: Path
) -> Answer:
    pixels, start = read_image(photo), time.perf_counter()
    board, warp = _board(pixels, reference)
    scores = score_map(_patches(board, size))
    seconds = time.perf_counter() - start
    if threshold is None:
        threshold = np.sort(scores[scores >= cv2.dilate(scores, square(2))])[-_CALLS_WITHOUT_THRESHOLD - 1]
    across, down = np.divide(reference.template.size, size_of(scores))
    defects = []
    for (x0, y0, x1, y1), _, peak in peaks((scores / np.float32(threshold)) ** 8, 1):
        box = times(move_box((x0 * across, y0 * down, x1 * across, y1 * down), warp), 2**reference.template.halvings)
        defects.append(Defect(whole_pixels(box, size_of(pixels)), "other", 0, peak))
    return Answer(Verdict("fail" if defects else "pass", None, defects, float(scores.max() / threshold)), seconds)


def _board(pixels: np.ndarray, reference: Reference):
    board, template = find_boards(pixels, [reference]).boards[0], reference.template
    return cv2.copyTo(board.warp.pull(board.photo), template.board, template.pixels.copy()), board.warp


@torch.inference_mode()
def _patches(board: np.ndarray, size: list[int]) -> torch.Tensor:
    picture = torch.from_numpy(cv2.resize(board, size, interpolation=cv2.INTER_AREA)).permute(2, 0, 1)[None].float()
    network = _backbone()
    second = network.encoder.stages[1](
        network.encoder.stages[0](network.embedder(Preprocessing(_SIDE).normalize(picture)))
    )
    second, third = (functional.avg_pool2d(each, 3, 1, 1) for each in (second, network.encoder.stages[2](second)))
    return (
        torch.cat([second, functional.interpolate(third, second.shape[2:], mode="bilinear")], 1)[0]
        .flatten(1)
        .T.contiguous()
    )
