import os
import pickle
import shutil
import time
from collections import Counter

import pytest
from support.exports import BOX, boxes, encode, field, noise, opened, photo, photos, voc, voc_set, write, write_zip

from pcb_boards.catalog import ENTRIES
from pcb_boards.catalog.entry import Entry, Identity, Release
from pcb_boards.importing import samples
from pcb_boards.records import SourceOptions
from pcb_boards.sources import open_source
from pcb_boards.storage import cache
from pcb_boards.storage.files import list_files
from pcb_boards.storage.outputs import staged_folder
from pcb_precision import CLASSES

HRIPCB = {"01_short_02": "Short", "04_open_circuit_11": "Open_circuit"}


def hripcb(image="images/{folder}/{name}.jpg", annotation="Annotations/{folder}/{name}.xml"):
    files = photos("PCB_USED/01.JPG", "PCB_USED/04.JPG")
    for name, folder in HRIPCB.items():
        parts = {"name": name, "folder": folder, "label": folder.lower()}
        files[image.format(**parts)] = photo(name)
        files[annotation.format(**parts)] = voc(folder.lower(), filename=f"{name}.jpg")
        files[f"rotation/{folder}_rotation/{name}.jpg"] = photo(folder)
        files[f"rotation/{folder}_angles.txt"] = f"{name}\t-3\n"
    return files


def inside(folder, files):
    return {f"{folder}/{name}": content for name, content in files.items()}


@pytest.mark.parametrize(
    "files",
    [
        hripcb(),
        inside("PCB_DATASET", hripcb()) | {"README.md": "Hello"},
        hripcb("{name}.jpg", "{name}.xml"),
        hripcb("{folder}/{label}01.jpg", "{folder}/{label}01_annotation.xml"),
    ],
)
def test_every_layout_of_hripcb_is_the_same_source(tmp_path, files):
    source = opened(tmp_path / "copy", files)
    assert (source.kind, source.name, source.offsets) == ("hripcb", "HRIPCB (2 of 693 photos)", True)
    assert source.classes == CLASSES
    assert [(s.photo, s.board, s.template.name[-6:], s.image.read_bytes()) for s in source.samples] == [
        (name, name[:2], f"{name[:2]}.JPG", photo(name)) for name in sorted(HRIPCB, key=HRIPCB.get)
    ]
    assert source.fingerprint == opened(tmp_path / "official", hripcb()).fingerprint


def test_a_turned_copy_never_stands_in_for_a_missing_photo(tmp_path):
    files = hripcb()
    del files["images/Short/01_short_02.jpg"]
    with pytest.raises(ValueError, match=r"01_short_02\.xml: its photo is missing"):
        opened(tmp_path, files)


def test_hripcbs_boards_are_not_taken_for_crops(tmp_path):
    with pytest.raises(ValueError, match="whole boards without their boxes"):
        opened(tmp_path, {"Short/01_short_02.jpg": encode(noise(0, 1100, 1100))})


@pytest.mark.parametrize("start", ["", "PCBData"])
def test_deeppcb(tmp_path, start):
    files = {}
    for scan, listing in (("00041000", "trainval"), ("20085291", "test")):
        folder = f"group{scan[:5]}/{scan[:5]}"
        files |= photos(f"{folder}/{scan}_test.jpg", f"{folder}/{scan}_temp.jpg")
        files[f"{folder}_not/{scan}.txt"] = "40 20 80 50 1\r\n40,20,80,50,6\r\n"
        files[f"{listing}.txt"] = f"{folder}/{scan}.jpg {folder}_not/{scan}.txt"
    source = open_source(write(tmp_path, inside("PCBData", files) | {"LICENSE": ""}) / start)
    assert (source.kind, source.offsets, source.left_out) == ("deeppcb", False, ())
    assert source.classes == (*CLASSES[1:], "pin_hole")
    assert boxes(source)["PCBData/group00041/00041/00041000_test.jpg"] == [("open_circuit", BOX), ("pin_hole", BOX)]
    assert [(s.photo, s.board, s.split, s.template.name[-17:]) for s in source.samples] == [
        ("00041000", "00041", "train", "00041000_temp.jpg"),
        ("20085291", "20085", "test", "20085291_temp.jpg"),
    ]


@pytest.mark.parametrize(
    "files",
    [voc_set("a/1.jpg", "b/1.jpg", "b/ü_roi_1.jpg"), photos("test/short/1.jpg", "test/spur/1.jpg"), hripcb()],
)
def test_place_order_and_packing_change_nothing(tmp_path, files):
    def facts(source):
        return source.name, source.fingerprint, source.left_out, source.notes, field(source, "photo")

    litter = {"__MACOSX/test_data/._1.xml": b"\0\5", "test_data/.DS_Store": b"\0"}
    backwards = dict(reversed(files.items()))
    copies = [
        write(tmp_path / "train" / "short", backwards),
        write_zip(tmp_path / "flat.zip", backwards),
        write_zip(tmp_path / "test_data.zip", inside("test_data", files) | litter),
        write_zip(tmp_path / "windows.zip", {f"x/{name}".replace("/", "\\"): data for name, data in files.items()}),
    ]
    expected = facts(opened(tmp_path / "plain", files))
    assert [facts(open_source(copy)) for copy in copies] == [expected] * len(copies)


def test_a_source_can_go_to_a_worker_process(tmp_path):
    source = pickle.loads(pickle.dumps(open_source(write_zip(tmp_path / "x.zip", voc_set("a.jpg")))))
    assert source.samples[0].image.read_bytes() == photo("a.jpg")


def test_our_own_outputs_and_looping_links_are_not_data(tmp_path):
    with staged_folder(tmp_path / "out", "inspection") as stage:
        write(stage, voc_set("marked.jpg"))
    (tmp_path / "again").symlink_to(tmp_path)
    source = opened(tmp_path, voc_set("a.jpg"))
    assert (list(boxes(source)), source.left_out) == (["a.jpg"], ())


def test_data_yaml_stands_for_its_folder(tmp_path):
    write(tmp_path, {"data.yaml": "names: [short]", "a.jpg": photo(), "a.txt": ""})
    assert boxes(open_source(tmp_path / "data.yaml")) == {"a.jpg": []}


@pytest.mark.parametrize(
    ("name", "message"), [("gone", "no such folder"), ("a.jpg", "not a folder or a whole zip"), ("empty", "no photos")]
)
def test_what_is_no_source(tmp_path, name, message):
    write(tmp_path, {"a.jpg": photo(), "empty/.keep": ""})
    with pytest.raises((ValueError, OSError), match=f"{name}: .*{message}"):
        open_source(str(tmp_path / name))


def test_options_apply_to_synthetic_boards():
    source = open_source("synthetic", SourceOptions(offsets=False, board_pattern=r"_(\d+)\."))
    assert (source.offsets, source.samples[0].board) == (False, "01")


@pytest.fixture
def remembered(tmp_path, monkeypatch):
    """A source that is in the cache, and a list that grows whenever files are really read."""
    write(tmp_path, voc_set("k_1.jpg", "k_2.jpg") | photos("templates/k.jpg"))
    reads, read_source = [], samples.read_source
    monkeypatch.setattr(samples, "read_source", lambda *given, **named: reads.append(1) or read_source(*given, **named))
    time.sleep(0.05)  # files newer than a tick of the file system's clock are not trusted
    return open_source(tmp_path), reads


def test_an_unchanged_source_is_read_once(tmp_path, remembered):
    source, reads = remembered
    assert (open_source(tmp_path), len(reads)) == (source, 1)


def edit_keeping_size_and_time(path, old, new):
    before = path.stat()
    path.write_bytes(path.read_bytes().replace(old, new, 1))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


@pytest.mark.parametrize(
    "change",
    [
        lambda folder: edit_keeping_size_and_time(folder / "k_1.xml", b"40", b"41"),
        lambda folder: edit_keeping_size_and_time(folder / "k_1.jpg", b"JFIF\0\1\1\0", b"JFIF\0\1\1\1"),
        lambda folder: (folder / "k_1.xml").unlink(),
        lambda folder: shutil.copy(folder / "k_1.jpg", folder / "templates/k.jpg"),
        lambda folder: write(folder, {"test.txt": "k_1"}),
    ],
)
def test_any_change_of_a_file_is_seen(tmp_path, remembered, change):
    change(tmp_path)
    assert open_source(tmp_path).fingerprint != remembered[0].fingerprint


@pytest.mark.parametrize("options", [{"offsets": True}, {"board_pattern": r"\d"}, {"photo_pattern": "k"}])
def test_any_change_of_an_option_is_seen(tmp_path, remembered, options):
    assert open_source(tmp_path, SourceOptions(**options)).fingerprint != remembered[0].fingerprint


@pytest.mark.parametrize("payload", [b"junk", pickle.dumps(Counter())])
def test_a_cache_entry_that_is_no_source_is_made_again(tmp_path, remembered, payload):
    entry = max((cache.cache_folder() / "sources").iterdir(), key=lambda path: path.stat().st_mtime_ns)
    entry.write_bytes(entry.read_bytes().partition(b"\x80")[0] + payload)
    assert (open_source(tmp_path), len(remembered[1])) == (remembered[0], 2)


@pytest.mark.parametrize(
    ("folder", "kind", "files", "photos", "boxes_by_split", "templates"),
    [
        ("hripcb-rebuilt", "hripcb", 693, 693, {None: 2953}, 10),
        ("hripcb-originals", "hripcb", 162, 162, {None: 670}, 7),
        ("deeppcb", "deeppcb", 1500, 1500, {"train": 6873, "test": 3140}, 1500),
        ("samples/roboflow-yolo", "own", 15, 6, {"train": 39, "test": 3}, 0),  # one picture comes twice
        ("samples/class-folders", "own", 46, 11, {"test": 46}, 0),  # 8 of its 51 crops are one file, in 3 classes
        ("samples/labelme", "own", 1, 1, {None: 2}, 0),
    ],
)
def test_real_data(real_data, folder, kind, files, photos, boxes_by_split, templates):
    source = open_source(real_data / folder)
    assert (source.kind, len(source.samples), len({s.photo for s in source.samples})) == (kind, files, photos)
    assert Counter(sample.split for sample in source.samples for _ in sample.shapes) == boxes_by_split
    assert len({sample.template for sample in source.samples} - {None}) == templates


def test_a_drive_without_inode_numbers_keeps_its_subfolders(tmp_path, monkeypatch):
    write(tmp_path, voc_set("a/b/1.jpg", "c/2.jpg"))
    stat = os.stat
    monkeypatch.setattr(
        os, "stat", lambda *given, **named: os.stat_result((*stat(*given, **named)[:1], 0, 0, *[0] * 7))
    )
    assert len(list_files(tmp_path)) == 4


def test_a_further_named_dataset_is_one_entry(tmp_path, monkeypatch):
    class Lab(Entry):
        def identify(self, annotated):
            return Identity(annotated.path[-6:-4], annotated.path[-6], f"lab/{annotated.path[-6:]}")

    entry = Lab("lab", "Lab", "", "", release=Release("a/b", "0", 3, 3), classes=("short", "spur"), offsets=True)
    monkeypatch.setitem(ENTRIES, "lab", entry)
    source = opened(tmp_path, voc_set("x/a1.jpg", "y/b1.jpg"))
    assert (source.name, source.classes, source.offsets) == ("Lab (2 of 3 photos)", ("short", "spur"), True)
    assert field(source, "board") == {"lab/a1.jpg": "a", "lab/b1.jpg": "b"}
