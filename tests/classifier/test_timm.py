"""timm's models. Those that need timm are skipped without it."""

import json
import sys

import pytest
from transformers import pipeline

import pcb_baseline


def test_without_timm_a_run_stops_before_it_opens_the_source(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "timm", None)
    (tmp_path / "config.json").write_text(json.dumps({"architecture": "resnet18", "pretrained_cfg": {}}))
    for model in ("timm/resnet18.a1_in1k", tmp_path):
        with pytest.raises(ValueError, match="pip install timm"):
            pcb_baseline.benchmark("no-such-source", tmp_path / "out", model=model)
    with pytest.raises(ValueError, match="pip install timm"):
        pcb_baseline.export(tmp_path, tmp_path / "model.onnx")


@pytest.mark.parametrize(("architecture", "size"), [("test_resnet", 64), ("test_vit", 160)])
def test_timm_models_train_evaluate_predict_and_export(architecture, size, boards, crop_files, tmp_path):
    timm = pytest.importorskip("timm")
    theirs, ours = tmp_path / "theirs", tmp_path / "out/model"
    timm.models.save_for_hf(timm.create_model(architecture), theirs, safe_serialization=True)
    results = pcb_baseline.benchmark(boards, ours.parent, model=theirs, epochs=2, inspector=False)
    best = results["training"]["val_average_precision_rate"]
    assert best > max(look["val_average_precision_rate"] for look in results["training"]["history"]) - 1
    assert pcb_baseline.evaluate(ours, boards, split="val")["average_precision_rate"] == pytest.approx(best)
    assert pcb_baseline.export(theirs, tmp_path / "theirs.onnx")["input_size"] == 160
    assert pcb_baseline.export(ours, tmp_path / "ours.onnx")["input_size"] == size

    stock = [best for (best,) in pipeline("image-classification", str(ours))(list(map(str, crop_files)), top_k=1)]
    (ours / "model.onnx").unlink()
    for model in (ours, tmp_path / "ours.onnx"):
        answers = pcb_baseline.predict(model, crop_files)
        assert [answer["label"] for answer in answers] == [best["label"] for best in stock]
        assert [answer["confidence"] for answer in answers] == pytest.approx([b["score"] for b in stock], abs=1e-4)
        assert pcb_baseline.evaluate(model, boards)["confusion_matrix"] == results["confusion_matrix"]
