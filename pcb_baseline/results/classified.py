"""The results of `benchmark`, `train`, `evaluate` and `score`. They are plain dicts, and stored as JSON."""

from typing import Literal, NotRequired, TypedDict

from pcb_precision.result_types import ClassScores, PairedScores


class ScoredSplit(TypedDict):
    """What a score was taken on. Two scores compare when their digests are equal."""

    name: str
    kind: str
    config: str
    split: str
    split_seed: int
    digest: str
    photos: int


class DataSplit(ScoredSplit):
    crops: int
    box_scale: NotRequired[float]


class PaperFigures(TypedDict):
    average_precision_rate: float
    classification_precision_rate: list[float]
    labels: list[str]
    caveat: str | None  # None: they compare with the score


class Overlap(TypedDict):
    """With what the model trained on. The keys on designs are there for the unseen-boards configs."""

    known: bool
    photos_left_out: int
    tiles_known: NotRequired[Literal[False]]  # the model's private marks are not on this machine
    designs_trained_on: NotRequired[list[str]]  # of those that were scored
    designs_unseen: NotRequired[bool | None]  # None: the model's record cannot tell


class Prediction(TypedDict):
    """A line of predictions.csv."""

    crop_id: str
    photo: str
    board: str | None
    label: str
    prediction: str
    confidence: float
    shift: NotRequired[str]  # in the config `shifted`


class Validation(TypedDict):
    epoch: int
    loss: float | None
    val_loss: float
    val_average_precision_rate: float


Cue = Literal["colour", "direction"]  # what a class may depend on, and the usual augmentation erases


class CueTrial(TypedDict):
    """More training, on crops that keep the cue."""

    cue: Cue
    val_average_precision_rate: float
    kept: bool


class Recipe(TypedDict):
    optimizer: str
    steps: int  # with those of the trials that were kept
    batch_size: int
    precision: str
    trials: list[CueTrial]


class RefinerTraining(TypedDict):
    photos: int
    defect_spots: int
    other_spots: int
    reach: float
    seconds: float


class Training(TypedDict):
    base_model: str
    seed: int
    epochs: int
    seconds: float
    parameters: int
    device: str
    val_average_precision_rate: NotRequired[float]  # of the weights that were kept
    history: list[Validation]
    recipe: NotRequired[Recipe]  # the first release recorded none
    shots: NotRequired[int]  # the most training defects of a class
    shots_digest: NotRequired[str]  # of the crops that were chosen
    inspector: NotRequired[RefinerTraining | None]


class Scores(ClassScores):
    format_version: int
    data: DataSplit | None
    boards: dict[str, ClassScores]
    shifts: NotRequired[dict[str, ClassScores]]  # in the config `shifted`, whose AP_c is their mean
    shifted: NotRequired[Scores]  # of a benchmark on `paper`: the same model on the config `shifted`
    paper: NotRequired[PaperFigures]
    file: NotRequired[str]
    model: NotRequired[str]
    overlap: NotRequired[Overlap]
    missing_classes: NotRequired[list[str]]  # the source's classes that the model has not learned
    hub_dataset: NotRequired[str]  # the source's id, if it came from the Hub
    training: NotRequired[Training]
    command: NotRequired[str]
    folds: NotRequired[dict[str, float]]


class Comparison(PairedScores):
    """AP_c of A minus AP_c of B, on the same crops."""

    format_version: int
    data: DataSplit | None
    a: Scores
    b: Scores
