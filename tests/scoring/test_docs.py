import re
from pathlib import Path

import pytest

from pcb_baseline.scoring.detection_kinds import BOX_NAMES
from pcb_precision.table_headers import USUAL_NAMES

DOCS = Path(__file__).parents[2] / "docs"


@pytest.mark.parametrize(("page", "written"), [("scoring.md", "predictions.csv"), ("report.md", "counts.html")])
def test_the_example_runs(page, written, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(re.search(r"```python\n(.*?)```", (DOCS / page).read_text(), re.DOTALL)[1], {})
    assert (tmp_path / written).exists()


def test_every_column_name_is_documented():
    page = (DOCS / "scoring.md").read_text()
    assert [name for name in " ".join(USUAL_NAMES.values()).split() if f"`{name}`" not in page] == []
    page += (DOCS / "detection.md").read_text()
    assert [name for name in " ".join(BOX_NAMES.values()).split() if f"`{name}`" not in page] == []
