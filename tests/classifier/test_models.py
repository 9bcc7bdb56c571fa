import json
import shutil
import subprocess
import sys

import pytest
import torch
from PIL import Image
from safetensors.torch import load_file, save_file
from transformers import pipeline

import pcb_baseline
from pcb_boards.images import read_image
from pcb_boards.synthetic import synthetic_source, write_voc
from pcb_precision import CLASSES


def assert_predicts_as_pipeline(ours, folder, files):
    stock = [answer[0] for answer in pipeline("image-classification", str(folder))(list(map(str, files)))]
    answers = pcb_baseline.predict(ours, files)
    assert [answer["image"] for answer in answers] == list(map(str, files))
    assert [answer["label"] for answer in answers] == [answer["label"] for answer in stock]
    assert [answer["confidence"] for answer in answers] == pytest.approx([a["score"] for a in stock], abs=1e-4)


def test_a_stock_pipeline_predicts_what_we_do(model, crop_files):
    assert_predicts_as_pipeline(model, model, crop_files)


@pytest.mark.parametrize("kind", ["vit", "resnet"])
def test_outside_models_predict_export_and_fine_tune(kind, outside_model, crop_files, boards, tmp_path):
    theirs = outside_model(kind, ["cat", "dog", "short"])
    assert_predicts_as_pipeline(theirs, theirs, crop_files)
    assert_predicts_as_pipeline(pcb_baseline.export(theirs, tmp_path / "m.onnx")["file"], theirs, crop_files)
    pcb_baseline.train(boards, tmp_path / "tuned", model=theirs, epochs=1, inspector=False)
    assert list(json.loads((tmp_path / "tuned/config.json").read_text())["id2label"].values()) == list(CLASSES)
    assert_predicts_as_pipeline(tmp_path / "tuned", tmp_path / "tuned", crop_files)


def test_an_exported_file_predicts_without_torch(model, crop_files, boards, run, tmp_path):
    file = pcb_baseline.export(model, tmp_path / "m.onnx")["file"]
    code = "import sys; sys.modules['torch'] = None; from pcb_baseline.cli import main; main()"
    command = [sys.executable, "-c", code, "predict", file, crop_files[0].parent, "--json"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert json.loads(done.stdout) == pcb_baseline.predict(model, crop_files)
    assert 'cannot answer "good"' in done.stderr
    assert pcb_baseline.evaluate(file, boards)["overlap"] == run[1]["overlap"] == {"known": True, "photos_left_out": 0}


def test_export_replaces_only_its_own_files(model, tmp_path):
    for _ in range(2):
        pcb_baseline.export(model, tmp_path / "m.onnx")
    (tmp_path / "theirs.onnx").write_bytes(b"precious")
    with pytest.raises(ValueError, match="did not write"):
        pcb_baseline.export(model, tmp_path / "theirs.onnx")


def test_classes_are_matched_by_name_and_a_stale_onnx_copy_is_not_used(run, model, boards, tmp_path):
    folder = shutil.copytree(model, tmp_path / "reversed")
    weights = load_file(folder / "model.safetensors")
    weights |= {name: torch.flip(weights[name], [0]) for name in weights if name.startswith("classifier")}
    save_file(weights, folder / "model.safetensors")
    config = json.loads((folder / "config.json").read_text())
    names = [name.replace("_", " ").title() for name in reversed(CLASSES)]
    config |= {"id2label": dict(enumerate(names)), "label2id": {name: i for i, name in enumerate(names)}}
    (folder / "config.json").write_text(json.dumps(config))
    (folder / "training.json").unlink()
    results = pcb_baseline.evaluate(folder, boards)
    assert results["confusion_matrix"] == run[1]["confusion_matrix"]
    assert results["overlap"]["known"] is False
    Image.new("RGB", (9, 9)).save(tmp_path / "crop.png")
    assert pcb_baseline.predict(folder, tmp_path / "crop.png")[0]["label"] in names


def test_a_model_with_other_classes_is_refused(outside_model, boards):
    with pytest.raises(ValueError, match=r"LABEL_0.*none is a class"):
        pcb_baseline.evaluate(outside_model("resnet", ["LABEL_0", "LABEL_1"]), boards)


@pytest.mark.parametrize(
    ("change", "overlaps"),
    [
        (lambda picture: None, True),
        (lambda picture: picture, True),  # saved again, so other bytes
        (lambda picture: picture.rotate(180), False),  # another picture with the same name and boxes
    ],
)
def test_trained_photos_are_left_out_of_another_source(model, boards, tmp_path, change, overlaps):
    copy = shutil.copytree(boards, tmp_path / "copy")
    for file in copy.glob("images/*.jpg"):
        with Image.open(file) as picture:
            changed = change(picture.copy())
        if changed:
            changed.save(file, quality=80)
    trained = json.loads((model / "training.json").read_text())["data"]["photos"]
    results = pcb_baseline.evaluate(model, copy, split="all")
    assert results["overlap"]["photos_left_out"] == trained * overlaps
    assert results["data"]["photos"] == 36 - trained * overlaps


def test_other_boards_with_the_same_names_are_not_left_out(model, tmp_path):
    other = write_voc(synthetic_source(seed=5, designs=3, photos_per_class=1), tmp_path / "other")
    assert pcb_baseline.evaluate(model, other, split="all")["overlap"] == {"known": True, "photos_left_out": 0}


def test_a_fine_tuned_model_remembers_what_its_base_trained_on(model, boards, tmp_path):
    other = write_voc(synthetic_source(seed=5, designs=3, photos_per_class=1), tmp_path / "other")
    pcb_baseline.train(other, tmp_path / "tuned", model=model, epochs=1, inspector=False)
    with pytest.raises(ValueError, match="none is left"):
        pcb_baseline.evaluate(tmp_path / "tuned", boards, split="train")


def test_bad_input_exits_2_and_names_the_file(model, crop_files, tmp_path, cli):
    (tmp_path / "empty").mkdir()
    (tmp_path / "broken.png").write_bytes(crop_files[0].read_bytes()[:200])
    for arguments, named in [
        ((model, tmp_path / "broken.png"), "broken.png"),
        ((model, tmp_path / "absent.png"), "absent.png"),
        ((model, tmp_path / "empty"), "empty"),
        ((tmp_path / "empty", crop_files[0]), "config.json"),
        ((tmp_path / "broken.png", crop_files[0]), "not an ONNX file"),
    ]:
        done = cli("predict", *arguments)
        assert (done.returncode, done.stdout) == (2, "")
        assert named in done.stderr and "Traceback" not in done.stderr


def test_help_imports_nothing_heavy():
    code = "import sys, pcb_baseline.cli; print({'torch', 'datasets', 'evaluate', 'numpy', 'cv2'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_an_outside_model_names_defects_only_on_the_boards_that_it_is_said_to_know(outside_model, tmp_path, caplog):
    theirs = outside_model("resnet", ["stain", "burr"])
    designs = synthetic_source(designs=2, photos_per_class=1).samples
    known = write_voc(synthetic_source(designs=1, photos_per_class=1), tmp_path / "known")
    told = pcb_baseline.export(theirs, tmp_path / "told.onnx", boards=known)["file"]

    def labels(model, sample):
        pcb_baseline.Inspector.learn(read_image(sample.template), model).save(tmp_path / "reference")
        verdict = pcb_baseline.Inspector.load(tmp_path / "reference")(read_image(sample.image))
        return {defect.label for defect in verdict.defects}

    assert labels(told, designs[1]) in ({"stain"}, {"burr"}, {"stain", "burr"})
    assert labels(told, designs[-1]) == {designs[-1].shapes[0].label}
    assert "export MODEL --boards" not in caplog.text
    assert labels(theirs, designs[1]) == {designs[1].shapes[0].label}
    assert "export MODEL --boards" in caplog.text
