import io
import json
import pickle
import shutil
from dataclasses import replace

import datasets
import numpy as np
import pytest
from PIL import Image
from support.plans import sample, source_of
from support.rows import rows_of

import pcb_defects
from pcb_boards.crop_sets import cut_crops, plan_crops, rows_digest
from pcb_boards.images import read_image
from pcb_boards.parquet.reader import INDEX
from pcb_boards.records import MemoryFile, Shape
from pcb_boards.sources import open_source


def digests(source, *arguments):
    return [rows_digest(rows) for rows in plan_crops(source, *arguments).values()]


def test_a_built_folder_is_the_source_that_it_was_built_from(small_source, built):
    again = pickle.loads(pickle.dumps(open_source(built)))
    assert (again.name, again.kind, again.fingerprint) == ("synthetic", "synthetic", small_source.fingerprint)
    for arguments in (("paper", 0), ("paper", 4), ("unseen-boards-1", 0)):
        assert digests(again, *arguments) == digests(small_source, *arguments)
    assert np.array_equal(*(cut_crops(plan_crops(s)["test"], box_scale=1.5) for s in (again, small_source)))
    for ours, original in zip(again.samples, small_source.samples, strict=True):
        assert ours.image.read_bytes() == original.image.read_bytes()
        assert ours.template.read_bytes() == original.template.read_bytes()
        assert all(np.array_equal(a.mask, b.mask) for a, b in zip(ours.shapes, original.shapes, strict=True))


def test_a_folder_built_with_another_seed_keeps_that_split(small_source, tmp_path):
    pcb_defects.build(small_source, tmp_path / "data", split_seed=3)
    assert rows_of(pcb_defects.load(tmp_path / "data")) == rows_of(datasets.load_dataset(str(tmp_path / "data")))
    assert digests(open_source(tmp_path / "data")) == digests(small_source, "paper", 3) != digests(small_source)


def test_a_built_folder_can_be_built_again_in_place(built, tmp_path):
    copy = shutil.copytree(built, tmp_path / "data")
    pcb_defects.build(copy, copy)
    assert (copy / INDEX).read_bytes() == (built / INDEX).read_bytes()


def saved(image, kind, **options):
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


NOISE = np.random.default_rng(0).integers(0, 256, (40, 60, 3), np.uint8)
TURNED = Image.Exif()
TURNED[0x0112] = 6
PHOTOS = {
    "turned.jpg": saved(Image.fromarray(NOISE), "JPEG", exif=TURNED),
    "grey.jpg": saved(Image.fromarray(NOISE[..., 0]), "JPEG"),
    "deep.png": saved(Image.fromarray(NOISE[..., 0].astype(np.uint16) * 257), "PNG"),
    "palette.png": saved(Image.fromarray(NOISE).quantize(), "PNG"),
    "clear.png": saved(Image.fromarray(NOISE).convert("RGBA"), "PNG"),
    "scan.tif": saved(Image.fromarray(NOISE), "TIFF"),
}


def test_any_kind_of_photo_is_stored_as_we_see_it(tmp_path):
    outline = ((1.5, 2.0), (20.0, 2.0), (9.0, 30.25))
    samples = [
        replace(
            sample(name, [], name=name, split="test", size=read_image(file).shape[1::-1]),
            image=file,
            shapes=(Shape("short", (1, 2, 20, 31), outline),),
        )
        for name, data in sorted(PHOTOS.items())
        for file in [MemoryFile(name, data)]
    ]
    pcb_defects.build(source_of(samples), tmp_path / "data")
    rows = datasets.load_dataset(str(tmp_path / "data"), "boards", split="test")
    for original, row, again in zip(samples, rows, open_source(tmp_path / "data").samples, strict=True):
        assert np.array_equal(row["image"], read_image(original.image)), original.name
        assert np.array_equal(read_image(again.image), read_image(original.image))
        assert (again.shapes, again.split) == (original.shapes, "test")


def edit_index(folder, **changes):
    (folder / INDEX).write_text(json.dumps(json.loads((folder / INDEX).read_text()) | changes))


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda folder: next(folder.glob("boards/*")).unlink(), r"boards/.*parquet is missing"),
        (lambda folder: next(folder.glob("templates/*")).write_text("an LFS pointer"), "not the file that was built"),
        (lambda folder: (folder / INDEX).write_text("{"), f"{INDEX} is damaged"),
        (lambda folder: edit_index(folder, samples=[{}]), f"{INDEX} is damaged"),
        (lambda folder: edit_index(folder, file_sizes={}), f"{INDEX} is damaged"),
        (lambda folder: edit_index(folder, format_version=2), "a later release"),
    ],
)
def test_a_damaged_folder_is_named(built, tmp_path, damage, message):
    copy = shutil.copytree(built, tmp_path / "data")
    damage(copy)
    with pytest.raises(ValueError, match=message):
        open_source(copy)


def test_a_hub_id_is_read_from_the_hubs_cache(small_source, built, tmp_path, monkeypatch):
    repo, commit = tmp_path / "datasets--someone--pcb-defects", "a" * 40
    shutil.copytree(built, repo / "snapshots" / commit)
    (repo / "refs").mkdir()
    (repo / "refs/main").write_text(commit)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    assert open_source("someone/pcb-defects").fingerprint == small_source.fingerprint
    with pytest.raises(ValueError, match="someone/other"):
        open_source("someone/other")
