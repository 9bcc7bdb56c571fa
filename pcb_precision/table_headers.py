"""Which column of a table is which, from the names that frameworks and people give them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from .table_class_scores import matching, score_groups

HEADER_WITHIN_ROWS = 50
SEPARATORS = ",;\t|"
USUAL_NAMES = {
    "prediction": "prediction predictions pred preds y_pred predicted predicted_label pred_label predicted_class "
    "pred_class y_hat",
    "label": "label labels gold y_true true_label true_class gold_label ground_truth gt truth true actual "
    "actual_label target targets reference references",
    "crop_id": "crop_id",
    "id": "id",
    "file": "path filepath image_path img_path filename file image_name image img image_id sample_id",
    "answer": "probabilities probs proba y_proba y_score logits scores output outputs result results",
    "photo": "photo photo_id",
    "board": "board design",
    "confidence": "confidence conf score probability prob",
}
OPTIONS = {
    "prediction": "--prediction-column",
    "label": "--label-column",
    "crop_id": "--id-column",
    "photo": "--photo-column",
}


def _plain(name: str) -> str:
    return re.sub(r"[\W_]+", "", str(name).casefold())


@dataclass(frozen=True)
class Wanted:
    required: tuple[str, ...]  # roles: keys of USUAL_NAMES
    named: dict[str, str] = field(default_factory=dict)  # the user's own names, by role
    unread: tuple[str, ...] = ()  # roles that are of no use this time
    classes: tuple[str, ...] = ()  # that a column may be named after
    names: dict[str, str] = field(default_factory=lambda: USUAL_NAMES)  # each role's, with spaces between

    @property
    def score_pattern(self) -> str | None:
        """Such as `prob_*`, for a column a class."""
        return name if "*" in (name := self.named.get("prediction", "")) else None

    def matches(self, header: Sequence[str]) -> dict[str, list[int]]:
        """The places of the columns that could play each role."""
        places: dict[str, list[int]] = {}
        for place, name in enumerate(header):
            places.setdefault(_plain(name), []).append(place)
        found = {role: places.get(_plain(name), []) for role, name in self.named.items()}
        taken = [place for named in found.values() for place in named]
        for role, names in self.names.items():
            usual = [place for name in names.split() for place in places.get(_plain(name), [])]
            found.setdefault(role, [place for place in usual if place not in taken])
        if "crop_id" in self.required and "crop_id" not in self.named and not found["crop_id"]:
            stand_in = "id" if found["id"] else "file"
            found["crop_id"], found[stand_in] = found[stand_in][:1], []
        if self.score_pattern:
            found["prediction"] = found["answer"] = []
        return found


def named_columns(label: str | None, prediction: str | None, crop_id: str | None, photo: str | None) -> dict[str, str]:
    """The user's own names for columns, as `Wanted.named`."""
    named = {"label": label, "prediction": prediction, "crop_id": crop_id, "photo": photo}
    return {role: name for role, name in named.items() if name}


def likeness(row: Sequence[str], wanted: Wanted) -> tuple[int, int]:
    """How much a row looks like the header: its known names, then its width. A title has one cell, and is none."""
    cells = sum(1 for cell in row if cell.strip())
    return (sum(map(bool, wanted.matches(row).values())) if cells > 1 else 0), cells


class Places(NamedTuple):
    """In the header."""

    roles: dict[str, int]
    scores: list[int]  # without a prediction column: those that may each hold one class's scores

    def all(self) -> list[int]:
        return sorted({*self.roles.values(), *self.scores})


def find_columns(header: Sequence[str], wanted: Wanted) -> Places:
    matches = wanted.matches(header)
    for role, option in OPTIONS.items():
        names = [repr(header[place]) for place in matches.get(role, ())]
        if len(names) > 1 and role in (*wanted.required, *wanted.named):
            raise ValueError(f"{' and '.join(names[:5])} could each be the {role} column; choose with {option}")
        may_be_scores = role == "prediction" and (role not in wanted.named or wanted.score_pattern)
        if not names and role in (*wanted.required, *wanted.named) and not may_be_scores:
            raise no_column(role, header, wanted)
    roles = {role: places[0] for role, places in matches.items() if places and role not in wanted.unread}
    if "prediction" in roles or "prediction" not in wanted.required:
        return Places({role: place for role, place in roles.items() if role != "answer"}, [])
    groups = [matching(header, wanted.score_pattern)] if wanted.score_pattern else score_groups(header)
    chosen = {name for group in groups for name in group.values()} or set(header)
    if groups and "answer" in roles and header[roles["answer"]] in chosen:  # `prob_a` is not `proba`
        del roles["answer"], matches["answer"]
    taken = {place for places in matches.values() for place in places}
    return Places(roles, [place for place, name in enumerate(header) if name in chosen and place not in taken])


def no_column(role: str, header: Sequence[str], wanted: Wanted) -> ValueError:
    missing = f"column {wanted.named[role]!r}" if role in wanted.named else f"{role} column"
    present = ", ".join(repr(name[:40]) for name in header[:12]) or "no columns"
    return ValueError(f"it has no {missing} (it has {present}); name the {role} column with {OPTIONS[role]}")
