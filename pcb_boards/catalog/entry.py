"""What the catalog holds of a dataset."""

from dataclasses import dataclass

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
class Entry:
    kind: str  # as stored in datasets, models and results
    title: str
    terms: str
    model_limit: str  # what a model trained on it has not seen
    licence: str = "unknown"  # as the Hub spells it
    citation: str = ""  # BibTeX
    published: Published | None = None
    generated: bool = False  # drawn by us: it needs no download, and a score on it says nothing about real boards

    @property
    def citations(self) -> str:
        """The task's, and the dataset's own."""
        return "\n\n".join(dict.fromkeys(filter(None, (PAPER_CITATION, self.citation))))

    def licence_of(self, *, with_foreign_weights: bool = False) -> str:
        """For a card of this data, or of a model trained on it. We can grant our licence only in what is all ours."""
        return "unknown" if self.generated and with_foreign_weights else self.licence
