import contextlib
import io
import json

import numpy as np
import pytest

import pcb_precision
from pcb_precision import CLASSES, mean_average_precision
from pcb_precision.average_precision import _curve, compare_scored, score_boxes, score_collected
from pcb_precision.box_inputs import BoxCollector


def box(x, y, width, height, label="short", **more):
    return {"box": [x, y, x + width, y + height], "label": label, **more}


def crowded_case(seed):
    """On a coarse grid, so that confidences and IoUs tie and IoUs fall on thresholds."""
    random = np.random.default_rng(seed)
    unit = [1, 0.1, 3][seed % 3]

    def some(count, classes, **more):
        return [
            box(
                *(unit * (100 + random.integers(0, 6, 2))).tolist(),
                *(unit * random.integers(3, 9, 2)).tolist(),
                CLASSES[random.integers(classes)],
                **{key: make() for key, make in more.items()},
            )
            for _ in range(count)
        ]

    photos = range(random.integers(1, 9))
    drawn = [some(random.choice([0, 1, 5, 12]), 3, iscrowd=lambda: int(random.random() < 0.1)) for _ in photos]
    drawn[0].append(box(100, 100, 5, 5, CLASSES[0], iscrowd=0))
    sizes = random.choice([0, 2, 20, 500], len(photos))
    return [some(size, 4, score=lambda: random.integers(1, 8) / 8) for size in sizes], drawn


def by_pycocotools(predictions, references):
    from pycocotools.coco import COCO
    from pycocotools.cocoeval import COCOeval

    def records(photos):
        for photo, boxes in enumerate(photos):
            for each in boxes:
                x0, y0, x1, y1 = each["box"]
                ids = {"image_id": photo, "category_id": CLASSES.index(each["label"])}
                yield {"iscrowd": 0, **each, **ids, "bbox": [x0, y0, x1 - x0, y1 - y0], "area": 1}

    with contextlib.redirect_stdout(io.StringIO()):
        truth = COCO()
        truth.dataset = {
            "images": [{"id": photo} for photo in range(len(references))],
            "categories": [{"id": label} for label in range(len(CLASSES))],
            "annotations": [record | {"id": n} for n, record in enumerate(records(references), 1)],
        }
        truth.createIndex()
        run = COCOeval(truth, truth.loadRes(list(records(predictions))), "bbox")
        run.params.areaRng, run.params.maxDets = run.params.areaRng[:1], [100]
        run.evaluate()
        run.accumulate()
    precision = 100 * run.eval["precision"][..., 0, 0]
    return precision[..., precision[0, 0] >= 0]


def detector(random, photos, recall=0.9, jitter=2.0):
    """Photos differ in how hard they are, so their boxes are not independent."""
    predictions, references = [], []
    for _ in range(photos):
        ease = random.beta(8 * recall, 8 * (1 - recall))
        drawn = [box(50 + 70 * n, random.integers(50, 400), 30, 40, CLASSES[random.integers(2)]) for n in range(4)]
        called = [
            {**each, "box": (each["box"] + random.normal(0, jitter, 4)).tolist(), "score": random.uniform(0.3, 1)}
            for each in drawn
            if random.random() < ease
        ]
        strays = range(random.poisson(4 * (1 - ease)))
        called += [box(400, 500, 30, 30, CLASSES[n % 2], score=random.uniform(0, 0.7)) for n in strays]
        predictions.append(called)
        references.append(drawn)
    return predictions, references


@pytest.mark.parametrize("seed", range(60))
def test_equals_pycocotools(seed):
    predictions, references = crowded_case(seed)
    predictions[0].append(box(100, 100, 5, 6, CLASSES[0], score=0.5))
    expected, scores = by_pycocotools(predictions, references), mean_average_precision(predictions, references)
    assert scores["map50"] == pytest.approx(expected[0].mean(), abs=1e-9)
    assert scores["map50_95"] == pytest.approx(expected.mean(), abs=1e-9)
    assert [each["ap50_95"] for each in scores["per_class"]] == pytest.approx(expected.mean(axis=(0, 1)), abs=1e-9)


def test_a_design_scores_as_its_photos_alone():
    predictions, references = detector(np.random.default_rng(0), 30)
    scores = mean_average_precision(predictions, references, designs=["a", "b", None] * 10)
    alone = mean_average_precision(predictions[1::3], references[1::3])
    assert list(scores["boards"]) == ["a", "b"]
    assert scores["boards"]["b"] == {key: alone[key] for key in scores["boards"]["b"]}


def test_a_credit_is_the_slope_of_the_area_by_the_box_s_weight():
    random = np.random.default_rng(0)
    is_right = random.random(41) < np.linspace(0.9, 0.2, 41)

    def area(weights):
        precision = (weights * is_right).cumsum() / weights.cumsum()
        return (weights * is_right) @ np.maximum.accumulate(precision[::-1])[::-1]

    slopes = [(area(1 + step) - area(1 - step)) / 2e-6 for step in 1e-6 * np.eye(41)]
    assert _curve(is_right, 30)[1] == pytest.approx(slopes, abs=0.02)  # equal peaks have no one slope


@pytest.mark.parametrize(("photos", "recall"), [(12, 0.8), (40, 0.98)])
def test_intervals_cover_the_truth(photos, recall):
    random = np.random.default_rng(1)
    predictions, references = detector(random, 3000, recall)
    whole = mean_average_precision(predictions, references)
    covered, widths, values = [], [], []
    for chosen in random.integers(0, 3000, (100, photos)):
        scores = mean_average_precision([predictions[n] for n in chosen], [references[n] for n in chosen])
        ends = {key: scores[f"{key}_interval"] for key in ("map50", "map50_95")}
        covered.append([low <= whole[key] <= high for key, (low, high) in ends.items()])
        widths.append(np.ptp(ends["map50_95"]))
        values.append(scores["map50_95"])
    assert np.mean(covered, axis=0).min() >= 0.92
    assert np.mean(widths) < 2 * 3.92 * np.std(values)


def test_intervals_allow_for_what_a_small_sample_flatters():
    """A detector with many confident false boxes, alone and against a good one, on 30 photos."""
    random = np.random.default_rng(2)
    good, references = detector(random, 3000, 0.95)
    strays = ([box(400, 500, 30, 30, CLASSES[n % 2], score=random.uniform(0, 1)) for n in range(4)] for _ in good)
    poor = [called[1:] + more for called, more in zip(good, strays, strict=True)]

    def figures(chosen):
        batches = ([[each[n] for n in chosen] for each in (called, references)] for called in (good, poor))
        a, b = (score_boxes(*BoxCollector().add_batch(*batch).flatten()[:2], 0.5) for batch in batches)
        return b.scores | {f"paired_{key}": value for key, value in compare_scored(a, b).items()}

    whole, samples = figures(range(3000)), [figures(chosen) for chosen in random.integers(0, 3000, (100, 30))]
    keys = {"map50": "map50_", "map50_95": "map50_95_", "paired_difference": "paired_"}
    for key, start in (keys | {"paired_map50_difference": "paired_map50_"}).items():
        ends = [sample[f"{start}interval"] for sample in samples]
        assert np.mean([low <= whole[key] <= high for low, high in ends]) >= 0.93, key


def test_copies_of_a_photo_do_not_narrow_the_interval():
    predictions, references = detector(np.random.default_rng(0), 20, 0.7)
    once = np.ptp(mean_average_precision(predictions, references)["map50_interval"])
    copies = mean_average_precision(predictions * 9, references * 9, photos=list(range(20)) * 9)
    assert np.ptp(copies["map50_interval"]) == pytest.approx(once, rel=0.2)


def test_pairing_tells_close_models_apart():
    predictions, references = detector(np.random.default_rng(0), 60, 0.7)
    worse = [called[1:] if photo % 4 == 0 else called for photo, called in enumerate(predictions)]
    a, b = (
        score_boxes(*BoxCollector().add_batch(each, references).flatten()[:2], 0.5) for each in (predictions, worse)
    )
    assert a.scores["map50_interval"][0] < b.scores["map50_interval"][1]
    assert compare_scored(a, b)["map50_interval"][0] > 0
    low, high = compare_scored(a, a)["interval"]
    assert low < 0 < high


def test_a_line_s_figures():
    defect, elsewhere = (100, 100, 20, 20), (300, 300, 20, 20)
    references = [[box(*defect)], [box(*defect)], [box(*defect)], [], [], [box(*defect, iscrowd=1)]]
    predictions = [
        [box(*defect, "other", score=0.9), box(*defect, score=0.6)],  # found, and called twice
        [box(*defect, score=0.5)],
        [box(*elsewhere, score=0.6)],  # stopped for the wrong reason
        [box(*elsewhere, score=0.8), box(*defect, score=0.8)],
        None,
        [box(*defect, score=0.9)],
    ]
    scores = mean_average_precision(predictions, references)
    counts = {unit: [scores[unit][key] for key in ("tp", "fp", "fn", "tn")] for unit in ("views", "regions")}
    assert counts == {"views": [2, 1, 1, 2], "regions": [1, 2, 2, 4]}
    assert (scores["false_calls"], scores["photos_without_detections"], scores["detections_without_class"]) == (4, 1, 1)
    assert mean_average_precision(predictions, references, threshold=0.3)["regions"]["tp"] == 2


def changed(predictions, **changes):
    return [
        [each | {key: change(each[key]) for key, change in changes.items()} for each in called]
        for called in predictions
    ]


WRONG = {
    "width, height": {"box": lambda b: [b[0], b[1], b[2] - b[0], b[3] - b[1]]},
    "fractions": {"box": lambda b: [edge / 600 for edge in b]},
    "y before x": {"box": lambda b: [b[1], b[0], b[3], b[2]]},
    "resized by 0.5": {"box": lambda b: [edge / 2 for edge in b]},
    "missing": {"box": lambda b: [np.nan, *b[1:]]},
    "four numbers": {"box": lambda b: b[:3]},
    "ids and names are mixed": {"label": CLASSES.index},
    "no reference has the classes": {"label": lambda name: name[:3]},
}


@pytest.mark.parametrize("message", WRONG)
@pytest.mark.parametrize("function", [mean_average_precision, pcb_precision.detection_scores])
def test_evident_mistakes_are_refused(function, message):
    predictions, references = detector(np.random.default_rng(0), 10)
    with pytest.raises(ValueError, match=message):
        function(changed(predictions, **WRONG[message]), references)


@pytest.mark.parametrize("function", [mean_average_precision, pcb_precision.detection_scores])
def test_one_box_with_width_and_height_is_refused(function):
    with pytest.raises(ValueError, match="seem to be x, y, width, height"):
        function([[{"box": [20, 20, 30, 30], "label": "short", "score": 1}]], [[box(20, 20, 30, 30)]])


def test_one_misspelt_class_is_refused():
    predictions, references = detector(np.random.default_rng(0), 10)
    with pytest.raises(ValueError, match="mouse_byte"):
        mean_average_precision(changed(predictions, label=lambda name: name.replace("bite", "byte")), references)


def test_the_boxes_of_several_processes_join():
    predictions, references = detector(np.random.default_rng(0), 10)
    first, second = (BoxCollector().add_batch(predictions[part], references[part]) for part in (slice(4), slice(4, 10)))
    first.merge(json.loads(json.dumps(second.state())))
    assert score_collected(first) == mean_average_precision(predictions, references)


def test_defects_are_found_where_classes_are_called_by_numbers():
    assert pcb_precision.detection_scores([[box(9, 9, 20, 20)]], [[box(9, 9, 20, 20, "1")]])["found"] == 1


def test_class_ids():
    predictions, references = detector(np.random.default_rng(0), 10)
    by_id = changed(predictions, label=CLASSES.index)
    by_name = mean_average_precision(predictions, references, labels=CLASSES)
    assert mean_average_precision(by_id, references, labels=CLASSES) == by_name
    assert by_name["coverage"] == "2 of 6 classes"
    with pytest.raises(ValueError, match="another order"):
        mean_average_precision(changed(by_id, label=lambda label: label + 1), references, labels=CLASSES)
    with pytest.raises(ValueError, match="not among the labels"):
        mean_average_precision(changed(by_id, label=lambda label: label + 5), references, labels=CLASSES)


@pytest.mark.parametrize("seed", range(10))
def test_a_detector_that_guesses_is_scored(seed):
    random = np.random.default_rng(seed)
    references = detector(random, 1 + seed)[1]
    guesses = [
        [box(*random.uniform(0, 400, 2), *random.uniform(5, 80, 2), score=random.random()) for _ in range(100)]
        for _ in references
    ]
    assert mean_average_precision(guesses, references)["map50"] == 0


@pytest.fixture(scope="module")
def boards():
    import pcb_defects

    return pcb_defects.load("synthetic", "boards")["test"]


def test_evaluate_takes_rows_and_tensors_as_they_are(boards):
    import evaluate
    import torch

    found = []
    for objects in boards["objects"]:
        boxes = torch.tensor(objects["bbox"], dtype=torch.float32).reshape(-1, 4)[1:]
        boxes[:, 2:] += boxes[:, :2] + 2
        labels = torch.tensor(objects["category"], dtype=torch.long)[1:]
        found.append({"boxes": boxes.requires_grad_(), "labels": labels, "scores": torch.linspace(0.4, 1, len(boxes))})
    names = boards.features["objects"]["category"].feature.names
    metric = evaluate.load(pcb_precision.PATH, "detection", labels=names)
    expected = mean_average_precision(found, boards)
    assert 0 < expected["map50_95"] < expected["map50"] < 100
    assert expected["boards"]
    assert metric.compute(predictions=found, references=boards) == expected
    metric.add_batch(predictions=found[:3], references=boards[:3])
    for prediction, row in list(zip(found, boards, strict=True))[3:]:
        metric.add(prediction=prediction, reference=row)
    assert metric.compute() == expected
    resized = [
        each | {"boxes": each["boxes"] * 224 / torch.tensor(row["image"].size * 2)}
        for each, row in zip(found, boards, strict=True)
    ]
    with pytest.raises(ValueError, match="resized to 224 x 224"):
        metric.compute(predictions=resized, references=boards)
    assert metric.compute(predictions=found, references=boards["objects"])["map50_95"] == expected["map50_95"]


@pytest.mark.parametrize("joined", [True, False])
def test_in_a_trainer(boards, tmp_path, joined):
    import torch
    import transformers

    processor = transformers.YolosImageProcessorPil(size={"height": 64, "width": 64})
    names = dict(enumerate(boards.features["objects"]["category"].feature.names))
    sizes = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 1, "intermediate_size": 16}
    config = transformers.YolosConfig(image_size=[64, 64], num_detection_tokens=12, id2label=names, **sizes)

    class InformedForObjectDetection(transformers.YolosForObjectDetection):
        """Answers with all of a photo's defects but the first, so that the score is worth checking."""

        def forward(self, pixel_values, labels=None):
            output = super().forward(pixel_values, labels=labels)
            for logits, boxes, target in zip(output.logits.data, output.pred_boxes.data, labels, strict=True):
                count = len(target["boxes"][1:])
                boxes[:count] = target["boxes"][1:]
                logits[range(count), target["class_labels"][1:]] = 20
            return output

    def collate(rows):
        notes = [
            {
                "image_id": 0,
                "annotations": [
                    {"bbox": bbox, "category_id": label, "area": 1}
                    for bbox, label in zip(row["objects"]["bbox"], row["objects"]["category"], strict=True)
                ],
            }
            for row in rows
        ]
        batch = processor([row["image"] for row in rows], annotations=notes, return_tensors="pt")
        return {"pixel_values": batch["pixel_values"], "labels": batch["labels"]}

    torch.manual_seed(0)
    rows = boards.select(range(10))
    trainer = transformers.Trainer(
        InformedForObjectDetection(config),
        transformers.TrainingArguments(
            tmp_path, use_cpu=True, remove_unused_columns=False, eval_do_concat_batches=joined, report_to=[]
        ),
        data_collator=collate,
        **pcb_precision.detection_hooks(processor, names),
    )
    known = [
        [box(*bbox, label, score=1) for bbox, label in zip(each["bbox"], each["category"], strict=True)][1:]
        for each in rows["objects"]
    ]
    assert 0 < trainer.evaluate(rows)["eval_map50_95"] == pytest.approx(mean_average_precision(known, rows)["map50_95"])
