"""The `evaluate` module: a thin shell over the plain functions of this folder."""

import inspect
import json
import os
import re
from typing import Any, NamedTuple

import datasets
import evaluate

# evaluate copies only the files that this script names, so it names those that it needs at second hand too.
# It takes a comment at the end of an import for a URL.
# ruff: noqa: F401
from .arrays import as_array
from .average_precision import score_collected
from .box_checks import check_numbers
from .box_inputs import BoxCollector
from .boxes import BoxSet
from .classification import score_tally
from .counter import COLUMNS, COUNT_CONFIGS, SETTINGS, ViewCounter, take
from .counts import Counts
from .curves import Sweep
from .intervals import photo_interval
from .line_figures import Calls
from .matching import Matches
from .maxima import Maxima
from .names import CLASSES
from .outcomes import OUTCOMES
from .planes import is_softmax
from .reduction import View
from .result_types import ClassScores, CountResult, MapScores
from .runs import Runs
from .shapes import Patch
from .sign_test import sign_test
from .tally import Tally
from .vocabulary import Vocabulary

_COUNT_OPTIONS = (*SETTINGS, "threshold", "upper_threshold", "defect_class")
_PLURALS = {"photo": "photos", "design": "designs", "view_label": "view_labels", "name": "names"}

_CITATION = """\
@article{huang2019pcb,
  title={A PCB Dataset for Defects Detection and Classification},
  author={Huang, Weibo and Wei, Peng},
  journal={arXiv preprint arXiv:1901.08204},
  year={2019}
}
"""

_CLASS_INPUTS = """
Args:
    predictions: class ids, class names, or a matrix of logits with one column a class.
    references: class ids or names. -100 is skipped.
    labels (optional): all the dataset's class names, in id order.
    photos (optional): the photo of each example, so that the interval resamples whole photos.
Returns, with rates in percent:
    average_precision_rate: AP_c, the mean of classification_precision_rate; interval: its 95 % interval.
    classification_precision_rate, support, precision, f1: one entry for each of labels.
    accuracy; confusion_matrix, with its columns in confusion_labels; coverage: "k of n classes", or None.
"""

_COUNT_INPUTS = """
Args:
    predictions: score maps, each H x W or C x H x W.
    references: masks, each H x W, or lists of shapes such as {"box": [x0, y0, x1, y1], "label": 1}.
    view_labels, trained, names, ignored (optional): one entry a view. The untrained configs need trained.
    margin, spill_margin, area_threshold, labels (optional): fixed once a view has been added.
    threshold (a number or "best"), upper_threshold, defect_class (optional): for compute.
Returns, with ratios as fractions:
    tp, fp, fn, tn, matrix, precision, recall, f1, escape_rate, false_call_rate, review_rate, spill, area,
    per_class, best, roc, histogram, and counts, which has one row a count.
"""

_DETECTION_INPUTS = """
Args:
    predictions: for each photo, {"boxes", "labels", "scores"} as transformers' post-processing gives them, or a list
        of {"box": [x0, y0, x1, y1], "label", "score"}.
    references: rows of the boards config, their objects, or lists of {"box": [x0, y0, x1, y1], "label"}.
    photos, designs (optional): one entry a photo, where the references do not tell.
    labels (optional): all the dataset's class names, in id order.
    threshold (optional): the confidence at which a line's figures are counted.
Returns, with APs in percent:
    map50, map50_95, and their map50_interval and map50_95_interval; per_class; boards, by design;
    views, regions, false_calls_per_board; photos_without_detections.
"""


class _Kind(NamedTuple):
    """What a config takes."""

    inputs: str
    columns: tuple[str, ...]  # optional, with one entry an example
    options: tuple[str, ...]


_CLASSIFYING = _Kind(_CLASS_INPUTS, ("photos",), ("labels",))
_COUNTING = _Kind(_COUNT_INPUTS, COLUMNS, _COUNT_OPTIONS)
_DETECTING = _Kind(_DETECTION_INPUTS, ("photos", "designs"), ("labels", "threshold"))
_CONFIGS = {"detection": _DETECTING, **dict.fromkeys(COUNT_CONFIGS, _COUNTING)}


class PcbPrecision(evaluate.Metric):
    """Reduces what is added at once and keeps it in memory, so separate runs share no file and no lock.

    Only with `num_process` above 1 does evaluate's cache come in, to carry one packed row from each process.
    Options given to `evaluate.load` are the defaults of every `compute`.
    """

    _added: Any  # a Tally, a BoxCollector or a ViewCounter

    def __init__(self, config_name: str | None = None, **arguments: Any) -> None:
        if config_name not in (None, "default", *_CONFIGS):
            raise ValueError(f"there is no config {config_name!r}; give none, or one of {', '.join(_CONFIGS)}")
        self._kind = _CONFIGS.get(str(config_name), _CLASSIFYING)
        self._counting = self._kind is _COUNTING
        self._skips_trained = str(config_name).startswith("untrained")
        self._defaults = take(arguments, self._kind.options)
        arguments["experiment_id"] = arguments.get("experiment_id") or _launcher_id()
        super().__init__(config_name, **arguments)
        self._run_id, self._gatherings = self.experiment_id, 0
        self._reset()

    def __len__(self) -> int:
        return len(self._added)

    def _info(self) -> evaluate.MetricInfo:
        columns = ["predictions", "references", *(["trained"] if self._skips_trained else [])]
        return evaluate.MetricInfo(
            description="AP_c of PCB defect classifiers, mAP of detectors, and view and region counts of score maps.",
            citation=_CITATION,
            inputs_description=self._kind.inputs,
            features=datasets.Features({column: datasets.Value("large_string") for column in columns}),
            reference_urls=["https://arxiv.org/abs/1901.08204"],
            license="MIT",
        )

    def _feature_names(self) -> list[str]:
        """`evaluate.combine` hands on these inputs alone, and fails if one is absent: so we name those that it has."""
        names, frame = super()._feature_names(), inspect.currentframe()
        caller = frame.f_back.f_locals if frame and frame.f_back else {}
        if not isinstance(caller.get("self"), evaluate.CombinedEvaluations):
            return names
        optional = (*COLUMNS, *SETTINGS) if self._counting else self._kind.columns
        return names + [key for key in caller.get("kwargs", ()) if _PLURALS.get(key, key) in optional]

    def add(self, *, prediction: Any = None, reference: Any = None, **inputs: Any) -> None:
        """Add one example or view."""
        settings = take(inputs, SETTINGS)
        # `evaluate.combine` passes single examples under the plural names.
        inputs = {"predictions": prediction, "references": reference, **inputs}
        optional = {key: value for key, value in inputs.items() if value is not None or key == "references"}
        self.add_batch(**{_PLURALS.get(key, key): [value] for key, value in optional.items()}, **settings)

    def add_batch(self, *, predictions: Any = None, references: Any = None, **inputs: Any) -> None:
        """Add a batch: all of it or, on an error, none."""
        if not self._counting:
            self._added.add_batch(predictions, references, **inputs)
            return
        counter = self._counter(take(inputs, SETTINGS))
        if not self._skips_trained:
            inputs.pop("trained", None)
        elif inputs.get("trained") is None:
            raise ValueError(f"the config {self.config_name} needs trained=, with True or False for each view")
        self._added = counter.add_batch(predictions, references, **inputs)

    def compute(
        self, *, predictions: Any = None, references: Any = None, **options: Any
    ) -> ClassScores | MapScores | CountResult | None:
        """Score all that was added, and start afresh. Processes other than the first get None."""
        columns = take(options, self._kind.columns)
        settings = take(options, SETTINGS) if self._counting else {}
        if predictions is not None or references is not None:
            self.add_batch(predictions=predictions, references=references, **columns, **settings)
        elif late := [key for key, column in columns.items() if column is not None]:
            raise ValueError(f"give {' and '.join(late)} to add or add_batch, along with the predictions")
        added: Any = self._counter(settings) if self._counting else self._added
        self._reset()
        if self.num_process > 1:
            for state in self._gather(added.state())[1:]:
                added.merge(state)
            if self.process_id > 0:
                return None
        options = {**self._defaults, **options}
        if self._kind is _DETECTING:
            return score_collected(added, **options)
        if not self._counting:
            return score_tally(added, **options)
        take(options, SETTINGS)
        return added.regions(**options) if self.config_name.endswith("regions") else added.views(**options)

    def _reset(self) -> None:
        if self._counting:
            self._added = ViewCounter(**take(dict(self._defaults), SETTINGS))
        else:
            self._added = BoxCollector() if self._kind is _DETECTING else Tally()

    def _counter(self, settings: dict[str, Any]) -> ViewCounter:
        """The counter with these settings, which can change only while it is empty."""
        if settings:
            wanted = ViewCounter(**{**take(dict(self._defaults), SETTINGS), **settings})
            if not len(self._added):
                return wanted
            for key in settings:
                if (fixed := getattr(self._added.settings, key)) != getattr(wanted.settings, key):
                    raise ValueError(
                        f"views were added with {key}={fixed}; give {key} to evaluate.load or with the first views"
                    )
        return self._added

    def _gather(self, state: Any) -> list[Any]:
        """The states of all processes, in the first of them."""
        # Files of their own for each compute: a quick process would overwrite its last one before it was read.
        self._gatherings += 1
        self.info.experiment_id = f"{self._run_id}-{self._gatherings}"
        row = {**dict.fromkeys(self.features, ""), "predictions": json.dumps(state)}
        super().add_batch(**{column: [value] for column, value in row.items()})
        return super().compute() or []

    def _compute(self, *, predictions: list[str], **_: Any) -> list[Any]:
        # No scoring here: evaluate keeps its locks when this raises.
        return [json.loads(state) for state in predictions]


def _launcher_id() -> str | None:
    """What the processes of one torchrun, accelerate or Slurm job share with each other and with no other job."""
    shared = [os.environ.get(name) for name in ("SLURM_JOB_ID", "MASTER_ADDR", "MASTER_PORT")]
    return re.sub(r"\W", "-", "-".join(filter(None, shared))) or None
