"""Training crops as another solder mask, light and camera would give them."""

import cv2
import numpy as np
import simplejpeg

_HUE_SHARE, _GREY_SHARE = 0.6, 0.2
_CHANNEL_MIX, _CONTRAST, _GAIN, _LEVEL = 0.25, 0.4, 0.3, 8
_DIM_SHARE, _DIM_GAIN = 0.15, (0.3, 0.8)
_KEPT_COLOUR_STRENGTH = 0.25  # of those changes: as much as one rig's light drifts
_GLARE_PEAK, _GLARE_WIDTH = 0.65, (0.15, 0.6)  # the way to white, and the standard deviation in crop sides
_BLUR = (0.3, 2)  # standard deviation, in pixels
_NOISE = 16  # standard deviation, in grey levels
_JPEG_QUALITY = (12, 60)


def recapture(crops: np.ndarray, random: np.random.Generator, *, keep_colour: bool) -> None:
    """Change N x H x W x 3 bytes in place."""
    means = np.array([cv2.mean(crop)[:3] for crop in crops])
    for crop, colours in zip(crops, _colour_maps(means, random, keep_colour), strict=True):
        crop[:] = cv2.transform(crop, colours)
    for effect, share in ((_glare, 0.15), (_blur, 0.15), (_noise, 0.15), (_jpeg, 0.1)):
        for place in np.flatnonzero(random.random(len(crops)) < share):
            crops[place] = effect(crops[place], random)


def _colour_maps(means: np.ndarray, random: np.random.Generator, keep_colour: bool) -> np.ndarray:
    """N x 3 x 4 affine maps of RGB, for crops of these mean colours: another hue, tint, contrast and brightness."""
    count, strength = len(means), _KEPT_COLOUR_STRENGTH if keep_colour else 1

    def spread(most: float, *shape: int) -> np.ndarray:
        return strength * random.uniform(-most, most, (count, *shape))

    def chosen(share: float) -> np.ndarray:
        return random.random((count, 1, 1)) < (0 if keep_colour else share)

    # A turn about the grey axis changes the solder mask, and leaves tin and silkscreen as they are.
    turns = chosen(_HUE_SHARE) * spread(np.pi, 1, 1) + 2 * np.pi / 3 * (np.arange(3) - np.arange(3)[:, None])
    tint = spread(_CHANNEL_MIX, 3, 3)
    mix = (np.eye(3) + tint - 0.8 * tint.mean(2, keepdims=True)) @ (1 + 2 * np.cos(turns)) / 3
    mix = np.where(chosen(_GREY_SHARE), random.dirichlet([3, 3, 3], (count, 1)), mix)
    gain = np.exp(spread(_GAIN, 1, 1)) * np.where(chosen(_DIM_SHARE), random.uniform(*_DIM_GAIN, (count, 1, 1)), 1)
    contrast = np.exp(spread(_CONTRAST, 1, 1))
    level = (1 - contrast) * mix @ means[:, :, None] + spread(_LEVEL, 1, 1)
    return gain * np.concatenate([contrast * mix, level], 2)


def _glare(crop: np.ndarray, random: np.random.Generator) -> np.ndarray:
    distances = (np.linspace(0, 1, len(crop)) - random.random((2, 1))) / random.uniform(*_GLARE_WIDTH)
    share = random.uniform(0, _GLARE_PEAK) * np.outer(*np.exp(-(distances**2) / 2))
    return crop + share[:, :, None].astype(np.float32) * (255 - crop)


def _blur(crop: np.ndarray, random: np.random.Generator) -> np.ndarray:
    kernel = cv2.getGaussianKernel(9, random.uniform(*_BLUR), cv2.CV_32F)
    return cv2.sepFilter2D(crop, -1, kernel, kernel)


def _noise(crop: np.ndarray, random: np.random.Generator) -> np.ndarray:
    return (crop + random.uniform(0, _NOISE) * random.standard_normal(crop.shape, np.float32)).round().clip(0, 255)


def _jpeg(crop: np.ndarray, random: np.random.Generator) -> np.ndarray:
    quality = int(random.integers(*_JPEG_QUALITY))
    return simplejpeg.decode_jpeg(simplejpeg.encode_jpeg(crop, quality, colorsubsampling="420"))
