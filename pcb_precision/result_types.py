"""The keys of each result. Results are plain dicts."""

from typing import Literal, TypedDict

from .tally import Label


class ClassScores(TypedDict):
    """Rates are in percent, and lists have one entry for each of `labels`."""

    average_precision_rate: float
    classification_precision_rate: list[float]
    labels: list[Label]
    support: list[int]
    interval: list[float]
    interval_method: str
    coverage: str | None
    accuracy: float
    precision: list[float | None]
    f1: list[float]
    confusion_matrix: list[list[int]]
    confusion_labels: list[Label]


class SignTest(TypedDict):
    """The photos on which A scores more than B, and less."""

    ahead: int
    behind: int
    p_value: float


class PairedScores(TypedDict):
    """AP_c of A minus AP_c of B, in points."""

    difference: float
    interval: list[float]
    sign_test: SignTest
    average_precision_rates: list[float]
    coverage: str | None


class Spill(TypedDict):
    """The false calls that would vanish at a wider margin, and the precision without them."""

    margin: int
    false_calls: int
    precision: float | None


class AreaFigures(TypedDict):
    """Over pixels."""

    threshold: float
    precision: float | None
    recall: float | None
    f1: float | None


class CountFigures(TypedDict):
    """One matrix and its ratios, which are fractions. A ratio of nothing is None."""

    defect_class: Label | None
    tp: int
    fp: int
    fn: int
    tn: int
    intermediate_good: int
    intermediate_bad: int
    matrix: list[list[int]]
    precision: float | None
    recall: float | None
    f1: float | None
    escape_rate: float | None
    false_call_rate: float | None
    review_rate: float | None
    spill: Spill
    area: AreaFigures | None


class BestThreshold(TypedDict):
    threshold: float
    f1: float
    fitted: bool


class Roc(TypedDict):
    thresholds: list[float]
    false_call_rate: list[float]
    recall: list[float]
    area: float


class Histogram(TypedDict):
    edges: list[float]
    good: list[int]
    bad: list[int]


class CountRow(TypedDict):
    view: str | int
    kind: str
    region: int | None
    label: Label | None
    box: list[int]
    peak: list[int] | None
    score: float
    score_type: str  # float16, float32 or float64: what a threshold is rounded to before it is compared
    actual: Literal["good", "bad"]
    outcome: str


class CountResult(CountFigures):
    """View or region counts."""

    unit: Literal["views", "regions"]
    threshold: float
    upper_threshold: float | None
    threshold_fitted: bool
    margin: int
    views: int
    planes: int  # of each score map, without the background's
    trained_views_skipped: int
    per_class: list[CountFigures]
    best: BestThreshold | None
    roc: Roc | None
    histogram: Histogram
    counts: list[CountRow]


class MeanAp(TypedDict):
    """In percent, over the classes that have defects."""

    map50: float
    map50_interval: list[float]
    map50_95: float
    map50_95_interval: list[float]
    coverage: str | None
    photos: int
    defects: int


class ClassAp(TypedDict):
    label: Label
    defects: int
    ap50: float
    ap50_interval: list[float]
    ap50_95: float
    ap50_95_interval: list[float]
    precision_curve: list[float]  # at IoU 0.5, for the recalls 0, 1, ..., 100 %


class LineCounts(TypedDict):
    """Ratios are fractions, as in view and region counts of score maps."""

    tp: int
    fp: int
    fn: int
    tn: int
    precision: float | None
    recall: float | None
    false_call_rate: float | None


class LineFigures(TypedDict):
    threshold: float
    false_calls: int
    false_calls_per_board: float
    views: LineCounts
    regions: LineCounts


class MapScores(MeanAp, LineFigures):
    per_class: list[ClassAp]
    boards: dict[str, MeanAp]
    detections: int
    detections_without_class: int
    photos_without_detections: int


class PairedMap(TypedDict):
    """A minus B, in points. `difference` and `interval` are of mAP50-95."""

    difference: float
    interval: list[float]
    map50_difference: float
    map50_interval: list[float]


class Standing(TypedDict):
    """One model among many, in percent."""

    rank: int
    score: float  # the mean of its seeds
    interval: list[float]
    range: list[float] | None  # of its seeds
    difference: float  # from the best
    difference_interval: list[float] | None
    tied_with_best: bool
