"""Classes with no model, and how far a model is trusted."""

import cv2
import numpy as np
import pytest
from support.boards import bad, defects_in, golden, good, inspector, inspector_of, painted, sample, with_model
from support.exports import voc
from support.rigs import scan_of

import pcb_baseline
from pcb_baseline import Inspector
from pcb_baseline.inspection.model import Model
from pcb_baseline.runtime.classifying import Classifier
from pcb_baseline.runtime.tones import distinct_tones, tones_of
from pcb_boards.crops import crop
from pcb_precision import CLASSES

LOOKS = {
    "as drawn": lambda photo: photo,
    "another mask": lambda photo: np.ascontiguousarray(photo[..., [1, 2, 0]]),
    "grey": lambda photo: cv2.cvtColor(photo, cv2.COLOR_RGB2GRAY)[..., None].repeat(3, 2),
    "dark copper": lambda photo: 255 - photo,
}


def labels(photo, by):
    return [defect["label"] for defect in defects_in(photo, by)]


@pytest.mark.parametrize("look", LOOKS)
@pytest.mark.parametrize("design", [0, 1])
def test_each_class_is_named_by_its_shape(look, design):
    by = inspector_of(LOOKS[look](golden(design)))
    for label in CLASSES:
        assert labels(LOOKS[look](bad(label, design)), by) == [label] * len(sample(label, design).shapes)


@pytest.mark.parametrize("invert", [False, True])
def test_pads_tell_which_tone_of_a_scan_is_copper(invert):
    scan = 255 - scan_of() if invert else scan_of()
    assert inspector_of(scan).summary["copper"] == ("light" if invert else "dark")


@pytest.mark.parametrize("copper", ["light", "dark"])
def test_nets_tell_which_tone_is_copper_in_a_pour_without_holes(copper, caplog):
    photo = np.full((400, 700, 3), 190, np.uint8)
    for x in range(50, 650, 60):
        for tone, width in ((60, 26), (190, 12)):
            cv2.polylines(
                photo, [np.array([(x, 50), (x, 200), (x + 20, 220), (x + 20, 340)])], False, (tone,) * 3, width
            )
    by = inspector_of(photo if copper == "light" else 255 - photo, board=(0, 0, 700, 400))
    assert (by.summary["copper"], caplog.text) == (copper, "")


def stripes(ground, track):
    """Nothing in their shapes tells track from ground. They are uneven, so that they can be aligned."""
    photo = np.full((400, 600, 3), ground, np.uint8)
    for y in (40, 110, 200, 270, 350):
        line = np.array([(0, y), (y, y), (y + 25, y + 25), (600, y + 25)])
        cv2.polylines(photo, [line], False, np.broadcast_to(track, 3).tolist(), 24)
    return photo


def bitten(photo):
    return cv2.circle(photo.copy(), (450, 124), 8, photo[5, 300].tolist(), cv2.FILLED)


@pytest.mark.parametrize(
    ("ground", "track", "copper"),
    [
        (60, 170, "light"),
        (170, 60, "dark"),
        ((210, 170, 80), (140, 70, 40), "dark"),  # bare copper on a yellow laminate
        ((60, 200, 80), (5, 15, 5), "dark"),  # a green board that is lit from behind
    ],
)
def test_a_shape_has_no_name_until_the_tone_of_copper_is_known(ground, track, copper, caplog, tmp_path):
    photo, whole = stripes(ground, track), (0, 0, 600, 400)
    inspector_of(photo, board=whole).save(tmp_path / "ref")
    by = Inspector.load(tmp_path / "ref")
    assert (by.summary["copper"], labels(bitten(photo), by)) == (None, ["other"])
    assert "--copper" in caplog.text
    assert labels(bitten(photo), with_model(by, model_that_says("mouse_bite", CLASSES, photo))) == ["mouse_bite"]
    assert labels(bitten(photo), inspector_of(photo, board=whole, light_copper=copper == "light")) == ["mouse_bite"]


@pytest.mark.parametrize("channels", [[0, 1, 2], [1, 0, 2], [0, 2, 1]])
def test_under_a_coloured_mask_copper_is_light(channels):
    photo = np.ascontiguousarray(stripes((10, 70, 25), (30, 140, 50))[..., channels])
    assert labels(bitten(photo), inspector_of(photo, board=(0, 0, 600, 400))) == ["mouse_bite"]


def test_tracks_a_few_pixels_wide_show_that_they_are_copper():
    photo = np.full((1200, 1600, 3), 70, np.uint8)
    for x, y in np.mgrid[150:1500:260, 150:1100:200].reshape(2, -1).T.tolist():
        cv2.line(photo, (x, y), (x + 100, y + x % 70), (200,) * 3, 14)
        cv2.circle(photo, (x, y), 14, (200,) * 3, cv2.FILLED)
    photo = cv2.resize(photo, (320, 240), interpolation=cv2.INTER_AREA)
    assert inspector_of(photo, board=(0, 0, 320, 240)).summary["copper"] == "light"


@pytest.mark.parametrize("gaps", ["thermal reliefs", "slots"])
def test_small_gaps_in_a_pour_are_not_taken_for_nets(gaps):
    photo = stripes(170, 60)
    for x in range(400, 580, 45):
        for y in (98, 180, 258, 335):
            if gaps == "slots":
                cv2.line(photo, (x - 8, y), (x + 8, y), (60,) * 3, 12)
            for start in range(15, 360, 90) if gaps != "slots" else ():
                arcs = (cv2.ellipse2Poly((x, y), (radius,) * 2, 0, start, start + 60, 5) for radius in (18, 11))
                cv2.fillPoly(photo, [np.vstack([next(arcs), next(arcs)[::-1]])], (60,) * 3)
    assert inspector_of(photo, board=(0, 0, 600, 400)).summary["copper"] != "dark"


@pytest.mark.parametrize("invert", [False, True])
def test_gaps_that_look_like_tracks_do_not_outvote_the_pads(invert):
    photo = stripes(110, 80)
    for x, y in ((400, 90), (400, 170), (400, 250), (500, 90)):
        cv2.polylines(photo, [np.array([(x, y), (x + 40, y), (x + 55, y + 15)])], False, (80,) * 3, 14)
    with_pads = photo.copy()
    for x in range(40, 360, 32):
        for y in (20, 175):
            cv2.rectangle(with_pads, (x, y - 9), (x + 18, y + 9), (240,) * 3, cv2.FILLED)
    tones = [
        inspector_of(abs(255 * invert - each.astype(int)).astype("uint8"), board=(0, 0, 600, 400)).summary["copper"]
        for each in (photo, with_pads)
    ]
    assert tones == ["light" if invert else "dark", None]


@pytest.mark.parametrize("invert", [False, True])
def test_a_bare_tile_has_the_copper_of_the_other_scans_of_its_source(invert, tmp_path):
    (tmp_path / "templates").mkdir()
    for name, template in (("lines", stripes(255, 0)), ("pads", scan_of())):
        photo, boxes = (bitten(template), [("mouse_bite", (432, 106, 468, 142))]) if name == "lines" else (template, [])
        for file, pixels in ((f"templates/{name}.png", template), (f"{name}.png", photo)):
            cv2.imwrite(str(tmp_path / file), 255 - pixels if invert else pixels)
        (tmp_path / f"{name}.xml").write_text(voc(*boxes, size=photo.shape[1::-1]))
    scores = pcb_baseline.inspect(source=tmp_path, split="all")
    assert (scores["found"], scores["class_accuracy"]) == (1, 100)


@pytest.mark.parametrize("light_copper", [None, False])
def test_a_scan_that_does_not_show_its_copper_says_so(light_copper, caplog):
    inspector_of(stripes(255, 0), light_copper=light_copper)
    assert ("--copper" in caplog.text) == (light_copper is None)


def test_a_name_that_rests_on_the_convention_is_no_surer_than_a_coin_also_in_a_saved_reference(tmp_path):
    tile, sureness = stripes(255, 0), {}
    for copper in (None, "dark"):
        learned = Inspector.learn(tile, copper=copper)
        learned.save(tmp_path / str(copper))
        for each in (learned, Inspector.load(tmp_path / str(copper))):
            (defect,) = each(bitten(tile)).defects
            assert each.summary["copper_is_assumed"] == (copper is None)
            assert sureness.setdefault(copper, defect.confidence) == defect.confidence
    assert sureness[None] < 0.5 < sureness["dark"]


@pytest.mark.parametrize(("light_copper", "label"), [(None, "pin_hole"), (True, "spurious_copper")])
def test_the_user_may_say_which_tone_is_copper(light_copper, label):
    scan = painted(np.full((300, 300, 3), 255, np.uint8), (50, 50, 250, 150), 0)
    assert labels(painted(scan, (140, 90, 148, 96), 255), inspector_of(scan, light_copper=light_copper)) == [label]


@pytest.mark.parametrize("colour", [(220, 30, 30), (255, 140, 0), (40, 40, 230)])
def test_a_foreign_colour_is_other(colour):
    assert labels(cv2.circle(good().copy(), (480, 350), 14, colour, cv2.FILLED), inspector()) == ["other"]


def model_that_says(label, classes, trained_on=None):
    logits = 30.0 * (np.array(classes) == label)
    tones = trained_on is not None and distinct_tones(
        tones_of(crop(trained_on, (x, y, x + 50, y + 50)))
        for x in range(0, trained_on.shape[1] - 50, 25)
        for y in range(0, len(trained_on) - 50, 25)
    )
    return Model(Classifier(list(classes), lambda crops: np.tile(logits, (len(crops), 1))), tones=tones or None)


@pytest.mark.parametrize(
    ("trained_on", "label"), [(bad, "spur"), (lambda: bad(design=1), "mouse_bite"), (lambda: None, "mouse_bite")]
)
def test_a_model_names_defects_only_on_boards_like_its_own(trained_on, label):
    assert set(labels(bad(), with_model(inspector(), model_that_says("spur", CLASSES, trained_on())))) == {label}


@pytest.mark.parametrize(("classes", "label"), [(["stain", "short"], "stain"), (CLASSES, "other")])
def test_a_model_adds_its_own_classes(classes, label):
    stained = cv2.circle(good().copy(), (487, 362), 9, (220, 30, 30), cv2.FILLED)
    assert labels(stained, with_model(inspector(), model_that_says(classes[0], classes, stained))) == [label]
    assert labels(stained, with_model(inspector(), model_that_says(classes[0], classes))) == ["other"]
