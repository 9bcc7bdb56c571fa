import re
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import datasets
import numpy as np
import pytest
from PIL import Image
from support.rows import pixels_of, rows_of

import pcb_defects
from pcb_boards.crop_sets import cut_crops, plan_crops
from pcb_boards.images import read_image
from pcb_boards.records import BadFiles, MemoryFile
from pcb_boards.splits import split_samples
from pcb_boards.synthetic import synthetic_source
from pcb_precision import CLASSES


@pytest.mark.parametrize("config", ["paper", "unseen-boards-1"])
def test_crop_configs_hold_the_planned_rows(small_source, config):
    loaded, plan = pcb_defects.load(small_source, config), plan_crops(small_source, config)
    assert isinstance(loaded, datasets.DatasetDict)
    assert list(loaded) == ["train", "val", "test"]
    for split, rows in plan.items():
        assert loaded[split].features["label"] == datasets.ClassLabel(names=list(CLASSES))
        assert np.array_equal(pixels_of(loaded[split]), cut_crops(rows))
        assert loaded[split].remove_columns("image").to_list() == [
            {
                "label": CLASSES.index(row.label),
                "crop_id": row.crop_id,
                "photo": row.photo,
                "board": row.board,
                "box": list(row.box),
                "offset": list(row.offset),
            }
            for row in rows
        ]


def test_boards_holds_whole_photos_and_good_ones_too(small_source):
    loaded = pcb_defects.load(small_source, "boards")
    assert sum(loaded.num_rows.values()) == 21
    for split, samples in split_samples(small_source, "boards").items():
        for row, sample in zip(loaded[split], samples, strict=True):
            assert np.array_equal(row["image"], read_image(sample.image))
            assert (row["photo"], row["board"], row["template"]) == (sample.photo, sample.board, f"{sample.board}.jpg")
            assert [(x, y, x + w, y + h) for x, y, w, h in row["objects"]["bbox"]] == [s.box for s in sample.shapes]
            assert [CLASSES[at] for at in row["objects"]["category"]] == [shape.label for shape in sample.shapes]


def test_streaming_and_processes_give_the_same_rows(voc, tmp_path, monkeypatch):
    monkeypatch.setattr(pcb_defects, "_PHOTOS_A_SHARD", 2)
    expected = rows_of(pcb_defects.load(voc))
    streamed = pcb_defects.load(voc, streaming=True)
    assert isinstance(streamed, datasets.IterableDatasetDict)
    assert streamed["train"].num_shards > 1
    assert rows_of(streamed) == expected
    in_processes = pcb_defects.load(voc, num_proc=2, cache_dir=tmp_path)
    assert len(in_processes["train"].cache_files) == 2
    assert rows_of(in_processes) == expected


def test_an_unchanged_source_is_read_from_the_cache_wherever_it_lies(voc, voc_copy, monkeypatch):
    first = pcb_defects.load(voc)
    monkeypatch.setattr(pcb_defects, "make_tables", None)
    assert pcb_defects.load(voc_copy).cache_files == first.cache_files


def relabel(folder):
    path = folder / "Annotations/syn01_short_01.xml"
    path.write_text(path.read_text().replace("<name>short", "<name>spur", 1))


def move_a_box(folder):
    path = folder / "Annotations/syn01_short_01.xml"
    path.write_text(re.sub(r"(?<=<xmin>)\d+", lambda x: str(int(x[0]) + 1), path.read_text(), count=1))


def repaint(folder):
    path = folder / "images/syn01_short_01.jpg"
    Image.fromarray(255 - read_image(path)).save(path)


def remove_a_photo(folder):
    for path in folder.glob("*/syn01_short_01.*"):
        path.unlink()


@pytest.mark.parametrize("change", [relabel, move_a_box, repaint, remove_a_photo])
def test_a_changed_file_never_gives_cached_rows(voc_copy, change):
    before = rows_of(pcb_defects.load(voc_copy))
    change(voc_copy)
    assert before != rows_of(pcb_defects.load(voc_copy)) == rows_of(pcb_defects.load(voc_copy, streaming=True))


@pytest.mark.parametrize(
    "setting", [{"split_seed": 1}, {"box_scale": 1.5}, {"offsets": True}, {"board_pattern": "(syn)"}]
)
def test_a_changed_setting_never_gives_cached_rows(voc, setting):
    assert rows_of(pcb_defects.load(voc)) != rows_of(pcb_defects.load(voc, **setting))


def test_changed_cropping_code_never_gives_cached_rows(voc, tmp_path):
    root = Path(pcb_defects.__file__).parent
    shutil.copy(root / "pcb_defects.py", tmp_path)
    crops = shutil.copytree(root / "pcb_boards", tmp_path / "pcb_boards") / "crops.py"
    crops.write_text(crops.read_text().replace("BILINEAR", "NEAREST"))
    out = tmp_path / "data"
    pcb_defects.build(voc, out)
    before = [pcb_defects.load(voc)["test"][0]["image"], datasets.load_dataset(str(out))["test"][0]["image"]]
    script = f"""
import datasets, pcb_defects
pcb_defects.build({str(voc)!r}, "data")
pcb_defects.load({str(voc)!r})["test"][0]["image"].save("0.png")
datasets.load_dataset({str(out)!r})["test"][0]["image"].save("1.png")
"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True, capture_output=True)
    for at, image in enumerate(before):
        assert not np.array_equal(image, read_image(tmp_path / f"{at}.png"))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"config": "unseen"}, "no config 'unseen'"),
        ({"config": "unseen-boards-4"}, "3 designs fill only"),
        ({"box_scale": 0}, "box_scale must be above 0"),
        ({"box_scale": float("nan")}, "box_scale must be above 0"),
        ({"skipbad": True}, "skipbad"),
    ],
)
def test_a_wrong_argument_is_named(small_source, arguments, message):
    with pytest.raises(ValueError, match=message):
        pcb_defects.load(small_source, **arguments)


def test_good_boards_alone_give_no_crops():
    with pytest.raises(ValueError, match="no defect is annotated"):
        pcb_defects.load(synthetic_source(designs=1, photos_per_class=0, good_photos=3))


@pytest.mark.parametrize("num_proc", [None, 2])
def test_corrupt_photos_of_all_splits_are_named_at_once(small_source, num_proc, monkeypatch):
    monkeypatch.setattr(pcb_defects, "_PHOTOS_A_SHARD", 2)
    corrupt = {rows[0].sample.name for rows in plan_crops(small_source).values()}
    samples = [replace(s, image=MemoryFile(s.name, b"")) if s.name in corrupt else s for s in small_source.samples]
    with pytest.raises(BadFiles) as raised:
        pcb_defects.load(replace(small_source, samples=tuple(samples)), num_proc=num_proc)
    assert {file.name for file in raised.value.files} == corrupt
