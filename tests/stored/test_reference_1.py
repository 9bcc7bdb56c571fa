"""A reference of format 1 opens whole and gives the same verdicts. The board is synthetic."""

import shutil
from pathlib import Path

from pcb_baseline import Inspector
from pcb_baseline.inspection.geometry import holds


def test_a_stored_reference_gives_the_same_verdicts(tmp_path):
    shutil.unpack_archive(Path(__file__).with_name("reference-1.zip"), tmp_path)
    inspector = Inspector.load(tmp_path / "reference")
    assert (inspector.summary["compares"], len(inspector.summary["photos"])) == ("pixels and patches", 4)
    assert inspector(tmp_path / "good.jpg").status == "pass"
    assert [holds(defect.box, 220, 100) for defect in inspector(tmp_path / "bad.jpg").defects] == [True]
