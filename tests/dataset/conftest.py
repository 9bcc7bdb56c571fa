import shutil

import pytest

from pcb_boards.building import build
from pcb_boards.synthetic import synthetic_source, write_voc


@pytest.fixture(scope="session")
def small_source():
    return synthetic_source(designs=3, photos_per_class=1, good_photos=1)


@pytest.fixture(scope="session")
def voc(small_source, tmp_path_factory):
    return write_voc(small_source, tmp_path_factory.mktemp("voc") / "boards")


@pytest.fixture
def voc_copy(voc, tmp_path):
    return shutil.copytree(voc, tmp_path / "boards")


@pytest.fixture(scope="session")
def built(small_source, tmp_path_factory):
    out = tmp_path_factory.mktemp("built") / "data"
    build(small_source, out)
    return out
