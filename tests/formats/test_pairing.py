import pytest
from support.exports import BOX, YOLO_BOX, boxes, coco, encode, noise, opened, photo, photos, reasons, voc, voc_set

from pcb_boards.records import BadFiles


def labels(source):
    return {name: found[0][0] for name, found in boxes(source).items()}


@pytest.mark.parametrize(
    ("image", "annotation", "recorded"),
    [
        ("JPEGImages/a.jpg", "Annotations/a.xml", "a"),
        ("a.JPG", "xml/A.XML", "a.png"),
        ("images/v1.2.board.jpg", "labels/v1.2.board.xml", "v1.2.board"),
        ("images/a.jpg", "a.jpg.xml", ""),
        ("images/a.jpg", "a_annotation.xml", "b.jpg"),
        ("images/a.jpg", "0001.xml", "C:\\old\\a.jpg"),
        ("Pru\u0308fung.jpg", "Pr\u00fcfung.xml", ""),
        ("golden/a.jpg", "golden/a.xml", ""),
        ("high_temp.jpg", "high_temp.xml", ""),
    ],
)
def test_an_annotation_finds_its_photo(tmp_path, image, annotation, recorded):
    files = voc_set("b.jpg", label="spur") | {image: photo(), annotation: voc("short", filename=recorded)}
    source = opened(tmp_path, files)
    assert {s.shapes[0].label: s.image.read_bytes() for s in source.samples} == {
        "short": photo(),
        "spur": files["b.jpg"],
    }


@pytest.mark.parametrize(
    ("image", "annotation"),
    [
        ("{}/1.jpg", "{}/1.xml"),
        ("{}/pics/1.jpg", "{}/marks/1.xml"),
        ("images/{}/1.jpg", "{}/labels/1.xml"),
        ("raw/{}/1.jpg", "export/v2/{}/1.xml"),
    ],
)
@pytest.mark.parametrize("folders", [("train", "test"), ("line a", "line b")])
def test_folders_tell_repeated_stems_apart(tmp_path, image, annotation, folders):
    expected = dict(zip(map(image.format, folders), ("short", "spur"), strict=True))
    files = {annotation.format(folder): voc(label) for folder, label in zip(folders, expected.values(), strict=True)}
    assert labels(opened(tmp_path, photos(*expected) | files)) == expected


def test_a_coco_file_is_about_the_split_in_its_name(tmp_path):
    files = {
        f"annotations/instances_{split}.json": coco({"1.jpg": [1]}, {1: split}) for split in ("train2017", "val2017")
    }
    source = opened(tmp_path, photos("train2017/1.jpg", "val2017/1.jpg") | files)
    assert labels(source) == {"train2017/1.jpg": "train2017", "val2017/1.jpg": "val2017"}


def test_a_mask_of_the_same_name_is_not_the_photo(tmp_path):
    source = opened(tmp_path, photos("JPEGImages/a.jpg", "SegmentationClass/a.png") | {"Annotations/a.xml": voc("x")})
    assert list(labels(source)) == ["JPEGImages/a.jpg"]


@pytest.mark.parametrize(
    ("files", "bad", "reason"),
    [
        (photos("test/1.jpg") | {"train/1.xml": voc("x")}, "train/1.xml", "its photo is missing"),
        (voc_set("b/1.jpg", "a/2.jpg") | {"a/1.xml": voc("x")}, "a/1.xml", "its photo is missing"),
        (voc_set("1.jpg") | {"2.xml": voc("short", filename="1.jpg")}, "2.xml", "its photo is missing"),
        (photos("images/2.jpg", "templates/1.jpg") | {"1.xml": voc("x")}, "1.xml", "its photo is missing"),
        (photos("images/1.jpg") | {"labels/1.txt": "", "labels/2.txt": ""}, "labels/2.txt", "its photo is missing"),
        (photos("1.jpg") | {"1.txt": "", "2.txt": f"0 {YOLO_BOX}"}, "2.txt", "its photo is missing"),
        (photos("1.jpg") | {"c.json": coco({"1.jpg": [1], "2.jpg": [1]})}, "c.json", "its photo is missing"),
        (photos("1.jpg", "1.png") | {"1.xml": voc("x")}, "1.xml", "it fits several photos"),
    ],
)
def test_an_annotation_never_takes_another_photo(tmp_path, files, bad, reason):
    with pytest.raises(BadFiles) as refusal:
        opened(tmp_path, files)
    assert reasons(refusal.value.files) == {bad: reason}


def test_two_annotations_of_one_photo_must_agree(tmp_path):
    assert boxes(opened(tmp_path, voc_set("a.jpg") | {"copy/a.xml": voc("short")})) == {"a.jpg": [("short", BOX)]}
    with pytest.raises(BadFiles, match=r"copy/a\.xml: another annotation of its photo differs"):
        opened(tmp_path, {"copy/a.xml": voc("spur")})


def test_formats_may_be_mixed(tmp_path):
    yolo = {"a.txt": f"0 {YOLO_BOX}", "b.txt": f"0 {YOLO_BOX}", "classes.txt": "spur"}
    source = opened(tmp_path, voc_set("a.jpg") | photos("b.jpg") | yolo)
    assert labels(source) == {"a.jpg": "short", "b.jpg": "spur"}
    assert reasons(source.left_out) == {"a.txt": "its photo is annotated in another format too"}


def test_all_bad_files_are_listed_at_once_or_skipped(tmp_path):
    whole, png = photo(), encode(noise(0), "PNG")
    damaged = {
        "cut.jpg": whole[:-200],
        "cut_and_closed.jpg": whole[:3000] + b"\xff\xd9",  # only decoding shows this one
        "cut_png.png": png[:-200],
        "empty.jpg": b"",
        "text.jpg": b"<html>Not found</html>",
    }
    files = voc_set("good.jpg", "linked.jpg", *damaged) | damaged | {"lost.xml": voc("short"), "new.jpg": photo(1)}
    del files["linked.jpg"]
    (tmp_path / "linked.jpg").symlink_to(tmp_path / "nowhere")
    bad = [*damaged, "linked.jpg", "lost.xml"]
    with pytest.raises(BadFiles, match=r"7 files cannot be used.*--skip-bad") as refusal:
        opened(tmp_path, files)
    assert [entry.name for entry in refusal.value.files] == sorted(bad)
    source = opened(tmp_path, {}, skip_bad=True)
    assert list(boxes(source)) == ["good.jpg"]
    assert list(reasons(source.left_out)) == sorted([*bad, "new.jpg"])
