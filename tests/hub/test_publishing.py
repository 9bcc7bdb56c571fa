"""Uploads to a mock Hub on loopback."""

import html
import json
import os
import re
import shutil
import subprocess
import sys

import pytest
from huggingface_hub import ModelCard, SpaceCard
from support.hub import Repo

import pcb_baseline
import pcb_precision
from pcb_baseline import publish
from pcb_baseline.inspection.refiner import FILE_NAME as REFINER

pytestmark = pytest.mark.filterwarnings("ignore:Use 'content=:DeprecationWarning")  # inside huggingface_hub

GET_BACK = """
import json, sys

def stay_on_loopback(event, arguments):
    if event == "socket.getaddrinfo" and arguments[0] != "127.0.0.1":
        raise OSError(f"{arguments[0]} is not the mock")

sys.addaudithook(stay_on_loopback)
import datasets, evaluate, transformers

datasets.config.USE_PARQUET_EXPORT = False  # it would ask a host beside the mock
test = datasets.load_dataset("tester/boards", "paper", split="test")
streamed = datasets.load_dataset("tester/boards", "paper", split="test", streaming=True)
classify = transformers.pipeline("image-classification", model="tester/model")
predictions = [answers[0]["label"] for answers in classify(list(test["image"]), top_k=1)]
references = test.features["label"].int2str(list(test["label"]))
stock = evaluate.load("tester/pcb_precision").compute(predictions=predictions, references=references)
assert not any(name.startswith(("pcb_boards", "pcb_baseline", "pcb_defects")) for name in sys.modules)

import pcb_baseline

ours = pcb_baseline.evaluate("tester/model", "tester/boards")
print(json.dumps({"stock": stock, "ours": ours, "streamed": len(list(streamed))}))
"""


@pytest.fixture
def model(tmp_path):
    """Enough of a model folder to upload."""
    folder = tmp_path / "model"
    folder.mkdir()
    for name in ("config.json", "training.json", "model.safetensors", "README.md", REFINER):
        (folder / name).write_text("{}")
    return folder


def test_what_is_published_comes_back_by_id(hub, built, trained, tmp_path):
    for folder, name in ((built, "boards"), (trained, "model"), (pcb_precision.PATH, "pcb_precision")):
        result = publish(folder, f"tester/{name}")
        assert set(result["left_out"]) <= {"__pycache__"}
    assert {kind: repo.private for (kind, _), repo in hub.repos.items()} == dict.fromkeys(
        ("dataset", "model", "space"), True
    )
    for repo in hub.repos.values():
        for place in (built.parent, sys.prefix, pcb_precision.PATH):
            assert not [name for name, content in repo.files.items() if str(place).encode() in content]

    environment = os.environ | {"HF_HOME": str(tmp_path)}
    done = subprocess.run([sys.executable, "-c", GET_BACK], env=environment, cwd=tmp_path, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
    got, expected = json.loads(done.stdout), json.loads((trained / "results.json").read_text())
    assert got["stock"]["confusion_matrix"] == got["ours"]["confusion_matrix"] == expected["confusion_matrix"]
    assert got["ours"]["data"] == expected["data"]
    assert got["streamed"] == expected["data"]["crops"]
    assert pcb_baseline.score(trained / "predictions.csv", source=built)["interval"] == expected["interval"]


def test_the_metric_is_a_static_space_whose_page_shows_how_to_load_it(hub):
    hub.faults = {"/commit/": 413}  # leaves the Hub's own first page behind
    with pytest.raises(OSError, match="413"):
        publish(pcb_precision.PATH, "pcb_precision")
    hub.faults = {}
    publish(pcb_precision.PATH, "pcb_precision")
    repo = hub.repos["space", "tester/pcb_precision"]
    settings = SpaceCard(repo.files["README.md"].decode()).data
    assert (repo.sdk, settings.sdk, settings.app_file, settings.sdk_version) == ("static", "static", "index.html", None)
    snippet = html.unescape(re.search(r"<code[^>]*>(.*?)</code>", repo.files["index.html"].decode(), re.DOTALL)[1])
    names = {}
    exec(snippet.replace('"tester/pcb_precision"', repr(pcb_precision.PATH)), names)
    assert names["scores"]["average_precision_rate"] == 75


def test_a_static_space_that_its_owner_edited_is_left_alone(hub):
    hub.repos["space", "tester/pcb_precision"] = Repo(True, {"index.html": b"theirs"}, "static", commits=2)
    with pytest.raises(ValueError, match="did not upload"):
        publish(pcb_precision.PATH, "tester/pcb_precision")


def test_gradio_needs_a_paid_plan_and_stays_until_static_is_asked_for(hub):
    with pytest.raises(OSError, match=r"402.*--static"):
        publish(pcb_precision.PATH, "tester/pcb_precision", gradio=True)
    hub.is_paid = True
    for gradio, sdk in ((True, "gradio"), (None, "gradio"), (False, "static"), (True, "gradio")):
        publish(pcb_precision.PATH, "tester/pcb_precision", gradio=gradio)
        files = hub.repos["space", "tester/pcb_precision"].files
        settings = SpaceCard(files["README.md"].decode()).data
        assert settings.sdk == sdk and settings.app_file in files
        assert ("index.html" in files) == (sdk == "static")


def test_a_model_without_a_card_gets_one_that_claims_no_score(hub, model):
    for name in ("README.md", "training.json"):
        (model / name).unlink()
    (model / "config.json").write_text(json.dumps({"id2label": {"0": "short", "1": "<b>spur"}}))
    publish(model, "model")
    card = ModelCard(hub.repos["model", "tester/model"].files["README.md"].decode())
    assert (card.data.pipeline_tag, card.data.eval_results) == ("image-classification", None)
    assert "short, &#60;b&#62;spur" in card.text and 'model="tester/model"' in card.text
    assert not (model / "README.md").exists()


@pytest.mark.parametrize(("dataset", "is_sent"), [("boards", False), ("tester/boards", True)])
def test_eval_results_go_up_only_if_they_name_a_hub_dataset(model, dataset, is_sent):
    (model / ".eval_results").mkdir()
    (model / ".eval_results/a.yaml").write_text(json.dumps([{"dataset": {"id": dataset}, "value": 1}]))
    files = publish(model, "tester/model", dry_run=True)["files"]
    assert (".eval_results/a.yaml" in [file["path"] for file in files]) == is_sent


def test_checkpoints_and_strangers_stay_at_home(hub, model):
    (model / "checkpoint-5").mkdir()
    strangers = [".env", "credentials.json", "trainer_state.json", "training_args.bin"]
    for name in (*strangers, "checkpoint-5/model.safetensors"):
        (model / name).write_text("secret")
    (model / "config.json").write_text(json.dumps({"_name_or_path": str(model), "depth": 3}))

    result = publish(model, "model")
    files = hub.repos["model", "tester/model"].files
    assert set(files) == {
        ".gitattributes",
        "README.md",
        "config.json",
        "training.json",
        "model.safetensors",
        REFINER,
    }
    assert json.loads(files["config.json"]) == {"_name_or_path": "", "depth": 3}
    assert result["left_out"] == sorted([*strangers, "checkpoint-5"])
    assert result["url"] == f"{hub.url}/tester/model"


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("README.md", "Sign in with hf_" + "x" * 34, "an access token"),
        ("README.md", "Trained on /home/ann/boards.", "the local path /home/ann"),
        ("training.json", json.dumps({"data": r"C:\Users\ann\boards"}), "the local path C:"),
        (REFINER, f'\x01File "{sys.prefix}/lib/module.py"', "the local path"),
    ],
)
def test_a_file_with_a_token_or_a_local_path_stops_the_upload(hub, model, name, content, cause):
    (model / name).write_text(content)
    with pytest.raises(ValueError, match=f"{name} holds {cause}"):
        publish(model, "tester/model")
    assert not hub.requests


def test_links_and_relative_paths_are_no_secrets(model):
    (model / "README.md").write_text("See https://example.org/home/page and data/tmp/a.jpg.")
    assert publish(model, "tester/model", dry_run=True)["files"]


def test_a_dry_run_needs_no_token_and_sends_nothing(hub, model, cli, monkeypatch):
    monkeypatch.delenv("HF_TOKEN")
    done = cli("publish", model, "tester/model", "--dry-run")
    assert "model.safetensors" in done.stdout
    assert "would go to the private model tester/model" in done.stdout
    with pytest.raises(ValueError, match="needs a Hugging Face token"):
        publish(model, "tester/model")
    assert not hub.requests


def test_a_public_repo_takes_an_upload_only_when_asked(hub, model):
    repo = hub.repos["model", "tester/model"] = Repo(private=False)
    with pytest.raises(ValueError, match="exists and is public"):
        publish(model, "tester/model")
    assert {method for method, _ in hub.requests} == {"GET"}
    assert not publish(model, "tester/model", public=True)["private"]
    assert "config.json" in repo.files


def test_public_makes_a_new_repo_public_but_never_opens_an_old_one(hub, model):
    publish(model, "tester/old")
    assert [publish(model, f"tester/{name}", public=True)["private"] for name in ("old", "new")] == [True, False]
    assert [repo.private for repo in hub.repos.values()] == [True, False]


def test_the_repo_of_another_model_is_left_alone(hub, model):
    repo = hub.repos["model", "tester/model"] = Repo(True, {"config.json": b"theirs"})
    with pytest.raises(ValueError, match="did not upload"):
        publish(model, "tester/model")
    assert repo.files == {"config.json": b"theirs"}


def test_files_of_an_earlier_upload_go_and_the_owners_stay(hub, built, tmp_path):
    earlier = shutil.copytree(built, tmp_path / "earlier")
    stale = "paper/train-00001-of-00002.parquet"
    (earlier / stale).write_bytes(b"old rows")
    publish(earlier, "tester/boards")
    files = hub.repos["dataset", "tester/boards"].files
    files["notes.txt"] = b"added on the Hub"
    result = publish(built, "tester/boards")
    assert result["deleted"] == [stale]
    assert set(files) == {file["path"] for file in result["files"]} | {".gitattributes", "notes.txt"}


@pytest.mark.parametrize(
    ("faults", "cause"),
    [
        ({"repos/create": 403}, "403 .*may write there"),
        ({"/api/": 401}, "401 .*token is valid"),
        ({"/large/": 403}, "403"),
        ({"/commit/": 413}, "413"),
        ({"/api/": "drop"}, "safe to run the command again"),
        ({"/large/": "drop"}, "safe to run the command again"),
        ({"/commit/": "drop"}, "safe to run the command again"),
    ],
)
def test_a_refusal_or_a_dropped_connection_leaves_no_half_upload(hub, model, monkeypatch, faults, cause):
    monkeypatch.setattr("time.sleep", lambda seconds: None)  # the client waits between its tries
    hub.faults = faults
    with pytest.raises(OSError, match=f"tester/model was not published: .*{cause}"):
        publish(model, "tester/model")
    assert all(list(repo.files) == [".gitattributes"] for repo in hub.repos.values())
    hub.faults = {}
    publish(model, "tester/model")
    assert "model.safetensors" in hub.repos["model", "tester/model"].files


def test_the_command_reports_a_refusal_in_one_line(hub, model, cli):
    done = cli("publish", model, "someone-else/model", "--json")
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert "403" in done.stderr


def test_what_could_not_be_loaded_again_is_refused(model, tmp_path):
    (model / "model.safetensors").unlink()
    for folder, repo_id, cause in (
        (model, "tester/model", "no model.safetensors"),
        (model / "README.md", "tester/model", "not a folder"),
        (tmp_path.parent, "tester/model", "is not a dataset written by"),
        (pcb_precision.PATH, "tester/metric", "name the repo OWNER/pcb_precision"),
        (pcb_precision.PATH, "a/b/c", "Repo id must be"),
    ):
        with pytest.raises(ValueError, match=cause):
            publish(folder, repo_id, dry_run=True)
