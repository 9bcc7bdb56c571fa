"""DeepPCB: binarised scans, each with a template."""

from collections.abc import Sequence

from pcb_boards.catalog.entry import Annotated, Entry, Identity, Release
from pcb_boards.paths import file_name, folders, stem

FORMAT = "DeepPCB"
SCAN, TEMPLATE = "_test", "_temp"
_DATA, _EXTRAS = "PCBData/", ("fig/", "tools/", "evaluation/")
_DESIGN_DIGITS = 5


class DeepPcb(Entry):
    def identify(self, annotated: Annotated) -> Identity | None:
        """A `group...` folder stands for a design, and its number starts the name of each scan in it."""
        if annotated.format != FORMAT:
            return None
        photo = stem(annotated.path)[: -len(SCAN)]
        groups = [folder.removeprefix("group") for folder in folders(annotated.path) if folder.startswith("group")]
        design = groups[-1] if groups else photo[:_DESIGN_DIGITS]
        return Identity(photo, design, f"{_DATA}group{design}/{design}/{file_name(annotated.path)}")

    def not_data(self, paths: Sequence[str]) -> dict[str, str]:
        roots = {path.partition(_DATA)[0] for path in paths if f"/{_DATA}group" in f"/{path}"}
        extras = tuple(root + extra for root in roots for extra in _EXTRAS)
        return {path: "a figure, tool or example of DeepPCB's repository" for path in paths if path.startswith(extras)}


ENTRY = DeepPcb(
    "deeppcb",
    "DeepPCB",
    terms="DeepPCB comes from github.com/tangsanli5201/DeepPCB. Its authors allow research use only.",
    model_limit="DeepPCB's scans are black and white, so the model has never seen a colour photo of a board.",
    licence="other",
    citation="""\
@misc{deeppcb,
  title        = {DeepPCB},
  howpublished = {https://github.com/tangsanli5201/DeepPCB}
}""",
    release=Release("tangsanli5201/DeepPCB", "08e98c4db5922613fb97176eb3d6497d48260cb1", photos=1500, boxes=10013),
    classes=("open_circuit", "short", "mouse_bite", "spur", "spurious_copper", "pin_hole"),  # its ids 1 to 6
)
