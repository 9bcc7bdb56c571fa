import shutil
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from support.boards import (
    bad,
    defects_in,
    golden,
    good,
    inspector,
    inspector_of,
    levels,
    painted,
    reference_of,
    sample,
    small_source,
    with_model,
)

import pcb_baseline
from pcb_baseline.inspection import refiner_network as network
from pcb_baseline.inspection.model import Model
from pcb_baseline.inspection.refiner import FILE_NAME, Refiner, refiner_of
from pcb_baseline.runtime.classifying import Classifier
from pcb_baseline.runtime.sessions import open_onnx
from pcb_baseline.tasks.inspecting import train_refiner as training
from pcb_precision import CLASSES
from pcb_precision.detection import detection_scores


def refiner_that_answers(answer, **fields):
    """A refiner whose network gives one answer to everything: 0 is "no defect"."""

    def run(_, inputs):
        count = len(inputs["patches"])
        return np.tile(np.log(np.eye(7)[answer] + 0.001), (count, 1)), np.tile((-0.5, -0.5, 0.5, 0.5), (count, 1))

    usual = {"window": 60, "most_dismissed": 3, "fusion_weight": 1, "tones": [reference_of(inspector()).template.tones]}
    return Refiner(SimpleNamespace(run=run), list(CLASSES), **usual | fields)


def refining(template, refiner):
    undecided = Classifier(list(CLASSES), lambda crops: np.zeros((len(crops), len(CLASSES))))
    return with_model(inspector_of(template), Model(undecided, refiner))


def faintly_marked():
    return painted(good(), (300, 20, 308, 28), levels(good()[20:28, 300:308] + 12.0))


@pytest.mark.parametrize(
    ("fields", "calls"),
    [({}, 0), ({"most_dismissed": 0}, 1), ({"tones": [[(0, 0, 0), (255, 255, 255)]]}, 1)],
    ids=["trained for it", "never saw a false call", "trained on another kind of board"],
)
def test_it_dismisses_only_what_it_has_learned_to(fields, calls):
    assert len(defects_in(faintly_marked(), refining(golden(), refiner_that_answers(0, **fields)))) == calls


def test_it_cannot_dismiss_a_difference_stronger_than_any_harmless_one():
    assert len(defects_in(bad(), refining(golden(), refiner_that_answers(0)))) == len(sample().shapes)


@pytest.mark.parametrize(("thickness", "calls"), [(4, 0), (14, 1)], ids=["a ragged edge", "a solid patch"])
def test_in_a_scan_it_cannot_dismiss_a_solid_patch(thickness, calls):
    template = painted(np.full((300, 300, 3), 255, np.uint8), (50, 50, 250, 150), 0)
    by = refining(template, refiner_that_answers(0, tones=[[(0, 0, 0), (255, 255, 255)]]))
    scan = painted(template, (130, 150, 160, 150 + thickness), 0)
    assert defects_in(scan, inspector_of(template))
    assert len(defects_in(scan, by)) == calls


@pytest.mark.parametrize(
    ("box", "tone"),
    [((100, 300, 540, 306), 255), ((40, 500, 560, 504), 0), ((60, 100, 580, 106), 255), ((320, 300, 323, 306), 255)],
    ids=["a whole track erased", "a long line added", "a track thinned", "a narrow cut"],
)
def test_it_cannot_dismiss_a_long_change_or_one_in_connectivity(box, tone):
    template = np.full((640, 640, 3), 255, np.uint8)
    for track in [(60, 100, 580, 130), (100, 300, 540, 306), (60, 280, 100, 330), (540, 280, 580, 330)]:
        template = painted(template, track, 0)
    by = refining(template, refiner_that_answers(0, tones=[[(0, 0, 0), (255, 255, 255)]]))
    assert by(template).status == "pass"
    assert by(painted(template, box, tone)).status == "fail"


def test_a_dismissed_spot_is_below_half_in_the_score_map():
    by = refining(golden(), refiner_that_answers(0))
    assert by.judge(faintly_marked()).score_map((968, 704)).max() <= 127


def test_it_gives_the_box_and_shares_in_the_class():
    (defect,) = defects_in(faintly_marked(), refining(golden(), refiner_that_answers(4)))
    assert (defect["label"], defect["box"][0], defect["box"][2]) == (CLASSES[3], 274, 334)


def test_its_doubt_ranks_a_call_lower_even_where_it_may_not_dismiss():
    doubted, believed = (
        refining(golden(), refiner_that_answers(answer, most_dismissed=0))(faintly_marked()).score for answer in (0, 4)
    )
    assert 0.5 < doubted < believed


def test_boxes_lean_as_the_annotators_do():
    spot = SimpleNamespace(core=(50, 50, 60, 70))
    lean = training._lean([training.Example(None, "spur", spot, (37, 40, 67, 80), None)] * 30)
    assert lean == [-3, 0, -3, 0]
    (defect,) = defects_in(faintly_marked(), refining(golden(), refiner_that_answers(4, leans=[lean] * 6)))
    assert (defect["box"][0], defect["box"][2]) == (271, 331)


def spots(label, strength, count):
    return [training.Example(None, label, SimpleNamespace(strength=strength), None, None)] * count


@pytest.mark.parametrize(
    ("harmless", "reach"),
    [
        (spots(None, 0.7, 300) + spots(None, 1.4, 50), 1.4),
        (spots(None, 0.7, 300) + spots(None, 9, 50), 5),
        (spots(None, 0.7, 300), 0),
        (spots(None, 9, 130), 0),
    ],
    ids=["ragged edges", "never above most defects", "no false calls", "defects that nobody labelled"],
)
def test_the_most_that_it_may_dismiss(harmless, reach):
    assert training._most_dismissed(harmless + spots("short", 5, 400), photos=100) == pytest.approx(reach)


def test_training_moves_each_box_with_its_patch():
    torch.manual_seed(0)
    patches = torch.zeros(32, 6, 60, 60)
    patches[..., 20:28, 26:44] = 1
    moved, boxes = network._move(patches, (torch.tensor([[26.0, 20, 44, 28]] * 32) - 30) / 48)
    for patch, box in zip(moved, boxes * 48 + 24, strict=True):
        rows, columns = np.nonzero(patch[0].numpy() > 0.5)
        assert box.tolist() == pytest.approx([columns.min(), rows.min(), columns.max() + 1, rows.max() + 1], abs=0.8)


def test_trained_boxes_follow_the_annotators_habit(tmp_path, model):
    def tight(shape):
        rows, columns = np.nonzero(shape.mask)
        edges = columns.min() - 4, rows.min() - 4, columns.max() + 5, rows.max() + 5
        return replace(shape, box=tuple(np.add(edges, shape.box[:2] * 2).tolist()))

    samples = [replace(each, shapes=tuple(map(tight, each.shapes))) for each in small_source().samples]
    held_out = samples.pop(1)
    shutil.copy(model / "config.json", tmp_path)
    assert training.train_refiner(small_source(), {"train": samples}, tmp_path, 0, torch.device("cpu"))["photos"] == 17

    def recall(look):
        found = [defect | {"label": "any"} for defect in defects_in(bad(), refining(golden(), look))]
        return detection_scores([found], [[{"box": shape.box, "label": "any"} for shape in held_out.shapes]])["recall"]

    assert (recall(None), recall(refiner_of(*open_onnx(tmp_path / FILE_NAME)))) == (0, 100)


def test_a_source_without_templates_trains_none(tmp_path):
    samples = [replace(each, template=None) for each in small_source().samples]
    assert training.train_refiner(small_source(), {"train": samples}, tmp_path, 0, torch.device("cpu")) is None
    assert not any(tmp_path.iterdir())


def test_a_model_without_one_still_inspects(tmp_path, model, voc):
    assert (model / FILE_NAME).is_file()
    shutil.copytree(model, tmp_path / "model", ignore=shutil.ignore_patterns(FILE_NAME))
    photo = next(voc.rglob("syn01_mouse_bite_01.jpg"))
    for without in (tmp_path / "model", model / "model.onnx"):
        (result,) = pcb_baseline.inspect(without, photo, voc / "templates/syn01.jpg")
        assert len(result["defects"]) == len(sample().shapes)


def test_a_class_leans_by_what_the_network_leaves():
    spot = training.Spot((40, 40, 60, 60), (50, 50), 5, None, 5)  # the network answers with its frame, 20 to 80
    examples = [training.Example(np.zeros((60, 60, 6)), "spur", spot, None, (22, 20, 80, 77))] * 380
    assert training._lean_of_class(refiner_that_answers(4), examples, [0] * 4) == pytest.approx([1.9, 0, 0, -2.85])
