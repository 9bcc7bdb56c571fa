"""A MODEL argument as the inspection uses it."""

from pathlib import Path

from pcb_baseline.classifier.loading import load_classifier
from pcb_baseline.inspection.inspector import Model
from pcb_baseline.inspection.second_look import load_second_look


def load_model(model: str | Path) -> Model:
    return Model(load_classifier(model), load_second_look(model))
