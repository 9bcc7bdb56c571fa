"""`learn`: a saved reference from photos of good boards."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from pcb_baseline.results.inspected import ReferenceSummary
from pcb_baseline.tasks.inspecting.photo_files import Paths
from pcb_baseline.tasks.inspecting.reference_folder import KIND
from pcb_baseline.tasks.inspector import Inspector, Mark, Picture
from pcb_boards.storage.outputs import check_folder


def learn(
    good: Picture | Iterable[Picture],
    out: str | Path,
    *,
    model: str | Path | None = None,
    board: Mark | None = None,
    ignore: Sequence[Mark] = (),
    copper: str | None = None,
    verdicts: Paths = (),
) -> ReferenceSummary:
    """Write the reference of one design to the folder `out`, and return what was learned and how well it sees.

    The verdicts of a reference that is there already are kept, and hold for the new one too.
    """
    folder = Path(out).expanduser()
    check_folder(folder, KIND)
    inspector = Inspector.learn(
        good,
        model,
        board=board,
        ignore=ignore,
        copper=copper,
        name=folder.resolve().name,
        verdicts=verdicts,
        replaces=folder,
    )
    inspector.save(folder)
    summary = inspector.summary.copy()
    summary["out"] = str(out)
    return summary
