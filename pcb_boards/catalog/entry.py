"""What the catalog holds of a dataset."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

PAPER_CITATION = """\
@article{huang2019pcb,
  title   = {A PCB Dataset for Defects Detection and Classification},
  author  = {Huang, Weibo and Wei, Peng},
  journal = {arXiv preprint arXiv:1901.08204},
  year    = {2019}
}"""


@dataclass(frozen=True)
class Published:
    """A paper's classification figures, on the test split of the config `paper`."""

    average_precision_rate: float
    precision_rates: dict[str, float]
    test_crops: int


@dataclass(frozen=True)
class Release:
    """Where a dataset is downloaded from, and what the whole of it holds."""

    repository: str  # on GitHub
    commit: str
    photos: int
    boxes: int


class Annotated(NamedTuple):
    """What a photo's files say about it."""

    path: str
    format: str
    recorded: str  # the photo's name as written inside its annotation
    labels: frozenset[str]


class Identity(NamedTuple):
    photo: str
    design: str | None  # None where `Entry.design_of` gives it
    official_path: str


@dataclass(frozen=True)
class Entry:
    """A dataset's facts. One that can be told by its files overrides the methods from `identify` on."""

    kind: str  # as stored in datasets, models and results
    title: str
    terms: str
    model_limit: str  # what a model trained on it has not seen
    licence: str = "unknown"  # as the Hub spells it
    citation: str = ""  # BibTeX
    published: Published | None = None
    generated: bool = False  # drawn by us: it needs no download, and a score on it says nothing about real boards
    release: Release | None = None
    classes: tuple[str, ...] = ()  # a part of the dataset keeps the ids of the whole
    offsets: bool = False  # whether its protocol has a moved crop for each defect
    split_sizes: dict[str, int] | None = None  # the crops that the config `paper` has for the whole dataset
    template_folder: str = ""  # in lower case

    @property
    def citations(self) -> str:
        """The task's, and the dataset's own."""
        return "\n\n".join(dict.fromkeys(filter(None, (PAPER_CITATION, self.citation))))

    def licence_of(self, *, with_foreign_weights: bool = False) -> str:
        """For a card of this data, or of a model trained on it. We can grant our licence only in what is all ours."""
        return "unknown" if self.generated and with_foreign_weights else self.licence

    def name_for(self, photos: int) -> str:
        """A source's public name."""
        if not self.release:
            return "own boards"
        whole = self.release.photos
        return self.title if photos == whole else f"{self.title} ({photos:,} of {whole:,} photos)"

    def identify(self, annotated: Annotated) -> Identity | None:
        """Which of the dataset's photos this is. A source is the dataset if each of its photos is another one."""
        return None

    def photo_in(self, path: str) -> str | None:
        """The photo that a file is or was made from, where names are distinctive enough to tell in any source."""
        return None

    def design_of(self, photo: str) -> str | None:
        return None

    def not_data(self, paths: Sequence[str]) -> dict[str, str]:
        """Those of a source's paths that come with the dataset but are not data, each with the reason."""
        return {}
