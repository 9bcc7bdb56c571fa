import subprocess
import sys

import pytest

from pcb_precision import canonical_name, order_classes


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("Missing_hole", "missing_hole"),
        (" missing  hole\n", "missing_hole"),
        ("missing-hole", "missing_hole"),
        ("MissingHole", "missing_hole"),
        ("Cold\u00a0solder", "cold_solder"),
        ("短路", "短路"),
        ("Обрыв цепи", "обрыв_цепи"),
        ("Lo\u0308tbru\u0308cke", "lötbrücke"),
        ("Riß", "riß"),
        ("-1", "-1"),
        ("A-", "a-"),
        ("02", "02"),
    ],
)
def test_canonical_name(text, name):
    assert canonical_name(text) == name
    assert canonical_name(name) == name


def test_the_benchmarks_classes_come_first():
    assert order_classes(["pin hole", "Spur", "burr", "Mouse bite", "spur"]) == [
        "mouse_bite",
        "spur",
        "burr",
        "pin_hole",
    ]


def test_the_package_needs_only_numpy():
    heavy = "{'evaluate', 'datasets', 'cv2', 'torch', 'scipy', 'pcb_boards', 'pcb_baseline'}"
    code = f"import sys, pcb_precision; print({heavy} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
