import numpy as np
import pytest
from PIL import Image
from support.exports import encode, write

from pcb_boards.formats.label_maps import find_label_map
from pcb_boards.formats.mask_images import read_mask
from pcb_boards.storage.files import files_at

IDS = np.array([[0, 1, 1, 0], [2, 0, 0, 0]], np.uint8)
VOID = np.array([[0, 0, 0, 0], [0, 0, 0, 1]], bool)
VOC = [(0, 0, 0), (128, 0, 0), (0, 128, 0)]
OWN = [(0, 0, 0), (250, 50, 83), (9, 9, 9)]


def coloured(colours, ids=IDS):
    return np.array(colours, np.uint8)[ids]


def with_palette(ids, colours):
    image = Image.fromarray(ids)
    image.putpalette(np.array([*colours, *[(7, 7, 7)] * (255 - len(colours)), (224, 224, 192)], np.uint8).tobytes())
    return image


def read(folder, picture, files=(), **options):
    found = files_at(write(folder, {"m.png": encode(picture, "PNG")} | dict(files)))
    label_map = find_label_map(found)
    return read_mask(files_at(folder / "m.png")[0], label_map, **options), label_map and label_map.names


@pytest.mark.parametrize(
    ("picture", "files"),
    [
        (coloured(OWN), {"labelmap.txt": "# label:color_rgb\nshort:250,50,83::\nbackground:0,0,0::\nspur:9,9,9::"}),
        (with_palette((IDS + 1) % 3, np.roll(OWN, 1, 0)), {"label_colors.txt": "250 50 83\tShort\n9 9 9 spur"}),
        (coloured(OWN), {"class_dict.csv": "name,r,g,b\r\nshort,250,50,83\r\nspur,9,9,9\r\n"}),
        (coloured(OWN), {"class_dict.csv": "Class;Blue;Green;Red;Remarks\nshort;83;50;250;new\nspur;9;9;9;"}),
        (IDS * 10, {"_classes.csv": "Pixel Value, Class\n0, background\n20, spur\n10, short"}),
        (IDS, {"id2label.json": {"0": "unlabeled", "1": "short", "2": "spur"}}),
        (with_palette(IDS, VOC), {"class_names.txt": "_background_\nshort\nspur"}),
        (coloured(VOC), {"labels.txt": "__ignore__\n_background_\nshort\nspur"}),
        (IDS.astype(np.uint16), {"classes.txt": "short\nspur"}),
    ],
)
def test_label_maps(tmp_path, picture, files):
    mask, names = read(tmp_path, picture, files)
    assert (mask.ids.tolist(), mask.void, names) == (IDS.tolist(), None, ("short", "spur"))


@pytest.mark.parametrize("ids", [IDS, IDS * 0])
@pytest.mark.parametrize("kind", ["grey", "palette", "colour"])
def test_void(tmp_path, ids, kind):
    grey = np.where(VOID, 255, ids).astype(np.uint8)
    picture = {"grey": grey, "palette": with_palette(grey, VOC), "colour": with_palette(grey, VOC).convert("RGB")}[kind]
    mask, _ = read(tmp_path, picture, holds_ids=kind == "grey" and not ids.any())
    assert (mask.ids.tolist(), mask.void.tolist()) == (ids.tolist(), VOID.tolist())


def test_white_is_the_defect_of_a_black_and_white_mask(tmp_path):
    white_first = with_palette((IDS == 0).astype(np.uint8), [(255, 255, 255), (0, 0, 0)])
    for picture in (IDS > 0, (IDS > 0) * np.uint8(255), white_first):
        mask, _ = read(tmp_path, picture)
        assert ((mask.ids > 0).tolist(), mask.void) == ((IDS > 0).tolist(), None)
    soft = np.arange(256, dtype=np.uint8).reshape(16, 16)
    np.testing.assert_array_equal(read(tmp_path, soft)[0].ids > 0, soft > 127)


@pytest.mark.parametrize(
    ("picture", "files", "cause"),
    [
        (coloured(OWN), {}, "m.png: it is in colour, and no labelmap.txt"),
        (coloured(OWN), {"labelmap.txt": "short:250,50,83::"}, r"colour \(9, 9, 9\) is not in labelmap.txt"),
        (IDS, {"classes.txt": "short"}, "value 2 is not in classes.txt"),
    ],
)
def test_what_a_label_map_does_not_name_is_refused(tmp_path, picture, files, cause):
    with pytest.raises(ValueError, match=cause):
        read(tmp_path, picture, files)
