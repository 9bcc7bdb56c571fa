import pytest
from huggingface_hub import constants
from support.hub import TOKEN, running_hub

import pcb_baseline
from pcb_boards.building import build
from pcb_boards.synthetic import synthetic_source, write_voc


@pytest.fixture
def hub(monkeypatch):
    """A mock Hub that this process, and any that it starts, is signed in to."""
    with running_hub() as hub:
        for name, value in {"HF_ENDPOINT": hub.url, "HF_TOKEN": TOKEN, "HF_HUB_OFFLINE": "0"}.items():
            monkeypatch.setenv(name, value)
        monkeypatch.setenv("HF_HUB_DISABLE_XET", "1")
        for name, value in {"ENDPOINT": hub.url, "HF_HUB_OFFLINE": False, "HF_HUB_DISABLE_XET": True}.items():
            monkeypatch.setattr(constants, name, value)
        yield hub


@pytest.fixture(scope="session")
def boards(tmp_path_factory):
    return write_voc(synthetic_source(designs=3, photos_per_class=1), tmp_path_factory.mktemp("hub") / "boards")


@pytest.fixture(scope="session")
def built(boards):
    build(boards, boards.with_name("built"))
    return boards.with_name("built")


@pytest.fixture(scope="session")
def trained(boards):
    """A folder written by `benchmark`."""
    pcb_baseline.benchmark(boards, boards.with_name("run"), model="scratch", epochs=1, seed=3, inspector=False)
    return boards.with_name("run")
