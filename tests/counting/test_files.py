import csv
import json
import shutil
import subprocess
import sys

import cv2
import numpy as np
import pytest
from support.counting import cells, drawn, save, with_palette

from pcb_baseline import count
from pcb_boards.sources import open_source
from pcb_boards.splits import split_samples
from pcb_boards.synthetic import synthetic_source, write_voc

SCORES, MASK = drawn("AA...... AA...... ........ ....11.. ....11.. .......*")
GREY = (SCORES * 255).astype(np.uint8)
CLEAN = np.zeros_like(SCORES)


def encoded(suffix, *pages):
    return (cv2.imencodemulti(suffix, pages) if len(pages) > 1 else cv2.imencode(suffix, pages[0]))[1].tobytes()


@pytest.fixture
def mvtec(tmp_path):
    maps = {"s/crack/000.npy": SCORES, "s/hole/000.npy": CLEAN, "s/good/000.npy": SCORES, "s/good/001.npy": CLEAN}
    return save(tmp_path, {**maps, "m/crack/000_mask.png": MASK * 255, "m/hole/000_mask.png": MASK * 255})


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.npy", SCORES),
        ("a.npy", SCORES[None, None]),
        ("a.npy", SCORES[..., None]),
        ("a.npy", np.stack([CLEAN, SCORES])),
        ("a.png", GREY),
        ("A.PNG", np.dstack([GREY] * 3)),
        ("a.png", np.dstack([GREY] * 3 + [GREY * 0 + 255])),
        ("a.png", (SCORES * 65535).astype(np.uint16)),
        ("a.tif", (SCORES * 65535).astype(np.uint16)),
        ("a.tiff", SCORES),
        ("a.tiff", encoded(".tiff", SCORES.astype(float))),
        ("a.tiff", encoded(".tiff", CLEAN, SCORES)),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_score_map_formats(tmp_path, name, content):
    result = count(*save(tmp_path, {f"s/{name}": content, "m/a.png": MASK}))
    assert [row["score"] for row in result["counts"]] == pytest.approx([0.9, 0.1, 0.9], abs=0.003)


VOC = "<annotation><size><width>8</width><height>6</height></size>{}</annotation>".format(
    "".join(
        f"<object><name>Short</name><bndbox><xmin>{x}</xmin><ymin>{y}</ymin><xmax>{x + 2}</xmax><ymax>{y + 2}</ymax>"
        "</bndbox></object>"
        for x, y in [(0, 0), (4, 3)]
    )
)
YOLO = "0 0.125 0.16667 0.25 0.33333\n0 0.625 0.66667 0.25 0.33333\n"
COCO = json.dumps(
    {
        "images": [{"id": 1, "file_name": "a.jpg", "width": 8, "height": 6}],
        "categories": [{"id": 1, "name": "short"}],
        "annotations": [{"image_id": 1, "category_id": 1, "bbox": [x, y, 2, 2]} for x, y in [(0, 0), (4, 3)]],
    }
)


@pytest.mark.parametrize(
    "files",
    [
        {"a.png": MASK},
        {"a_mask.png": MASK * 255, "readme.txt": "masks", "._a.png": b""},
        {"a.png": MASK * 7},
        {"a.png": MASK > 0},
        {"a.png": MASK.astype(np.uint16) * 65535},
        {"a.bmp": np.dstack([MASK * 255] * 3)},
        {"a.npy": MASK.astype(int)},
        {"a.png": with_palette(MASK * 2, [[0, 0, 0], [0, 128, 0], [128, 0, 0]])},
        {"a.png": with_palette(1 - MASK, [[255, 255, 255], [0, 0, 0]])},
        {"images/a.jpg": GREY, "Annotations/a.xml": VOC},
        {"a.xml": VOC},
        {"images/a.jpg": GREY, "labels/a.txt": YOLO, "classes.txt": "short"},
        {"a.txt": YOLO},
        {"a.jpg": GREY, "coco.json": COCO},
        {"coco.json": COCO},
    ],
    ids=" ".join,
)
def test_label_formats(tmp_path, files):
    result = count(*save(tmp_path, {"s/a.npy": SCORES, **{f"m/{name}": content for name, content in files.items()}}))
    assert cells(result) == (1, 1, 1, 0)
    assert [row["box"] for row in result["counts"][:2]] == [[0, 0, 2, 2], [4, 3, 6, 5]]


def test_mvtec_layout(mvtec):
    result = count(*mvtec)
    assert cells(result) == (1, 3, 2, 2)
    assert "folder `good`: 2" in result["notes"][0]
    assert cells(count(*mvtec, config="views")) == (1, 1, 1, 1)
    assert count(*(shutil.make_archive(folder, "zip", folder) for folder in mvtec)) == result


@pytest.mark.parametrize("mask_size", [(16, 18), (40, 6), (4, 3)])
def test_a_map_is_resized_to_its_mask_and_keeps_its_peaks(tmp_path, mask_size):
    mask = cv2.resize(drawn("11.. .... ....")[1], mask_size, interpolation=cv2.INTER_NEAREST_EXACT)
    result = count(*save(tmp_path, {"s/a.npy": SCORES, "m/a.png": mask}))
    assert [row["score"] for row in result["counts"]] == [np.float32(0.9)] * 2
    assert result["resized"] == 1
    assert "a.npy from 8 x 6 to {} x {}".format(*mask_size) in result["notes"][0]


@pytest.mark.parametrize(
    "listed",
    [
        "crack/000\ngood/000\ngood/001",
        "\ufeff# trained\r\nCrack\\000.PNG\r\n\r\ngood/\r\n",
        '"crack/000.npy",,\n,,\n001;\ngood/000.jpg',
    ],
)
def test_trained_list(mvtec, tmp_path, listed):
    save(tmp_path, {"trained.txt": listed})
    result = count(*mvtec, config="untrained-regions", trained=tmp_path / "trained.txt")
    assert (cells(result), result["trained_views_skipped"]) == ((0, 2, 0, 1), 3)


def test_lists_stand_in_for_masks(tmp_path):
    files = {"s/a.npy": SCORES, "s/Normal/b.npy": SCORES, "m/c.png": MASK, "good": "normal", "bad": "a", "trained": "c"}
    lists = {name: tmp_path / name for name in ("good", "bad", "trained")}
    assert cells(count(*save(tmp_path, files), **lists)) == (1, 0, 1, 0)


PAIR = {"s/a.npy": SCORES, "m/a.png": MASK}
BLURRED = cv2.GaussianBlur(np.kron(MASK * 255, np.ones((8, 8), np.uint8)), (9, 9), 2)


def test_a_mask_with_soft_edges_is_cut_at_half_height(tmp_path):
    result = count(*save(tmp_path, {**PAIR, "m/a.png": BLURRED}))
    assert [row["box"] for row in result["counts"][:2]] == [[0, 0, 16, 16], [32, 24, 48, 40]]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({**PAIR, "s/b.npy": SCORES}, "b.npy: a score map with no label"),
        ({**PAIR, "m/b.png": MASK}, "b.png: a label with no score map"),
        ({"s/x/a.npy": SCORES, "m/y/a.png": MASK}, "x/a.npy: a score map with no label"),
        ({"s/good/a.npy": SCORES, "m/a.png": MASK}, "a.png: a label with no score map"),
        ({"s/a.npy": SCORES, "m/x/a.png": MASK, "m/y/a.png": MASK}, "a.npy fits several labels"),
        ({"s/x/a.npy": SCORES, "s/y/a.npy": SCORES, "m/a.png": MASK}, "a.png fits several score maps"),
        ({**PAIR, "s/a.png": GREY}, "a.npy and a.png are two score maps"),
        ({"s/good/a.npy": SCORES, "m/good/a.png": MASK}, "good/a.npy: it is labelled good"),
        ({"s/notes.txt": "", "m/a.png": MASK}, "no score maps"),
        ({"s/a.npy": SCORES}, "no such folder"),
        ({"s/a.jpg": GREY, "m/a.png": MASK}, "a.jpg: a score map must be npy, PNG or TIFF"),
        ({"s/a.png": cv2.applyColorMap(GREY, cv2.COLORMAP_JET), "m/a.png": MASK}, "a.png: it is a colour heat map"),
        ({"s/a.png": b"", "m/a.png": MASK}, "a.png: not an image"),
        ({**PAIR, "s/a.npy": np.dstack([GREY] * 3)}, "a.npy: .* colour heat map"),
        ({**PAIR, "s/a.npy": SCORES + np.nan}, "a.npy: .* NaN"),
        ({**PAIR, "s/a.npy": SCORES * 9}, "a.npy has scores outside 0..1"),
        ({**PAIR, "s/a.npy": SCORES.T}, "a.npy .* swap its width and height"),
        ({**PAIR, "s/a.npy": SCORES[0]}, "a.npy: a score map is H x W"),
        ({**PAIR, "s/a.npy": b"\x93NUMPY"}, "a.npy: not a whole npy file"),
        ({**PAIR, "s/a.npy": np.array([[None]])}, "a.npy: not a whole npy file of numbers"),
        ({**PAIR, "m/a.png": b"text"}, "a.png: not a JPEG, PNG"),
        ({"s/a.npy": SCORES, "m/a.jpg": MASK * 9}, "a.jpg: JPEG has blurred"),
        ({**PAIR, "m/a.png": np.dstack([MASK * 0, MASK, MASK])}, "a.png: it is in colour"),
        ({**PAIR, "m/a.png": np.dstack([MASK * 0] * 3 + [MASK * 255])}, "a.png: it is drawn in its transparency"),
        ({"s/a.npy": SCORES, "m/a.xml": "<annotation>"}, "a.xml: not valid XML"),
        ({**PAIR, "trained": "\n"}, "trained: it lists no view"),
        ({**PAIR, "trained": "a\nb"}, "trained, line 2: b is no view"),
        ({"s/good/0.npy": SCORES, "s/x/0.npy": SCORES, "m/x/0.png": MASK, "trained": "0"}, "fits several views"),
        ({"s/good/0.npy": SCORES, "s/x/0.npy": SCORES, "m/x/0.png": MASK, "trained": "train/good/0"}, "is no view"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_files_are_named(tmp_path, files, message):
    with pytest.raises((ValueError, OSError), match=message):
        count(*save(tmp_path, files), trained=tmp_path / "trained" if "trained" in files else None)


def test_skipped_files_are_not_counted_as_good(tmp_path):
    result = count(*save(tmp_path, {**PAIR, "s/b.npy": CLEAN, "m/c.png": MASK}), skip_unpaired=True)
    assert (cells(result), result["views"]) == ((1, 1, 1, 0), 1)
    assert "Left out as unpaired: 2" in result["notes"][0]


def test_maps_of_one_split_pair_with_their_source(tmp_path):
    write_voc(synthetic_source(designs=3, photos_per_class=1), tmp_path / "m")
    samples = split_samples(open_source(tmp_path / "m"))["test"]
    for sample in samples:
        scores = np.zeros(sample.size[::-1], np.uint8)
        for x0, y0, x1, y1 in (shape.box for shape in sample.shapes[1:]):
            scores[(y0 + y1) // 2, (x0 + x1) // 2] = 255
        save(tmp_path, {f"s/{sample.name.removesuffix('.jpg')}.png": scores})
    result = count(tmp_path / "s", tmp_path / "m")
    defects = sum(len(sample.shapes) for sample in samples)
    assert cells(result) == (defects - len(samples), len(samples), 0, len(samples))
    assert "test split" in result["notes"][0]


def test_command(cli, mvtec, tmp_path):
    files = "--csv", tmp_path / "counts.csv", "--report", tmp_path / "counts.html"
    result = json.loads(cli("count", *mvtec, "--json", "--threshold", "0.5", "--defect-class", "1", *files).stdout)
    assert result == count(*mvtec, defect_class=1)
    rows = list(csv.DictReader((tmp_path / "counts.csv").read_text().splitlines()))
    assert [row["outcome"] for row in rows] == [row["outcome"] for row in result["counts"]]
    assert [rows[1][key] for key in ("view", "x0", "y0", "x1", "y1")] == ["crack/000.npy", "4", "3", "6", "5"]
    assert "crack/000.npy" in (tmp_path / "counts.html").read_text()

    text = cli("count", *mvtec, "--threshold", "best", "--upper-threshold", "1", "--area-threshold", "0.5").stdout
    for expected in "(fitted on this data)", "intermediate", "vanish at margin 3", "Over pixels", "folder `good`":
        assert expected in text

    failed = cli("count", *mvtec, "--config", "untrained-views")
    assert (failed.returncode, failed.stdout, failed.stderr.count("\n")) == (2, "", 1)
    assert "--trained" in failed.stderr


def test_counting_loads_no_heavy_library(mvtec):
    heavy = "{'torch', 'evaluate', 'datasets', 'pandas', 'cv2'}"
    code = f"import sys, pcb_baseline; pcb_baseline.count(*sys.argv[1:]); print({heavy} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code, *mvtec], text=True).strip() == "set()"
