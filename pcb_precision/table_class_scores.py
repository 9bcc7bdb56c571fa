"""The surest class of each row, from a column for each class or from a cell that holds a model's whole answer."""

import ast
import json
import logging
import re
from collections import defaultdict
from collections.abc import Collection
from contextlib import suppress
from math import isfinite, nan
from typing import Any

import numpy as np

from .names import CLASSES, canonical_name
from .table import Column, Table

logger = logging.getLogger(__name__)

Numbers = dict[str, np.ndarray]  # by the column's name or class; NaN where a cell is no number

_WORD = "(?:probabilit(?:y|ies)|probas?|probs?|p|scores?|logits?|confidence|conf|softmax|prediction|preds?|output)"
_GAP = r"[\s_.:/(\[-]+"
_SCORE_NAMES = (
    re.compile(rf"(?P<kind>(?:y_)?(?:{_WORD}{_GAP})*(?:{_WORD}|class|label))(?:{_GAP}class)?[\s_.\[-]*(?P<name>\d+)]?"),
    re.compile(rf"(?P<kind>(?:y_|class_)?(?:{_WORD}{_GAP})+)(?:class{_GAP})?(?P<name>.+?)[)\]]?"),
    re.compile(rf"(?P<name>.+?)(?P<kind>{_GAP}{_WORD})[)\]]?"),
)
_NUMPY_GAP = re.compile(r"(?<=[\d.])\s+(?=-?\d+\.)|(?<=})\s+(?={)")  # where numpy prints no comma
_NO_CLASSES = {"max", "min", "mean", "sum", "top", "best", "true", "label", "pred", "predicted", "score", "entropy"}
_ROUNDING = 0.03  # how far from 1 rounded probabilities may add up
_LONGEST_ANSWER = 1 << 20  # characters
_RANKED = "fall from first to last in every row, so they seem to be ranks, not one for each class; give the classes"


def score_groups(header: Collection[str]) -> list[dict[str, str]]:
    """Each set of columns like `prob_short`, `prob_spur`: their names, by class."""
    groups: dict[str, dict[str, str]] = defaultdict(dict)
    for column in header:
        found = next(filter(None, (form.fullmatch(column.strip().lower()) for form in _SCORE_NAMES)), None)
        if found and found["name"] not in _NO_CLASSES:
            groups[found["kind"]][found["name"]] = column
    return [group for group in groups.values() if len(group) > 1]


def matching(header: Collection[str], pattern: str) -> dict[str, str]:
    """The columns that fit a pattern such as `prob_*`: their names, by class."""
    before, _, after = map(re.escape, pattern.strip().partition("*"))
    fits = (re.fullmatch(f"{before}(.+){after}", column.strip(), re.IGNORECASE) for column in header)
    return {fit[1]: column for column, fit in zip(header, fits, strict=True) if fit}


def best_of_columns(numbers: Numbers, pattern: str | None, labels: list[str], classes: Collection[str]) -> Table | None:
    """None if no columns are class scores. `labels` are the file's own, and `classes` those that were named."""
    numbers = {name: column for name, column in numbers.items() if not (len(column) and np.isnan(column).all())}
    groups = [matching(numbers, pattern)] if pattern else score_groups(numbers)
    groups = groups or [_named_after_classes(numbers, labels, classes)]
    tables = [_best(numbers, group, bool(pattern)) for group in groups if len(group) > 1]
    if any(table["prediction"].tolist() != tables[0]["prediction"].tolist() for table in tables[1:]):
        firsts = " and ".join(repr(next(iter(group.values()))) for group in groups)
        raise ValueError(f"{firsts} begin sets of class scores that disagree; choose one, as --prediction-column 'p_*'")
    scored = {canonical_name(name) for group in groups for name in group}
    actual = {canonical_name(name) for name in labels if name} | set(classes)
    if tables and actual & scored and (lacking := sorted(filter(None, actual - scored))):
        logger.warning(f"No column holds the scores of {', '.join(lacking[:10])}, which can so never be predicted.")
    return tables[0] if tables else None


def _named_after_classes(numbers: Numbers, labels: list[str], classes: Collection[str]) -> dict[str, str]:
    known = {*classes, *CLASSES, *map(canonical_name, labels)}
    own = [name for name in numbers if canonical_name(name) in known or name.strip().isdecimal()]
    # The model may know a class that no row is labelled with.
    others = [name for name in numbers if name not in own and not _are_whole(numbers[name])]
    for chosen in (own, own + [name for name in others if _are_shares(numbers[name])]):
        if own and np.nanmax(np.abs(sum(numbers[name] for name in chosen) - 1), initial=0) < _ROUNDING:
            return {name: name for name in chosen}
    if len(own) > 1 and others and not classes:
        raise ValueError(f"the column {others[0]!r} may or may not be a class's scores; name the classes with --labels")
    return {name: name for name in own}


def _best(numbers: Numbers, group: dict[str, str], chosen_by_user: bool) -> Table:
    scores = np.stack([numbers[column] for column in group.values()], axis=1)
    if not chosen_by_user and all(name.strip().isdecimal() for name in group):
        columns, rows = ", ".join(map(repr, list(group.values())[:3])), scores[~np.isnan(scores).any(axis=1)]
        if _are_whole(rows) and not (_are_shares(rows) and (rows.sum(axis=1) == 1).all()):
            raise ValueError(f"the columns {columns} hold ids, not scores; choose one with --prediction-column")
        if min(map(int, group)) > 0 and len(rows) > 1 and (np.diff(rows) <= 0).all():
            raise ValueError(f"the columns {columns} {_RANKED}")
    return _highest(scores, list(group))


def best_of_lists(scores: np.ndarray, classes: Collection[str]) -> Table:
    """From rows x class ids."""
    _check_lists({scores.shape[1]}, len(scores) > 1 and bool((np.diff(scores) <= 0).all()), classes)
    return _highest(scores, list(map(str, range(scores.shape[1]))))


def _check_lists(widths: set[int], ranked: bool, classes: Collection[str]) -> None:
    if len(widths | {len(classes)} if classes else widths) > 1:
        expected = f"there are {len(classes)} classes" if classes else "all rows need one for each class"
        raise ValueError(f"its rows have {' or '.join(map(str, sorted(widths)[:3]))} scores, but {expected}")
    if ranked:
        raise ValueError(f"its scores {_RANKED}")


def _highest(scores: np.ndarray, names: list[str]) -> Table:
    codes = np.where(np.isnan(scores).any(axis=1), len(names), scores.argmax(axis=1))
    table = {"prediction": Column([*names, ""], codes).take(np.arange(len(codes))).map(str.strip)}
    if _are_shares(scores):
        highest, codes = np.unique(scores.max(axis=1).round(4), return_inverse=True)
        table["confidence"] = Column(["" if np.isnan(value) else str(value) for value in highest], codes)
    return table


def _are_whole(numbers: np.ndarray) -> bool:
    return not (np.abs(numbers - np.rint(numbers)) > 0).any()


def _are_shares(numbers: np.ndarray) -> bool:
    return not ((numbers < 0) | (numbers > 1)).any()


def as_number(text: str) -> float:
    """As a spreadsheet may have saved it: with a decimal comma, or in percent."""
    try:
        return float(text.replace(",", ".").removesuffix("%")) / (100 if text.endswith("%") else 1)
    except ValueError:
        return nan


def is_answer(text: str) -> bool:
    """Whether a cell holds several values. `[draft]` is a name."""
    return text.startswith(("[", "{")) and text.endswith(("]", "}")) and bool(re.search(r"[,:]|[\d.]\s+-?\d", text))


def best_of_answers(answers: Column, classes: Collection[str]) -> Table:
    """From cells that hold a pipeline's labels and scores, scores by class, or one score for each class id."""
    best: list[tuple[str, str]] = []
    widths, ranked = set(), True
    for text in answers.values:
        if not is_answer(text):
            best.append((text, ""))
            continue
        answer = _parse(text)
        if not (scores := _scores_by_class(answer)):
            raise ValueError(
                f"the prediction {text[:40]!r} is several values, but not a number for each class; "
                "give one class in each row, or every class's score"
            )
        if isinstance(answer, list) and not isinstance(answer[0], dict):
            widths.add(len(answer))
            ranked = ranked and answer == sorted(answer, reverse=True)
        name = max(scores, key=scores.__getitem__)
        best.append((name.strip(), str(scores[name]) if 0 <= min(scores.values()) <= scores[name] <= 1 else ""))
    if widths:
        _check_lists(widths, ranked and len(best) > 1, classes)
    pairs = Column(best, answers.codes)
    return {"prediction": pairs.map(lambda pair: pair[0]), "confidence": pairs.map(lambda pair: pair[1])}


def _parse(text: str) -> Any:
    """JSON, or Python's and numpy's spelling, which pandas writes into a CSV. Lists of one are opened."""
    answer = None
    if len(text) <= _LONGEST_ANSWER:
        try:
            answer = json.loads(text)
        except ValueError, RecursionError:
            with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                answer = ast.literal_eval(_NUMPY_GAP.sub(",", text))
    while isinstance(answer, list) and len(answer) == 1:
        answer = answer[0]
    return answer


def _scores_by_class(answer: Any) -> dict[str, float] | None:
    entries = [answer] if isinstance(answer, dict) and "label" in answer else answer
    if isinstance(entries, dict):
        scores = entries
    elif not isinstance(entries, list):
        return None
    elif all(isinstance(entry, dict) and isinstance(entry.get("label"), str | int) for entry in entries):
        if any("box" in entry for entry in entries):  # a detector's answer
            return None
        scores = {entry["label"]: entry.get("score", entry.get("confidence")) for entry in entries}
    elif any(isinstance(entry, float) for entry in entries):  # whole numbers are the ids of the best few
        scores = dict(enumerate(entries))
    else:
        return None
    scores = {name: as_number(score) if isinstance(score, str) else score for name, score in scores.items()}
    if not all(type(score) is int or (type(score) is float and isfinite(score)) for score in scores.values()):
        return None
    return {str(name): score for name, score in scores.items()}
