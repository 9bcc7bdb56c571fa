import json
import re
import shlex

import pytest
import yaml
from huggingface_hub import ModelCard, parse_eval_result_entries
from PIL import Image

import pcb_baseline
from pcb_baseline.hub.model_card import EVAL_RESULTS, write_model_card
from pcb_baseline.scoring.scores import summarize


def card_of(folder, *, label="spur", base_model="scratch", command="pcb-defects train boards", **data):
    data = {
        "name": "boards",
        "kind": "own",
        "config": "paper",
        "split": "test",
        "split_seed": 0,
        "digest": "12e3",
    } | data
    predictions = [{"photo": "p", "board": None, "label": label, "prediction": label}]
    results = summarize(predictions, [label, "short"], data | {"crops": 1, "photos": 1})
    training = {"base_model": base_model, "seed": 0, "epochs": 1, "parameters": 1}
    (folder / "config.json").write_text("{}")
    write_model_card(folder, results | {"training": training, "command": command})
    return ModelCard.load(folder / "README.md")


def test_eval_results_are_written_only_for_a_dataset_on_the_hub(trained, built, tmp_path, monkeypatch):
    assert not (trained / "model" / EVAL_RESULTS).exists()
    monkeypatch.setattr("huggingface_hub.snapshot_download", lambda *_, **__: str(built))
    results = pcb_baseline.train("tester/pcb.v2", tmp_path / "out", model="scratch", epochs=1, inspector=False)
    (entry,) = parse_eval_result_entries(yaml.safe_load((tmp_path / "out" / EVAL_RESULTS).read_text()))
    card = ModelCard.load(tmp_path / "out/README.md")
    assert entry.value == results["average_precision_rate"]
    assert [entry.dataset_id] == [card.data.eval_results[0].dataset_type] == card.data.datasets == ["tester/pcb.v2"]


def test_a_trained_model_has_its_results_in_its_card(trained):
    results = json.loads((trained / "results.json").read_text())
    card = ModelCard.load(trained / "model" / "README.md")
    indexed = card.data.eval_results[0]
    assert indexed.metric_value == results["average_precision_rate"]
    assert (indexed.dataset_config, indexed.dataset_args["digest"]) == ("paper", results["data"]["digest"])
    for label, rate in zip(results["labels"], results["classification_precision_rate"], strict=True):
        assert re.search(rf"\| {label} \| \d+ \| {rate:.2f} \|", card.text)
    assert shlex.split(re.search(r"```bash\n(.*)", card.text)[1])[:3] == ["pcb-defects", "benchmark", "SOURCE"]
    assert "--seed 3" in card.text
    assert str(trained.parent) not in str(card)


def test_the_usage_snippet_runs_and_agrees_with_predict(trained, tmp_path, monkeypatch, capsys):
    snippet = re.search(r"```python\n(.*?)```", (trained / "model" / "README.md").read_text(), re.DOTALL)[1]
    monkeypatch.chdir(tmp_path)
    Image.radial_gradient("L").save("crop.png")
    exec(snippet.replace("FOLDER_OR_HUB_ID", (trained / "model").as_posix()))
    assert repr(pcb_baseline.predict(trained / "model", "crop.png")[0]["label"]) in capsys.readouterr().out


@pytest.mark.parametrize(
    ("given", "licence", "said", "unsaid"),
    [
        ({"kind": "hripcb"}, "unknown", ["ten designs", "painted", "states no licence", "Not comparable"], []),
        ({"kind": "deeppcb"}, "other", ["research use only", "black and white"], ["painted", "93.65"]),
        ({"kind": "synthetic"}, "mit", ["only drawn boards"], ["painted", "93.65"]),
        ({"kind": "synthetic", "base_model": "microsoft/resnet-18"}, "unknown", ["from microsoft/resnet-18"], []),
        ({"split": "val"}, "unknown", ["owner's terms", "flatters", "new design"], ["painted"]),
        ({"config": "unseen-boards-1"}, "unknown", [], ["new design", "flatters"]),
    ],
)
def test_limits_and_terms_fit_the_data(tmp_path, given, licence, said, unsaid):
    card = card_of(tmp_path, **given)
    assert card.data.license == licence
    assert [words for words in ['no "good" class', "1 of 2 classes", *said] if words not in card.text] == []
    assert [words for words in unsaid if words in card.text] == []


def test_names_stay_text(tmp_path):
    name = "<b>x|[y](z)\n---\n{a}: 短路"
    card = card_of(tmp_path, name=name, label="<i>|a", base_model="<b>", command="train '```'")
    assert card.data.eval_results[0].dataset_name == name
    assert not re.search(r"<[bi]>|\[y\]|\|a", card.text)
    assert "````bash\ntrain '```'\n````" in card.text
