"""Verdicts of format 1, as a browser saved them, and a reference that learned from them. The board is synthetic."""

import shutil
from pathlib import Path

import pytest

from pcb_baseline import Inspector
from pcb_boards.sources import open_source


@pytest.fixture
def stored(tmp_path):
    shutil.unpack_archive(Path(__file__).with_name("verdicts-1.zip"), tmp_path)
    return tmp_path


@pytest.mark.parametrize("folder", ["inspection", "reference"])
def test_stored_verdicts_are_a_source(stored, folder):
    dust, blot = open_source(stored / folder).samples
    assert (dust.shapes, [shape.label for shape in blot.shapes]) == ((), ["other", "other"])
    assert (112, 82, 128, 98) in [shape.box for shape in blot.shapes]


@pytest.mark.parametrize("verdicts", [None, "inspection/verdicts.json", "reference"])
def test_stored_verdicts_stop_the_same_calls(stored, verdicts):
    if verdicts:
        inspector = Inspector.learn(stored / "good.jpg", verdicts=stored / verdicts)
    else:
        inspector = Inspector.load(stored / "reference")
    photos = [stored / "new-dust.jpg", *sorted(stored.glob("inspection/photos/*"))]
    assert [inspector(photo).status for photo in photos] == ["pass", "pass", "fail", "fail"]
    assert Inspector.learn(stored / "good.jpg")(photos[0]).status == "fail"
