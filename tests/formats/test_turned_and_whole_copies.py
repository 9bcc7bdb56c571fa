"""Copies that no upright layout of defects gives away: turned or cut ones, good boards and ready crops."""

import io
from dataclasses import replace

import cv2
import numpy as np
import pytest
from PIL import Image
from scipy.spatial.distance import cdist
from support.exports import CHANGES, changed_copy, encode, field, noise, opened, voc
from support.moved_copies import CUTS, TURNS, TURNS_ABOUT_THE_MIDDLE, boards_with_fixed_boxes, cut, turned

from pcb_boards.crop_sets import cut_crops, split_rows
from pcb_boards.images import read_image, read_thumbnail
from pcb_boards.importing.layouts import Layouts
from pcb_boards.records import BadFiles, MemoryFile, Shape
from pcb_boards.synthetic import synthetic_source

SOURCE = synthetic_source(designs=1, photos_per_class=1, good_photos=10)
GOOD = [sample for sample in SOURCE.samples if not sample.shapes]
BAD = [sample for sample in SOURCE.samples if sample.shapes][:3]


def files_of(name, pair):
    return dict(zip((f"{name}.jpg", f"{name}.xml"), pair, strict=True))


def originals(samples, folder=""):
    pairs = ((s.image.read_bytes(), voc(*((each.label, each.box) for each in s.shapes), size=s.size)) for s in samples)
    return {name: data for at, pair in enumerate(pairs) for name, data in files_of(f"{folder}a{at}", pair).items()}


def most_central(sample, count):
    shapes = sorted(sample.shapes, key=lambda shape: np.hypot(*np.subtract(shape.box[:2], np.divide(sample.size, 2))))
    return replace(sample, shapes=tuple(shapes[:count]))


def crop(seed):
    return Image.fromarray(noise(seed, 6, 5)).resize((60, 50), Image.Resampling.BICUBIC)


@pytest.mark.parametrize("defects", [1, 2, None])
@pytest.mark.parametrize("turn", TURNS)
def test_a_turned_copy_is_found_by_its_defects(tmp_path, turn, defects):
    samples = [most_central(sample, defects) for sample in BAD]
    files = originals(samples)
    for at, sample in enumerate(samples):
        files |= files_of(f"b{at}", turned(sample, **TURNS[turn]))
    assert field(opened(tmp_path, files), "photo") == {f"{k}{at}.jpg": f"a{at}" for k in "ab" for at in range(3)}


@pytest.mark.parametrize("change", CUTS)
def test_a_cut_copy_is_found_by_the_defects_that_it_shares(tmp_path, change):
    files = originals(BAD)
    names = [f"b{at}" for at in range(3)]
    for name, sample in zip(names, BAD, strict=True):
        files |= files_of(name, cut(sample, **CUTS[change]))
    photos = field(opened(tmp_path, files), "photo")
    assert [photos[f"{name}.jpg"] for name in names] == [photos[f"a{at}.jpg"] for at in range(3)] == ["a0", "a1", "a2"]


def test_overlapping_tiles_end_in_one_split_and_none_is_lost(tmp_path):
    files = originals(BAD[1:], "train/") | files_of("train/x", cut(BAD[0], around=(30, 60, 90, 40)))
    files |= files_of("test/y", cut(BAD[0], around=(70, 25, 50, 75)))
    splits = field(opened(tmp_path, files), "split")
    assert splits == {"train/a0.jpg": "train", "train/a1.jpg": "train", "train/x.jpg": "test", "test/y.jpg": "test"}


def test_tiles_that_share_only_a_defect_on_the_edge_are_one_photo(tmp_path):
    files = originals(BAD[2:])
    for name, sample in (("x", BAD[0]), ("y", BAD[1])):
        files |= files_of(f"{name}1", cut(sample, around=(0, 60, 90, 40)))
        files |= files_of(f"{name}2", cut(sample, around=(0, 35, 60, 75)))
    photos = field(opened(tmp_path, files), "photo")
    assert photos["x1.jpg"] == photos["x2.jpg"] != photos["y1.jpg"] == photos["y2.jpg"]


def test_a_long_chain_of_overlapping_tiles_is_one_photo(tmp_path):
    random, strip = np.random.default_rng(0), cv2.resize(noise(0, 400, 20), (4000, 200), interpolation=cv2.INTER_CUBIC)
    boxes, files = [(x + 35, y, x + 65, y + 30) for x in range(0, 4000, 100) for y in [random.integers(20, 150)]], {}
    for left in range(0, 3900, 100):
        own = (("spur", (x0 - left, y0, x1 - left, y1)) for x0, y0, x1, y1 in boxes if left < x0 < left + 200)
        files |= files_of(left, (encode(strip[:, left : left + 200], quality=90), voc(*own, size=(200, 200))))
    assert len(set(field(opened(tmp_path, files), "photo").values())) == 1


@pytest.mark.parametrize("change", CUTS)
def test_the_same_boxes_cut_from_another_board_are_no_copy(tmp_path, change):
    other = replace(BAD[0], image=MemoryFile("other", encode(cv2.resize(noise(0), BAD[0].size))))
    files = originals(BAD[:1]) | files_of("a0_tile", cut(other, **CUTS[change]))
    assert len(set(field(opened(tmp_path, files), "photo").values())) == 2


@pytest.mark.parametrize("joints", [1, 5])
@pytest.mark.parametrize("moves", ["shifted", "turned", None])
def test_boards_with_the_same_fixed_boxes_are_not_cuts_or_turns_of_each_other(tmp_path, moves, joints):
    files = boards_with_fixed_boxes(BAD[0], 40, moves, joints)
    photos = field(
        opened(
            tmp_path,
            files
            | {"copy.jpg": encode(Image.open(io.BytesIO(files["7.jpg"])), quality=95), "copy.xml": files["7.xml"]},
        ),
        "photo",
    )
    assert photos["copy.jpg"] == photos["7.jpg"]
    assert len(set(photos.values())) == 40


def test_many_turned_copies_of_one_photo_are_one(tmp_path):
    files = originals(BAD)
    for angle in range(9, 360, 18):
        files |= files_of(f"b{angle}", turned(BAD[0], angle, expand=True))
    assert set(field(opened(tmp_path, files), "photo").values()) == {"a0", "a1", "a2"}


def test_turned_copies_find_each_other_without_their_original(tmp_path):
    files = originals(BAD[1:]) | files_of("x", turned(BAD[0], 9)) | files_of("y", turned(BAD[0], -14))
    assert field(opened(tmp_path, files), "photo") == {"a0.jpg": "a0", "a1.jpg": "a1", "x.jpg": "x", "y.jpg": "x"}


def test_the_same_layout_with_other_pixels_is_no_turned_copy(tmp_path):
    other = replace(BAD[0], image=MemoryFile("other", encode(cv2.resize(noise(0), BAD[0].size))))
    assert (
        len(set(field(opened(tmp_path, originals(BAD[:1]) | files_of("b", turned(other, 20))), "photo").values())) == 2
    )


@pytest.mark.parametrize("count", [4, 40])
@pytest.mark.parametrize("grain", [0, 8])
def test_like_marks_on_a_plain_ground_are_no_copies(tmp_path, count, grain):
    random, files = np.random.default_rng(0), {}
    for at, (x, y) in enumerate(random.integers(20, 150, (count, 2)).tolist()):
        pixels = random.normal(90, grain, (200, 200, 3)).astype("uint8")
        pixels[y + 4 : y + 26, x + 4 : x + 16] = 230
        files |= files_of(at, (encode(pixels), voc(("spur", (x, y, x + 20, y + 30)), size=(200, 200))))
    assert len(set(field(opened(tmp_path, files), "photo").values())) == count


def test_one_look_on_every_track_is_a_class_and_no_photo(tmp_path):
    files = {}
    for at in range(40):
        pixels, (x, y) = np.full((200, 200, 3), 40, "uint8"), (30 + 3 * at, 40 * (1 + at % 3))
        pixels[np.arange(200) % 40 < 16] = 200
        pixels[y : y + 16, x : x + 8] = 40
        files |= files_of(at, (encode(pixels), voc(("open", (x - 8, y - 4, x + 16, y + 20)), size=(200, 200))))
    assert len(set(field(opened(tmp_path, files), "photo").values())) > 30


@pytest.mark.parametrize("seed", range(5))
def test_boxes_and_pictures_of_any_shape_are_searched(tmp_path, seed):
    random, files = np.random.default_rng(seed), {}
    for at, size in enumerate([(64, 64), (3000, 20), (9, 700), (5, 5), (300, 200), (300, 200)]):
        starts = random.integers(0, np.subtract(size, 1), (random.choice([1, 3, 400]), 2))
        ends = np.minimum(starts + 2 ** random.integers(0, 8, starts.shape), np.subtract(size, 1))
        boxes = (("spur", tuple(box)) for box in np.hstack([starts, ends]).tolist())
        files |= files_of(at, (encode(cv2.resize(noise(at), size)), voc(*boxes, size=size)))
    assert len(opened(tmp_path, files).samples) == 6


@pytest.mark.parametrize("count", [1, 2, 30, 600])
def test_the_nearest_neighbours_are_those_of_a_full_search(count):
    corners = np.random.default_rng(count).uniform(0, 10_000, (3, count, 2)).astype(int)
    pictures = [replace(BAD[0], shapes=[Shape("spur", (x, y, x + 2, y + 2)) for x, y in own]) for own in corners]
    found = Layouts(pictures).neighbours.reshape(3, count, -1)[2, :, : min(count - 1, 4)] - 2 * count
    distances = cdist(corners[2], corners[2])
    assert np.allclose(np.take_along_axis(distances, found, axis=1), np.sort(distances)[:, 1:5])


def test_a_damaged_photo_among_them_is_named_when_its_crops_are_cut(tmp_path):
    files = originals(BAD)
    files["a1.jpg"] = files["a1.jpg"][:20_000] + b"\xff\xd9"
    with pytest.raises(BadFiles, match=r"a1\.jpg"):
        cut_crops(split_rows(opened(tmp_path, files), "paper", "all", 0))


@pytest.mark.parametrize("shots", [1, 10])
@pytest.mark.parametrize("change", [*CHANGES, *TURNS_ABOUT_THE_MIDDLE])
def test_a_copy_of_a_good_board_joins_its_own_shot(tmp_path, change, shots):
    copy = changed_copy(GOOD[0], **CHANGES[change]) if change in CHANGES else turned(GOOD[0], **TURNS[change])
    photos = field(opened(tmp_path, originals([*GOOD[:shots], BAD[0]]) | files_of("b", copy)), "photo")
    assert photos["b.jpg"] == photos["a0.jpg"] != photos[f"a{shots}.jpg"]
    assert len(set(photos.values())) > 0.7 * shots


def test_shots_that_differ_by_noise_alone_keep_their_own_splits(tmp_path):
    board, random = cv2.resize(noise(0, 20, 10), (200, 100)), np.random.default_rng(0)
    files = originals(BAD[:1], "test/")
    for name in (f"{split}/{at:03}" for split in ("train", "test") for at in range(6)):
        files |= files_of(
            name, (encode((board + random.normal(0, 3, board.shape)).clip(0, 255).astype("uint8")), voc())
        )
    source = opened(tmp_path, files)
    assert len(source.samples) == len({sample.photo for sample in source.samples}) == 13
    assert all(sample.name.startswith(sample.split) for sample in source.samples)


def test_what_only_looks_like_a_held_out_picture_is_moved_and_not_dropped(tmp_path):
    files = {f"train/short/{at}.png": encode(crop(at), "PNG") for at in range(3)}
    source = opened(tmp_path, files | {"test/short/x.jpg": encode(crop(0).transpose(0), quality=90)})
    assert {name for name, split in field(source, "split").items() if split == "test"} == {
        "train/short/0.png",
        "test/short/x.jpg",
    }
    assert (len(source.samples), source.left_out) == (4, ())


@pytest.mark.parametrize(
    "change",
    [
        lambda picture, at: picture.rotate(7 + 23 * at, Image.Resampling.BILINEAR),
        lambda picture, at: picture.rotate(7 + 23 * at, Image.Resampling.BILINEAR, expand=True),
        lambda picture, at: picture.resize((64, 64)).rotate(7 + 23 * at, fillcolor="grey"),
        lambda picture, at: picture.convert("L").transpose(at % 7),
        lambda picture, at: picture.rotate(30) if at % 2 else picture.point(lambda v: v**2 / 255),
    ],
    ids=["turned", "on a larger canvas", "after a stretch", "grey", "two kinds"],
)
def test_many_copies_of_ready_crops(tmp_path, change):
    files = {f"short/{at}.png": encode(crop(at), "PNG") for at in range(80)}
    files |= {
        f"short/{of}-{at}.jpg": encode(change(crop(of), at), quality=80 + at) for of in (0, 1) for at in range(12)
    }
    photos = field(opened(tmp_path, files), "photo")
    assert photos == {name: name.removeprefix("short/").replace("-", ".").split(".")[0] for name in files}


@pytest.mark.parametrize("count", [8, 80])
@pytest.mark.parametrize("drift", [0, 0.5])
def test_shots_of_one_part_stay_apart_and_their_copies_are_found(tmp_path, count, drift):
    part, random = np.array(crop(0).resize((72, 72))), np.random.default_rng(0)
    shots = [cv2.getRectSubPix(part, (64, 64), random.normal(35.5, drift, 2).tolist()) for _ in range(count)]
    shots = [(shot + random.normal(0, 6, shot.shape)).clip(0, 255).astype("uint8") for shot in shots]
    files = {f"short/{at}.png": encode(shot, "PNG") for at, shot in enumerate(shots)}
    photos = field(opened(tmp_path, files | {"short/copy.png": encode(shots[0][::-1], "PNG")}), "photo")
    assert photos["short/copy.png"] == photos["short/0.png"]
    assert len(set(photos.values())) > 0.7 * count


def test_a_class_of_one_crop_and_its_turned_copies_is_one_photo(tmp_path):
    files = {f"short/{at}.jpg": encode(crop(0).transpose(at), quality=85) for at in range(7)}
    assert len(set(field(opened(tmp_path, files), "photo").values())) == 1


@pytest.mark.parametrize("size", [(1001, 523), (300, 131), (20, 9)])
@pytest.mark.parametrize("orientation", [1, 6])
def test_a_thumbnail_shows_the_whole_upright_photo(size, orientation):
    exif = Image.Exif()
    exif[0x112] = orientation
    file = MemoryFile("a", encode(cv2.resize(noise(0, 5, 4), size), exif=exif, quality=95))
    expected = Image.fromarray(read_image(file)).resize((32, 32), Image.Resampling.BILINEAR)
    assert abs(read_thumbnail(file, 32).astype(int) - expected).mean() < 1.5


@pytest.mark.parametrize("angle", [50, 77, -63])
def test_two_defects_are_enough_where_a_turn_leaves_little_but_fill(tmp_path, angle):
    """A long board, whose fine pattern its thumbnails cannot show."""
    files = {}
    for seed in range(3):
        board = cv2.resize(noise(seed, 300, 50), (2400, 400), interpolation=cv2.INTER_CUBIC)
        shapes = tuple(
            Shape("spur", (x, y + 9 * seed, x + 36, y + 9 * seed + 36)) for x, y in ((1120, 90), (1260, 230))
        )
        sample = replace(BAD[0], image=MemoryFile("board", encode(board, quality=95)), shapes=shapes, size=(2400, 400))
        files |= files_of(f"a{seed}", turned(sample, 0)) | files_of(f"b{seed}", turned(sample, angle))
    assert field(opened(tmp_path, files), "photo") == {f"{k}{at}.jpg": f"a{at}" for k in "ab" for at in range(3)}
