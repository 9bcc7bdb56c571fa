import json
import multiprocessing
import os
import re
import shutil
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import datasets
import evaluate
import numpy as np
import pytest
from PIL import Image
from support.counting import cells, drawn

import pcb_precision
from pcb_precision import CLASSES, PATH, classification_scores, count_regions

PREDICTED, ACTUAL, PHOTOS = [0, 1, 1, 2, 0], [0, 0, 1, 2, 2], list("aabcd")
EXPECTED = classification_scores(PREDICTED, ACTUAL)
SCORES, MASKS = zip(*map(drawn, ["A*..1", "..* ...", "1.. ...", "A.A"]), strict=True)
TRAINED = [False, False, False, True]


def test_compute_add_and_add_batch():
    metric = evaluate.load(PATH)
    assert metric.compute(predictions=PREDICTED, references=ACTUAL) == EXPECTED
    metric.add(prediction=PREDICTED[0], reference=ACTUAL[0])
    metric.add(predictions=np.array([0.1, 0.8, 0.1]), references=ACTUAL[1])
    metric.add_batch(predictions=np.array(PREDICTED[2:4]), references=ACTUAL[2:4])
    assert len(metric) == 4
    assert metric.compute(predictions=PREDICTED[4:], references=ACTUAL[4:]) == EXPECTED
    assert len(metric) == 0


def test_photos_and_labels():
    metric = evaluate.load(PATH, labels=datasets.ClassLabel(names=list(CLASSES)))
    columns = datasets.Dataset.from_dict({"p": PREDICTED[1:], "r": ACTUAL[1:], "photo": PHOTOS[1:]})
    metric.add(prediction=PREDICTED[0], reference=ACTUAL[0], photo=PHOTOS[0])
    metric.add_batch(predictions=columns["p"], references=columns["r"], photos=columns["photo"])
    assert metric.compute() == classification_scores(PREDICTED, ACTUAL, labels=CLASSES, photos=PHOTOS)
    metric.add(prediction=0, reference=0)
    with pytest.raises(ValueError, match="some batches only"):
        metric.compute(predictions=[0], references=[0], photos=["a"])


def test_an_error_leaves_nothing_behind():
    metric = evaluate.load(PATH)
    for call, message in [
        (metric.compute, "no data"),
        (partial(metric.add, prediction=None, reference=0), "None"),
        (partial(metric.add_batch, predictions=[0, 0.5], references=[0, 0]), "0.5"),
        (partial(metric.compute, predictions=["LABEL_0"], references=["short"]), "no class in common"),
        (partial(evaluate.load, PATH, "region"), "no config 'region'"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()
        assert metric.compute(predictions=PREDICTED, references=ACTUAL) == EXPECTED


def test_combine_with_a_stock_metric():
    class Errors(evaluate.Metric):
        def _info(self):
            features = datasets.Features(dict.fromkeys(["predictions", "references"], datasets.Value("int32")))
            return evaluate.MetricInfo(description="", citation="", features=features)

        def _compute(self, predictions, references):
            return {"errors": int(np.not_equal(predictions, references).sum())}

    combined = evaluate.combine([PATH, Errors()])
    combined.add(prediction=PREDICTED[0], reference=ACTUAL[0])
    combined.add_batch(predictions=PREDICTED[1:], references=ACTUAL[1:])
    assert combined.compute() == {**EXPECTED, "errors": 2}


def test_combine_hands_on_photos_and_view_labels():
    combined, photos = evaluate.combine([PATH]), [n // 2 for n in range(len(ACTUAL))]
    combined.add(prediction=PREDICTED[0], reference=ACTUAL[0], photo=photos[0])
    combined.add_batch(predictions=PREDICTED[1:], references=ACTUAL[1:], photos=photos[1:], for_another_metric=1)
    assert combined.compute() == classification_scores(PREDICTED, ACTUAL, photos=photos)

    combined = evaluate.combine([evaluate.load(PATH, "views")])
    combined.add(prediction=np.ones((2, 2)), reference=[], view_label="bad", margin=1)
    combined.add_batch(predictions=[np.zeros((2, 2))], references=[[]], view_labels=["bad"], names=["b"])
    result = combined.compute()
    assert (cells(result), result["margin"], result["counts"][1]["view"]) == ((1, 1, 0, 0), 1, "b")


def test_two_live_metrics_share_nothing(tmp_path):
    first, second = (evaluate.load(PATH, cache_dir=str(tmp_path)) for _ in range(2))
    first.add_batch(predictions=PREDICTED, references=ACTUAL)
    second.add_batch(predictions=[7], references=[7])
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]
    assert (first.compute(), second.compute()["labels"]) == (EXPECTED, [7])


@pytest.mark.parametrize(
    ("config", "expected"),
    [
        ("views", (2, 1, 1, 0)),
        ("untrained-views", (1, 1, 1, 0)),
        ("regions", (3, 2, 2, 2)),
        ("untrained-regions", (1, 2, 2, 1)),
    ],
)
def test_count_configs(config, expected):
    metric = evaluate.load(PATH, config)
    assert cells(metric.compute(predictions=SCORES, references=MASKS, trained=TRAINED, threshold=0.5)) == expected
    combined = evaluate.combine([metric])
    combined.add(prediction=SCORES[0], reference=MASKS[0], trained=False)
    combined.add_batch(predictions=SCORES[1:], references=MASKS[1:], trained=TRAINED[1:])
    assert cells(combined.compute()) == expected


def test_untrained_configs_need_to_know():
    with pytest.raises(ValueError, match="needs trained="):
        evaluate.load(PATH, "untrained-views").compute(predictions=SCORES, references=MASKS)


def test_the_margin_is_fixed_with_the_first_view():
    expected = count_regions(SCORES, MASKS, margin=1)
    assert evaluate.load(PATH, "regions", margin=1).compute(predictions=SCORES, references=MASKS) == expected
    metric = evaluate.load(PATH, "regions")
    assert metric.compute(predictions=SCORES, references=MASKS, margin=1) == expected
    metric.add(prediction=SCORES[0], reference=MASKS[0], margin=1, view_label="bad")
    metric.add_batch(predictions=SCORES[1:], references=MASKS[1:])
    with pytest.raises(ValueError, match="were added with margin=1"):
        metric.compute(margin=2)
    assert metric.compute(margin=1) == expected
    assert metric.compute(predictions=SCORES, references=MASKS)["margin"] == 0


def run_rank(job, rank, cache):
    os.environ["MASTER_PORT"] = str(job)  # only a name here: nothing connects to it
    options = {"num_process": 2, "process_id": rank, "cache_dir": cache, "timeout": 30}
    metric, counts = evaluate.load(PATH, **options), evaluate.load(PATH, "regions", margin=1, **options)
    own = slice(0, 3) if rank == 0 else slice(3, None)
    metric.add_batch(predictions=np.add(PREDICTED, job)[own], references=np.add(ACTUAL, job)[own], photos=PHOTOS[own])
    first = metric.compute()
    if rank == 1:  # the first process has nothing this time
        metric.add_batch(predictions=PREDICTED, references=ACTUAL)
    return first, metric.compute(), counts.compute(predictions=SCORES[own], references=MASKS[own])


@pytest.mark.filterwarnings("ignore:.*fork")
def test_two_jobs_of_two_processes_at_once(tmp_path):
    with ProcessPoolExecutor(4, multiprocessing.get_context("fork")) as pool:
        ranks = {(job, rank): pool.submit(run_rank, job, rank, str(tmp_path)) for job in (1, 2) for rank in (1, 0)}
    for job in 1, 2:
        whole = classification_scores(np.add(PREDICTED, job), np.add(ACTUAL, job), photos=PHOTOS)
        assert ranks[job, 0].result() == (whole, EXPECTED, count_regions(SCORES, MASKS, margin=1))
        assert ranks[job, 1].result() == (None, None, None)


def test_the_folder_loads_from_anywhere(tmp_path, monkeypatch):
    def imports(name):
        return set(re.findall(r"^from \.(\w+) import", Path(PATH, f"{name}.py").read_text(), re.MULTILINE))

    copied = imports("pcb_precision")
    assert set().union(*map(imports, copied)) <= copied
    shutil.copytree(PATH, tmp_path / "pcb_precision")
    monkeypatch.chdir(tmp_path)
    assert evaluate.load("pcb_precision").compute(predictions=PREDICTED, references=ACTUAL) == EXPECTED


@pytest.fixture(scope="module")
def classifier(tmp_path_factory):
    """A tiny model's folder, some pictures, and the scores that the model gets on them."""
    import torch
    from transformers import ResNetConfig, ResNetForImageClassification, ViTImageProcessorPil

    torch.manual_seed(0)
    config = ResNetConfig(embedding_size=4, hidden_sizes=[8], depths=[1], id2label=dict(enumerate(CLASSES)))
    model, processor = ResNetForImageClassification(config).eval(), ViTImageProcessorPil(size=16)
    folder = tmp_path_factory.mktemp("model")
    model.save_pretrained(folder)
    processor.save_pretrained(folder)
    pictures = [Image.new("RGB", (16, 16), tuple(rgb)) for rgb in np.random.default_rng(0).integers(256, size=(12, 3))]
    data = datasets.Dataset.from_dict({"image": pictures, "label": list(range(6)) * 2})
    pixels = processor(pictures, return_tensors="pt")["pixel_values"]
    return folder, model, data, pixels, classification_scores(model(pixels).logits, data["label"], labels=CLASSES)


def test_trainer(classifier, tmp_path):
    from transformers import Trainer, TrainingArguments

    _, model, data, pixels, expected = classifier
    rows = [{"pixel_values": own, "labels": label} for own, label in zip(pixels, data["label"], strict=True)]
    arguments = TrainingArguments(tmp_path, report_to=[], use_cpu=True, disable_tqdm=True)
    logged = Trainer(model, arguments, compute_metrics=partial(pcb_precision.compute_metrics, labels=CLASSES)).evaluate(
        rows
    )
    assert logged["eval_average_precision_rate"] == expected["average_precision_rate"]
    assert [logged[f"eval_precision_rate_{name}"] for name in CLASSES] == expected["classification_precision_rate"]
    assert all(isinstance(value, int | float) for value in json.loads(json.dumps(logged)).values())


@pytest.mark.parametrize("label_mapping", [None, {name: index for index, name in enumerate(CLASSES)}])
def test_evaluator(classifier, label_mapping):
    folder, _, data, _, expected = classifier
    result = evaluate.evaluator("image-classification").compute(
        str(folder), data, metric=evaluate.load(PATH, labels=CLASSES), label_mapping=label_mapping
    )
    assert result.items() >= expected.items()
