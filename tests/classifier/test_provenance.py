"""What a score says of the designs and classes that its model learned."""

import json
import shutil

import pytest
from huggingface_hub import constants
from support.exports import opened
from support.moved_copies import turned_tile

import pcb_baseline
from pcb_baseline.results import wording
from pcb_boards.sources import open_source
from pcb_boards.splits import split_samples
from pcb_boards.synthetic import synthetic_source, write_voc
from pcb_precision import CLASSES

QUICK = {"epochs": 1, "inspector": False}
FOLD = "unseen-boards-0"


def with_first_release_record(model, folder):
    copy = shutil.copytree(model, folder, ignore=shutil.ignore_patterns("*.onnx"))
    record = json.loads((copy / "training.json").read_text())
    for key in ("design_marks", "private_marks", "classes", "inherited", "complete"):
        del record[key]
    (copy / "training.json").write_text(json.dumps(record))
    return copy


@pytest.fixture(scope="module")
def fold_model(boards):
    pcb_baseline.train(boards, boards.with_name("fold"), config=FOLD, model="scratch", **QUICK)
    return boards.with_name("fold")


@pytest.fixture(scope="module")
def other_photos(boards):
    """Of designs with the same names."""
    return write_voc(synthetic_source(seed=5, designs=3, photos_per_class=1), boards.with_name("other-photos"))


def test_a_paper_model_says_everywhere_that_it_trained_on_a_folds_designs(model, boards, tmp_path, cli):
    results = pcb_baseline.evaluate(model, boards, config=FOLD, report=tmp_path / "report.html")
    (design,) = results["boards"]
    assert (results["overlap"]["designs_trained_on"], results["overlap"]["designs_unseen"]) == ([design], False)
    for text in (cli("evaluate", model, boards, "--config", FOLD).stdout, (tmp_path / "report.html").read_text()):
        assert f"trained on these designs: {design}" in text


def test_a_model_inherits_its_bases_designs_into_its_card(model, boards, tmp_path):
    results = pcb_baseline.benchmark(boards, tmp_path / "out", config=FOLD, model=model, **QUICK)
    assert results["overlap"]["designs_unseen"] is False
    assert "trained on these designs" in (tmp_path / "out/model/README.md").read_text()


@pytest.mark.parametrize("is_first_release", [False, True])
def test_designs_are_called_unseen_only_when_the_record_shows_it(
    model, fold_model, boards, other_photos, tmp_path, is_first_release
):
    if is_first_release:
        model, fold_model = (with_first_release_record(m, tmp_path / m.name) for m in (model, fold_model))

    def unseen(model, source, config=FOLD):
        return pcb_baseline.evaluate(model, source, config=config)["overlap"]["designs_unseen"]

    assert unseen(fold_model, boards) is True
    assert unseen(fold_model, boards, "unseen-boards") is True  # the design that it trained on is left out whole
    assert unseen(model, boards) is False
    assert unseen(model, other_photos) is (None if is_first_release else False)
    results = pcb_baseline.evaluate(fold_model, other_photos, config=FOLD)
    assert results["overlap"]["designs_unseen"] is None
    assert "unknown whether these designs are new" in " ".join(wording.caveats(results))


@pytest.mark.parametrize(("labels", "is_known"), [(CLASSES, False), (list(map(str, range(1000))), True)])
def test_a_base_model_without_a_record_may_have_seen_the_test_boards(outside_model, boards, tmp_path, labels, is_known):
    results = pcb_baseline.benchmark(
        boards, tmp_path / "out", config=FOLD, model=outside_model("resnet", labels), **QUICK
    )
    assert (results["overlap"]["known"], results["overlap"]["designs_unseen"]) == (is_known, is_known or None)


def test_a_model_that_lacks_classes_says_which(outside_model, model, boards):
    results = pcb_baseline.evaluate(outside_model("resnet", ["Good", *CLASSES[2:]]), boards, config=FOLD)
    assert results["missing_classes"] == list(CLASSES[:2])
    assert f"has not learned {CLASSES[0]}, {CLASSES[1]}." in " ".join(wording.caveats(results))
    assert results["overlap"]["designs_unseen"] is None
    assert pcb_baseline.evaluate(model, boards)["missing_classes"] == []


def test_a_class_that_only_test_has_is_named_though_the_head_has_it(crop_files, tmp_path):
    places = ["train/short", "train/spur", "val/short", "val/spur", "test/short", "test/scratch"]
    for file, place in zip(crop_files, places * 2, strict=False):
        (tmp_path / "crops" / place).mkdir(parents=True, exist_ok=True)
        shutil.copy(file, tmp_path / "crops" / place)
    results = pcb_baseline.benchmark(tmp_path / "crops", tmp_path / "out", model="scratch", **QUICK)
    assert results["missing_classes"] == ["scratch"]


def test_turned_tiles_of_own_boards_are_known_where_the_model_was_trained(model, boards, tmp_path, monkeypatch):
    splits, files = split_samples(open_source(boards), "paper", 0), {}
    trained, new = (
        [s for s in splits[split] if s.shapes[0].label != "missing_hole"][:4] for split in ("train", "test")
    )
    for at, sample in enumerate(trained + new):
        files[f"{at}.jpg"], files[f"{at}.xml"] = turned_tile(sample, 33 + 40 * at, 1.2)
    tiles = opened(tmp_path / "tiles", files)
    for each in (model, model / "model.onnx"):
        results = pcb_baseline.evaluate(each, tiles, split="all")
        assert (results["overlap"], results["data"]["photos"]) == ({"known": True, "photos_left_out": 4}, len(new))

    monkeypatch.setattr(constants, "HF_HOME", str(tmp_path / "another machine"))
    assert "only where it was trained" in " ".join(wording.caveats(pcb_baseline.evaluate(model, tiles, split="all")))
    assert pcb_baseline.evaluate(model, boards)["overlap"] == {"known": True, "photos_left_out": 0}


def test_only_a_model_of_public_boards_carries_what_lies_around_its_defects(model, tmp_path):
    assert [file.name for file in model.rglob("*") if file.is_file() and b"discs:" in file.read_bytes()] == []
    pcb_baseline.train("synthetic", tmp_path / "public", model="scratch", shots=2, **QUICK)
    record = json.loads((tmp_path / "public/training.json").read_text())
    assert record["private_marks"] == [] and any(mark.startswith("discs:") for mark in record["photo_marks"])
