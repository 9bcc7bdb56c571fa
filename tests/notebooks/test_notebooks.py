from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

NOTEBOOKS = Path(__file__).parents[2] / "notebooks"
# What must hold once each has run. Guessing gives an AP_c of 17.
CHECKS = {
    "1-train-and-score": 'assert checked["average_precision_rate"] == scores["average_precision_rate"] > 40',
    "2-unseen-boards": 'assert all(scores["average_precision_rate"] > 25 for scores in results.values())',
    "3-inspect-and-count": 'assert counts["views"]["matrix"] == [[1, 0], [0, len(photos)]] and regions["recall"] > 0.8',
}


def read(name):
    return nbformat.read(NOTEBOOKS / f"{name}.ipynb", as_version=4)


@pytest.mark.parametrize("name", sorted(path.stem for path in NOTEBOOKS.glob("*.ipynb")))
def test_a_notebook_is_stored_bare_and_names_its_data_once(name):
    code = [cell for cell in read(name).cells if cell.cell_type == "code"]
    assert name in CHECKS
    assert not any(cell.outputs or cell.execution_count for cell in code)
    assert code[0].source.startswith('SOURCE = "synthetic"')
    assert not any("synthetic" in cell.source for cell in code[1:])


@pytest.mark.notebooks
@pytest.mark.parametrize("name", CHECKS)
def test_a_notebook_runs(name, tmp_path):
    notebook = read(name)
    notebook.cells.append(nbformat.v4.new_code_cell(CHECKS[name]))
    NotebookClient(notebook, timeout=600).execute(cwd=tmp_path)
    assert any("image/png" in out.get("data", ()) or "image/jpeg" in out.get("data", ()) for out in outputs(notebook))


def outputs(notebook):
    return [output for cell in notebook.cells for output in cell.get("outputs", ())]
