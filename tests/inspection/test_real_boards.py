"""Comparison alone on real boards of the development designs, and on DeepPCB's train list."""

import pytest
from support.boards import defects_in, inspector_of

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
    assert scores["false_calls_per_board"] <= most_false_calls
