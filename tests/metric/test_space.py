import runpy
import shutil
from pathlib import Path

import gradio_client
import pytest
from huggingface_hub import SpaceCard

from pcb_precision import PATH

pytestmark = pytest.mark.filterwarnings("ignore:::gradio.queueing")


def test_the_card_describes_a_space():
    settings = SpaceCard.load(Path(PATH, "README.md")).data
    assert (settings.sdk, settings.tags) == ("gradio", ["evaluate", "metric"])
    assert Path(PATH, settings.app_file).is_file()


@pytest.fixture(scope="module")
def space(tmp_path_factory):
    """The app on loopback, from a copy of the folder under the name that a Space gives it."""
    folder = shutil.copytree(PATH, tmp_path_factory.mktemp("space") / "app")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GRADIO_ANALYTICS_ENABLED", "False")
        demo = runpy.run_path(str(folder / "app.py"))["demo"]
        _, url, _ = demo.launch(server_name="127.0.0.1", prevent_thread_lock=True, quiet=True)
        yield gradio_client.Client(url, verbose=False, analytics_enabled=False)
        demo.close()


def test_the_app_scores_classes(space):
    headline, table, _ = space.predict(
        "3, 4, 4", "Short; short; spur", "a, b, c, short, spur", api_name="/score_classes"
    )
    assert headline.startswith("AP_c 75.00 (95 % interval") and "over 2 of 5 classes\n" in headline
    assert table["data"] == [["short", 50, 100, 2], ["spur", 100, 50, 1]]


def test_the_app_counts_a_view(space):
    headline, *_ = space.predict("0.9 0.6 0.1", "1 0 0", "regions", 0.5, 0, api_name="/count_view")
    assert headline.splitlines()[0] == "tp 1, fn 0, fp 1, tn 0; false calls that vanish at margin 3: 1"


def test_the_app_shows_the_cause_of_an_error(space):
    with pytest.raises(gradio_client.exceptions.AppError, match="2 predictions, 1 references"):
        space.predict("short, spur", "short", "", api_name="/score_classes")
