"""A mask image as class ids: black and white, grey ids, a palette, or colours with a label map."""

from typing import NamedTuple

import numpy as np
from PIL import Image

from pcb_boards.decoding import open_picture, page_numbers
from pcb_boards.formats.label_maps import VOID_ID, Colour, LabelMap
from pcb_boards.storage.files import StoredFile

WHITE = 255
_MOST_CLASSES = 32  # a grey mask with white and more levels than this has soft edges
_VOC_VOID = (224, 224, 192)


class Mask(NamedTuple):
    ids: np.ndarray  # H x W; 0 is the background, k is class k. With no label map, white stays 255
    void: np.ndarray | None = None  # booleans: pixels that are neither defect nor background. Their id is 0


def read_mask(file: StoredFile, label_map: LabelMap | None = None, *, holds_ids: bool = False) -> Mask:
    """With a label map, class k is its `names[k - 1]`. Raises a ValueError that starts with the file's name.

    255 is void beside class ids, and the defect in a black and white mask. Set `holds_ids` where other masks of the
    set show that its values are ids, so that a mask with nothing but void is not taken for a black and white one.
    """
    try:
        image = open_picture(file.read_bytes())
        if len(page_numbers(image)) > 1:
            raise ValueError("a mask has one page, with k for class k")
        return _read(image, label_map, holds_ids)
    except Exception as error:  # decoders raise errors of many types
        raise ValueError(f"{file.name}: {getattr(error, 'strerror', None) or error}") from error


def _read(image: Image.Image, label_map: LabelMap | None, holds_ids: bool) -> Mask:
    by_colour = label_map.by_colour if label_map else {}
    if image.mode == "P":
        colours = {colour for _, colour in image.convert("RGB").getcolors() or ()}
        # Tools that shrink a PNG give it a palette in any order, and the indices are then no class ids.
        has_no_ids = colours <= {(0, 0, 0), (WHITE,) * 3} and (image.getpalette() or [0])[:3] != [0, 0, 0]
        if not (colours <= {*by_colour, _VOC_VOID} if by_colour else has_no_ids and len(colours) == 2):
            return _of_values(np.asarray(image), label_map, holds_ids or _VOC_VOID in colours)
        image = image.convert("RGB")
    pixels = np.asarray(image.convert("L") if image.mode == "1" else image)
    grey, channels = (pixels, 1) if pixels.ndim == 2 else (pixels[..., 0], pixels.shape[2])
    is_grey = channels < 3 or bool((pixels[..., 1:3] == pixels[..., :1]).all())
    if image.format == "JPEG" and not (is_grey and np.isin(grey, (0, WHITE)).all()):
        raise ValueError(f"JPEG has blurred this mask into {len(np.unique(grey))} values; save it as PNG")
    if channels in (2, 4) and (alpha := pixels[..., -1]).min() != alpha.max():
        if is_grey and ((alpha > 0) != (grey > 0)).any():
            raise ValueError("it is drawn in its transparency; save it as a plain grey image")
        pixels = pixels * (alpha > 0)[..., None]
    if not is_grey:
        return _of_colours(pixels[..., :3], label_map)
    if by_colour and all((value,) * 3 in by_colour for value in np.unique(grey).tolist()):
        return _of_colours(np.dstack([grey] * 3), label_map)
    return _of_values(grey, label_map, holds_ids)


def _of_values(values: np.ndarray, label_map: LabelMap | None, holds_ids: bool) -> Mask:
    if values.dtype != np.uint8 and not label_map:
        return Mask(values)
    used = (
        np.flatnonzero(Image.fromarray(values).histogram()) if values.dtype == np.uint8 else np.unique(values)
    ).tolist()
    between = [value for value in used if value not in (0, WHITE)]
    if WHITE in used and len(between) > _MOST_CLASSES and not (label_map and set(between) <= set(label_map.by_value)):
        return _of_values((values > WHITE // 2) * np.uint8(WHITE), label_map, False)
    white_is_void = max(between) <= _MOST_CLASSES if between else holds_ids
    if not label_map:
        return (
            _looked_up(values, {**{value: value for value in used}, WHITE: VOID_ID}) if white_is_void else Mask(values)
        )
    classes = {WHITE: 1 if len(label_map.names) == 1 and not white_is_void else VOID_ID} | label_map.by_value
    if unknown := [value for value in used if value not in classes]:
        raise ValueError(f"its value {unknown[0]} is not in {label_map.file}")
    return _looked_up(values, classes)


def _of_colours(pixels: np.ndarray, label_map: LabelMap | None) -> Mask:
    packed = pixels[..., 0].astype(np.int32) << 16 | pixels[..., 1].astype(np.int32) << 8 | pixels[..., 2]
    used = {value: tuple(value.to_bytes(3)) for value in [0, *np.unique(packed[packed > 0]).tolist()]}
    classes = {_VOC_VOID: VOID_ID} | ((label_map and label_map.by_colour) or _voc_colours(label_map))
    if unknown := [colour for colour in used.values() if colour not in classes]:
        if label_map and label_map.by_colour:
            raise ValueError(f"its colour {unknown[0]} is not in {label_map.file}")
        raise ValueError("it is in colour, and no labelmap.txt, with lines such as short:255,0,0, names the colours")
    return _looked_up(packed, {value: classes[colour] for value, colour in used.items()})


def _voc_colours(label_map: LabelMap | None) -> dict[Colour, int]:
    """Pascal VOC's palette, which LabelMe and many others use: an index's bits are dealt to red, green and blue."""
    classes = label_map.by_value if label_map else {index: index for index in range(_MOST_CLASSES + 1)}
    return {
        tuple(sum((index >> (3 * bit + channel) & 1) << (7 - bit) for bit in range(3)) for channel in range(3)): number
        for index, number in classes.items()
    }


def _looked_up(values: np.ndarray, classes: dict[int, int]) -> Mask:
    drawn = values != 0
    keys, numbers = np.array(sorted(classes.items())).T
    found = numbers[np.searchsorted(keys, values[drawn])]
    ids, void = np.zeros(values.shape, np.min_scalar_type(max(numbers.max(), 0))), np.zeros(values.shape, bool)
    ids[drawn], void[drawn] = found.clip(0), found == VOID_ID
    return Mask(ids, void if void.any() else None)
