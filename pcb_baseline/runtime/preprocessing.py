"""From a crop to a model's input: the one definition that training, prediction and export share."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from PIL import Image

IMAGENET_MEAN, IMAGENET_STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


@dataclass(frozen=True)
class Preprocessing:
    """Resize to `size` x `size`, scale to 0..1, subtract `mean` and divide by `std`."""

    size: int
    mean: Sequence[float] = IMAGENET_MEAN
    std: Sequence[float] = IMAGENET_STD
    resample: int = int(Image.Resampling.BILINEAR)
    shortest_edge: int | None = None  # other people's models: resize the shorter side to this, then cut out the centre
    rounds_centre: bool = False  # as timm does; transformers rounds the cut's corner down

    @classmethod
    def of_processor(cls, processor: Any) -> Preprocessing:
        """What a transformers image processor does, for the usual kinds."""
        size, crop_pct = dict(processor.size), getattr(processor, "crop_pct", None)
        side, shortest_edge = size.get("height") or size["shortest_edge"], None
        if getattr(processor, "do_center_crop", False):
            side, shortest_edge = dict(processor.crop_size)["height"], side
        elif crop_pct and side < 384:  # ConvNeXt's processor, which ResNets use too, warps at 384 and above
            shortest_edge = int(side / crop_pct)
        mean, std = (processor.image_mean, processor.image_std) if processor.do_normalize else (0.0, 1.0)
        mean, std = (np.broadcast_to(values, 3).tolist() for values in (mean, std))
        return cls(side, mean, std, int(processor.resample), shortest_edge)

    def resize(self, pixels: np.ndarray) -> np.ndarray:
        """H x W x 3 to size x size x 3, both uint8."""
        image = Image.fromarray(pixels)
        if self.shortest_edge is None:
            return np.asarray(image.resize((self.size, self.size), self.resample))
        width, height = (self.shortest_edge * side // min(image.size) for side in image.size)
        left, top = ((round if self.rounds_centre else int)((side - self.size) / 2) for side in (width, height))
        return np.asarray(image.resize((width, height), self.resample))[top : top + self.size, left : left + self.size]

    def normalize(self, pixels: Any) -> Any:
        """A float tensor of N x 3 x size x size values in 0..255 to the model's `pixel_values`."""
        mean, std = (255 * pixels.new_tensor(values).view(1, 3, 1, 1) for values in (self.mean, self.std))
        return (pixels - mean) / std
