import pytest
from support.boards import small_source

import pcb_baseline
from pcb_boards.synthetic import write_voc


@pytest.fixture(scope="session")
def voc(tmp_path_factory):
    return write_voc(small_source(), tmp_path_factory.mktemp("inspection") / "boards")


@pytest.fixture(scope="session")
def model(voc):
    pcb_baseline.train(voc, voc.parent / "model", model="scratch", epochs=1)
    return voc.parent / "model"
