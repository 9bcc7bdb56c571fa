"""With no model, on real boards: the development designs, DeepPCB's train list, and photos from real rigs."""

import pytest
from support.boards import defects_in, inspector_of

from benchmarks import rigs
from pcb_boards.images import read_image
from pcb_boards.sources import open_source
from pcb_precision.detection import detection_scores


@pytest.mark.parametrize(
    ("folder", "chosen", "most_false_calls"),
    [
        ("hripcb-originals", lambda samples: [s for s in samples if s.board == "07"][::2], 0.1),
        ("deeppcb", lambda samples: [s for s in samples if s.split != "test"][::25], 0.5),
    ],
)
def test_defects_are_found(real_data, folder, chosen, most_false_calls):
    samples = chosen(open_source(real_data / folder).samples)
    found = [defects_in(read_image(s.image), inspector_of(read_image(s.template))) for s in samples]
    scores = detection_scores(
        found, [[{"box": shape.box, "label": shape.label} for shape in s.shapes] for s in samples]
    )
    assert scores["found_rate"] >= 99
    assert scores["class_accuracy"] >= 97
    assert scores["false_calls_per_board"] <= most_false_calls


def test_separately_etched_boards(real_data):
    scores = rigs.etched(real_data, rigs.ours)
    assert scores.found >= 0.9 * scores.defects and scores.false_calls <= scores.boards
    assert scores.named >= 0.85 * scores.nameable


def test_assembled_boards_beside_their_neighbours(real_data):
    scores = rigs.assembled(real_data, rigs.ours)
    assert scores.found >= 0.75 * scores.defects and scores.false_calls <= scores.boards


def test_tape_on_a_board_with_tall_parts(real_data):
    scores = rigs.good_and_bad(real_data, "taped", rigs.ours)
    assert len(scores.bad_failed) == 5 and len(scores.good_passed) >= 4


def test_thin_film_circuits_with_serial_numbers_and_probe_marks(real_data):
    scores = rigs.good_and_bad(real_data, "microscope", rigs.ours)
    assert scores.auroc >= 0.93 and len(scores.good_passed) >= 5
    assert {"01", "02", "03", "05"} <= set(scores.bad_failed)
