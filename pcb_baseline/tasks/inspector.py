"""`Inspector`: learn from good boards and inspect frames in memory."""

import logging
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from numbers import Real
from pathlib import Path
from typing import Any, Unpack

import numpy as np
from PIL import Image

from pcb_baseline.inspection.gathering import GoodPhoto
from pcb_baseline.inspection.judgement import Judgement, check_sensitivity, judge
from pcb_baseline.inspection.learning import LearningOptions, learn_reference
from pcb_baseline.inspection.marking import Region
from pcb_baseline.inspection.verdict import Verdict
from pcb_baseline.results.inspected import ReferenceSummary
from pcb_baseline.runtime.model_folders import model_name
from pcb_baseline.tasks.inspecting.inspection_model import load_model
from pcb_baseline.tasks.inspecting.marked_pictures import board_picture
from pcb_baseline.tasks.inspecting.photo_files import Paths, good_photos, listed, read_pages_of, unreadable
from pcb_baseline.tasks.inspecting.reference_folder import KIND, Design, read_design, reference_folders, write_design
from pcb_boards.images import BadImage, as_rgb, read_image
from pcb_boards.storage.outputs import staged_folder

Picture = str | Path | np.ndarray | Image.Image
Mark = Picture | Sequence[float]  # a mask, or a box x0, y0, x1, y1; as text, "x0,y0,x1,y1"

logger = logging.getLogger(__name__)


@dataclass(frozen=True, repr=False)
class Inspector:
    """The references of one or more designs. Calling it changes nothing in it, so threads may share one."""

    designs: Sequence[Design]
    sensitivity: float = 1.0

    def __post_init__(self) -> None:
        check_sensitivity(self.sensitivity)

    @classmethod
    def learn(
        cls,
        good_images: Picture | Iterable[Picture],
        model: str | Path | None = None,
        *,
        board: Mark | None = None,
        ignore: Mark | Sequence[Mark] = (),
        copper: str | None = None,
        name: str = "board",
        verdicts: Paths = (),
        replaces: str | Path | None = None,
    ) -> Inspector:
        """From photos of good boards of one design: files, folders, zips, RGB or grey arrays, or PIL images.

        `board` and `ignore` mark the board, and places not to inspect, in the first photo. `copper` overrules which
        tone is taken for copper. `verdicts` are files saved from a report, or folders with such files. The verdicts of
        the reference that this one `replaces` hold too.
        """
        if copper not in (None, "light", "dark"):
            raise ValueError(f"copper is light or dark, not {copper!r}")
        return learned_inspector(
            _good_photos(good_images),
            model,
            name,
            verdicts,
            replaces,
            board=None if board is None else _region(board),
            ignore=list(map(_region, _marks(ignore))),
            light_copper=None if copper is None else copper == "light",
        )

    @classmethod
    def load(cls, path: str | Path, sensitivity: float = 1.0) -> Inspector:
        """Open a saved reference, or a folder of them, one for each design."""
        if not (folders := reference_folders(path)):
            raise ValueError(f"{path} is not a reference written by `learn`, or a folder of them")
        return cls([read_design(folder) for folder in folders], sensitivity)

    @property
    def summary(self) -> ReferenceSummary:
        """What was learned and how well it sees, for an inspector of one design."""
        return self._only_design().summary

    def save(self, path: str | Path) -> None:
        from pcb_baseline.tasks.inspecting.kept_verdicts import check_none_is_lost, read_reviewed, write_reviewed

        design = self._only_design()
        reviewed = read_reviewed(design.folder) if design.folder else design.reviewed
        with staged_folder(path, KIND) as stage:
            check_none_is_lost(reviewed, Path(path).expanduser())
            write_design(design, stage)
            if reviewed:
                write_reviewed(reviewed, stage)

    def __call__(self, frame: Picture) -> Verdict:
        """A frame that cannot be inspected gives the status "error", with the reason."""
        if not isinstance(frame, str | Path):
            return self.judge(as_rgb(frame)).verdict
        try:
            pages = read_pages_of(Path(frame).expanduser())
            verdicts = [self.judge(page).verdict for page in pages]
        except BadImage as error:
            return unreadable(error)
        return Verdict.of_pages(verdicts)

    def judge(self, pixels: np.ndarray) -> Judgement:
        return judge(pixels, [design.reference for design in self.designs], self.sensitivity)

    def _only_design(self) -> Design:
        if len(self.designs) > 1:
            raise ValueError(f"this inspector has {len(self.designs)} designs; load one of them by its own folder")
        return self.designs[0]


def learned_inspector(
    photos: list[GoodPhoto],
    model: str | Path | None,
    name: str,
    verdicts: Paths = (),
    replaces: str | Path | None = None,
    **options: Unpack[LearningOptions],
) -> Inspector:
    teach = None
    if verdicts or replaces:
        from pcb_baseline.tasks.inspecting.learn_verdicts import teacher

        teach = teacher(listed(verdicts), replaces)
    loaded = None if model is None else load_model(model)
    learned = learn_reference(photos, name, **options)
    for photo in learned.summary["left_out"]:
        logger.warning("Not learned from %s: %s.", photo["image"], photo["reason"])
    for place in learned.summary["disputed"]:
        logger.warning(
            "The two good photos differ at %s in %s. Either look will pass; if one is a defect, leave its photo out.",
            ",".join(map(str, place["box"])),
            place["image"],
        )
    if model is not None:
        learned.summary["model"] = model_name(model)
    anchor = learned.anchor.read()
    design = Design(replace(learned.reference, model=loaded), learned.summary, board_picture(anchor, learned.reference))
    return Inspector([teach(design, anchor) if teach else design])


def _good_photos(images: Any) -> list[GoodPhoto]:
    is_one = isinstance(images, Picture) and getattr(images, "ndim", 0) < 4
    photos = []
    for number, image in enumerate([images] if is_one else images, 1):
        if isinstance(image, str | Path):
            photos += good_photos(image)
        else:  # a camera's loop may fill one buffer again and again
            photos.append(GoodPhoto(f"photo {number}", partial(np.asarray, as_rgb(image).copy())))
    return photos


def _marks(marks: Any) -> list[Mark]:
    is_one = isinstance(marks, Picture) or (len(marks) and all(isinstance(each, Real) for each in marks))
    return [marks] if is_one else list(marks)


def _region(mark: Mark) -> Region:
    if isinstance(mark, Image.Image) or (isinstance(mark, np.ndarray) and mark.ndim > 1):
        return np.atleast_3d(np.asarray(mark))[..., :3].max(axis=2) > 0
    if isinstance(mark, str | Path) and Path(mark).expanduser().is_file():
        brightness = read_image(Path(mark).expanduser()).max(axis=2)
        return brightness > brightness.max() / 2
    try:
        x0, y0, x1, y1 = map(float, re.split(r"[,;\s]+", str(mark).strip()) if isinstance(mark, str | Path) else mark)
    except ValueError, TypeError:
        raise ValueError(f"{mark} is neither a mask's file nor a box x0,y0,x1,y1") from None
    return x0, y0, x1, y1
