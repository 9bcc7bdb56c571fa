"""All that is known of one design's good boards."""

from dataclasses import dataclass

import numpy as np

from pcb_baseline.inspection.model import Model
from pcb_baseline.inspection.patches import PatchBank
from pcb_baseline.inspection.rejections import Rejections
from pcb_baseline.inspection.spots import Kind
from pcb_baseline.inspection.template import Template

ALLOWANCE_HALVINGS = 2


@dataclass(frozen=True)
class Reference:
    """Lengths are in working pixels."""

    name: str
    template: Template
    frame: tuple[int, int]  # the size of the photo that the template was cut from
    origin: tuple[int, int]  # and its corner there: in a fixture, the next board lies at the same place
    required: np.ndarray  # the outline of what every good photo shows, and so must a photo that passes
    allowance: np.ndarray | None = None  # by how many thresholds good boards differ at each place; at least 1
    scale: float = 1.0  # by which every threshold on pixels is raised
    kind_scales: tuple[float, ...] = (1.0,) * len(Kind)  # by which it is raised again for each kind of spot
    patches: PatchBank | None = None
    clutter: float = 0.0  # how much around the good boards looks like a board, in board areas
    model: Model | None = None
    rejections: Rejections | None = None
    made_apart: bool = False  # whether every photo is compared as with another board, as some good ones had to be
