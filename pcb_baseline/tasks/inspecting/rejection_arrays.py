"""The rejected spots of a reference, as one file of arrays."""

from dataclasses import fields
from pathlib import Path

import numpy as np

from pcb_baseline.inspection.cutouts import Cutout
from pcb_baseline.inspection.rejections import Rejection, Rejections

_REJECTIONS = "rejections.npz"
_PICTURES = ("photo", "template", "strength")  # of many sizes, so all their pixels are stored in one row
_OTHERS = tuple(field.name for field in fields(Cutout) if field.name not in _PICTURES)


def write_rejections(rejections: Rejections, folder: Path) -> None:
    cutouts = [each.cutout for each in rejections.each]
    arrays = {name: np.array([getattr(cutout, name) for cutout in cutouts]) for name in _OTHERS}
    arrays |= {name: np.concatenate([getattr(cutout, name).ravel() for cutout in cutouts]) for name in _PICTURES}
    arrays["elsewhere"] = np.array([each.elsewhere for each in rejections.each])
    arrays["photo_number"] = np.array([each.photo for each in rejections.each])
    np.savez_compressed(folder / _REJECTIONS, **arrays)  # type: ignore[arg-type]


def read_rejections(folder: Path) -> Rejections:
    with np.load(folder / _REJECTIONS) as file:
        arrays = dict(file)
    each, start = [], 0
    for row, (x0, y0, x1, y1) in enumerate(arrays["box"].tolist()):
        end, shape = start + (x1 - x0) * (y1 - y0), (y1 - y0, x1 - x0)
        cutout = Cutout(
            box=(x0, y0, x1, y1),
            core=tuple(arrays["core"][row].tolist()),
            photo=arrays["photo"][3 * start : 3 * end].reshape(*shape, 3),
            template=arrays["template"][3 * start : 3 * end].reshape(*shape, 3),
            strength=arrays["strength"][start:end].reshape(shape),
            own=tuple(arrays["own"][row].tolist()),
            track_colours=arrays["track_colours"][row],
            label=str(arrays["label"][row]),
            changes_connectivity=bool(arrays["changes_connectivity"][row]),
        )
        each.append(Rejection(cutout, int(arrays["photo_number"][row]), bool(arrays["elsewhere"][row])))
        start = end
    return Rejections(each)
