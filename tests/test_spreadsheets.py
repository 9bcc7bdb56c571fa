"""A CSV is replaced only while it is exactly what we wrote."""

import pytest
from huggingface_hub import constants

from pcb_baseline.results.spreadsheets import write_csv

HEADER = ["photo", "verdict"]


@pytest.fixture
def written(tmp_path):
    write_csv(tmp_path / "a.csv", HEADER, [["1.jpg", "fail"]])
    return tmp_path / "a.csv"


def test_an_untouched_file_is_replaced_wherever_it_was_moved(written):
    moved = written.rename(written.with_name("b.csv"))
    write_csv(moved, HEADER, [["2.jpg", "pass"]])
    assert moved.read_bytes() == b"photo,verdict\r\n2.jpg,pass\r\n"


@pytest.mark.parametrize("since", ["nothing", "moved", "cache lost"])
def test_an_edited_cell_is_kept(written, monkeypatch, since):
    written.write_bytes(edited := written.read_bytes().replace(b"fail", b"fine"))
    if since == "moved":
        written = written.rename(written.with_name("b.csv"))
    elif since == "cache lost":
        monkeypatch.setattr(constants, "HF_HOME", str(written.parent / "another"))
    with pytest.raises(ValueError, match="changed since"):
        write_csv(written, HEADER, [])
    assert written.read_bytes() == edited
