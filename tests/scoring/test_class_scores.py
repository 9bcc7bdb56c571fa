"""Tables that hold every class's score in place of one predicted class."""

import json

import numpy as np
import pandas as pd
import pytest

from pcb_baseline import score

NAMES = ["short", "spur", "dent"]
ACTUAL = ["short", "short", "spur", "spur"]
SHARES = np.array([[0.7, 0.2, 0.1], [0.1, 0.3, 0.6], [0.25, 0.5, 0.25], [0.2, 0.7, 0.1]])
LOGITS = np.log(SHARES) + 1
RANKINGS = [
    [{"label": name, "score": share} for name, share in zip(NAMES, row, strict=True)] for row in SHARES.tolist()
]


def columns(form, scores=SHARES, names=NAMES, **others):
    return pd.DataFrame(scores, columns=list(map(form.format, names))).assign(label=ACTUAL, **others)


def cells(answers, name="prediction"):
    return pd.DataFrame({"label": ACTUAL, name: list(answers)})


FRAMES = {
    **{form: columns(form) for form in ("prob_{}", "P({})", "{}_score", "Probability {}", "pred_prob_{}", "{}")},
    "logits": columns("logit.{}", LOGITS),
    "bare logits": columns("{}", LOGITS, width=[64] * 4),
    "numbered": columns("prob_class_{}", names=range(3)),
    "p0": columns("p{}", names=range(3)),
    "only numbers": columns("{}", names=range(3)),
    "one-hot": columns("pred_{}", np.eye(3, dtype=int)[SHARES.argmax(1)], range(3)),
    "two sets": columns("prob_{}").join(columns("logit_{}", LOGITS).drop(columns="label")),
    "with others": columns("prob_{}", prob_max=0.99, loss=3.5, result="ok"),
    "pipeline": cells(RANKINGS),
    "pipeline's best": cells(max(ranking, key=lambda entry: entry["score"]) for ranking in RANKINGS),
    "top 1": cells(([max(ranking, key=lambda entry: entry["score"])] for ranking in RANKINGS), "output"),
    "unnamed": cells([{**entry, "label": f"LABEL_{k}"} for k, entry in enumerate(ranking)] for ranking in RANKINGS),
    "by class": cells((dict(zip(NAMES, row, strict=True)) for row in SHARES.tolist()), "probs"),
    "lists": cells(LOGITS.tolist(), "logits"),
    "arrays": cells(LOGITS),
}
WRITERS = {
    "csv": lambda frame, path: frame.to_csv(path),
    "json": lambda frame, path: frame.to_json(path, orient="records"),
    "columns": lambda frame, path: frame.to_json(path),
    "jsonl": lambda frame, path: frame.to_json(path, orient="records", lines=True),
    "parquet": lambda frame, path: frame.to_parquet(path),
}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "table"


def assert_right(results):
    assert results["confusion_labels"] == NAMES
    assert results["confusion_matrix"] == [[1, 0, 1], [0, 2, 0]]


@pytest.mark.parametrize("kind", WRITERS)
@pytest.mark.parametrize("form", FRAMES)
def test_the_highest_score_is_the_prediction(path, form, kind):
    WRITERS[kind](FRAMES[form], path)
    assert_right(score(path, labels=NAMES))


@pytest.mark.parametrize(
    "text",
    [
        columns("{}", loss=2.5).to_csv(),
        columns("prob_{}").to_csv(sep=";", decimal=","),
        columns("prob_{}", [[f"{share:.0%}" for share in row] for row in SHARES]).to_csv(),
        "Run 3\n\n" + columns("prob_{}")[:2].to_csv() + ",,,,\n" + columns("prob_{}")[2:].to_csv(),
        cells(RANKINGS).to_csv(),
    ],
)
def test_a_class_that_no_row_has_needs_no_option(path, text):
    path.write_text(text)
    assert_right(score(path))


def test_a_pattern_names_the_columns(path):
    columns("out-{}").join(columns("prob_{}", 1 - SHARES).drop(columns="label")).to_csv(path)
    assert_right(score(path, prediction_column="out-*"))


def test_a_class_called_a_does_not_make_its_column_the_usual_proba(path):
    path.write_text("label,prob_a,prob_b\na,0.9,0.1\nb,0.6,0.4\n")
    assert score(path)["confusion_matrix"] == [[1, 0], [1, 0]]


def test_a_class_without_a_column_is_named(path, caplog):
    columns("prob_{}").drop(columns="prob_spur").to_csv(path)
    assert score(path)["classification_precision_rate"] == [50, 0]
    assert "scores of spur" in caplog.text


def test_a_prediction_column_rules_over_scores(path):
    columns("prob_{}", prediction=ACTUAL).to_csv(path)
    assert score(path)["average_precision_rate"] == 100


def test_the_report_has_the_highest_probability_as_confidence(path):
    columns("prob_{}", SHARES + np.array([0, -0.0123, 0.0123])).to_csv(path)
    score(path, report=path.with_suffix(".html"))
    assert "0.612" in path.with_suffix(".html").read_text()


RANKED = -np.sort(-SHARES)
REFUSED = {
    "prediction is missing in 1": columns("prob_{}", np.where(SHARES == 0.6, np.nan, SHARES)).to_csv(),
    "sets of class scores that disagree": columns("p_{}", logit_short=1, logit_spur=0.5).to_csv(),
    "'dent' may or may not be": columns("{}", LOGITS).to_csv(),
    "'prob_1'.* seem to be ranks": columns("prob_{}", RANKED, [1, 2, 3]).to_csv(),
    "its scores .* seem to be ranks": cells(RANKED.tolist(), "scores").to_csv(),
    "hold ids": columns("pred_{}", [[0, 1, 1]] * 4, range(3)).to_csv(),
    "2 or 3 scores": cells([[0.2, 0.8], *SHARES[1:].tolist()]).to_csv(),
    "not a number for each class": cells([["short", "spur"]] * 4).to_csv(),
    "no prediction column": cells([1, 0, 1, 1], "result").assign(prob_short=0.5).to_csv(),
    "it has no rows": columns("prob_{}")[:0].to_csv(),
    "answers alone": json.dumps(RANKINGS),
}


@pytest.mark.parametrize("cause", REFUSED)
def test_what_is_not_a_score_for_each_class_is_refused(path, cause):
    path.write_text(REFUSED[cause])
    with pytest.raises(ValueError, match=cause):
        score(path)
