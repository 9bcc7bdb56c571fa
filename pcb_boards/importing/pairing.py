"""Which photo an annotation describes, in any layout of folders.

The stem decides. Where stems repeat, so do the folder names that photos and annotations have in common:
`train/labels/1.txt` goes with `train/images/1.jpg`, and never with `test/images/1.jpg`.
"""

import re
from collections import defaultdict
from collections.abc import Sequence
from enum import IntEnum

from pcb_boards.formats import PREFERENCE, coco
from pcb_boards.formats.annotation import Annotation
from pcb_boards.importing.summary import Summary
from pcb_boards.paths import IMAGE_FOLDERS, file_name, folder_words, parent, stem
from pcb_boards.records import SPLITS
from pcb_boards.stems import StemIndex
from pcb_boards.storage.files import StoredFile

Pair = tuple[Annotation, StoredFile]
_ANNOTATION_SUFFIX = re.compile(r"[_.-](?:annotations?|ann|labels?|gt)$")
_NO_PHOTO = "its photo is missing"


class _Fit(IntEnum):
    SAME_FOLDERS = 0
    OTHER_FOLDERS = 1
    RECORDED_NAME = 2


class Pairing:
    def __init__(self, annotations: Sequence[Annotation], images: Sequence[StoredFile], summary: Summary) -> None:
        self.pairs: list[Pair] = []
        self.described: set[str] = set()  # photos with an annotation, even a bad one
        self.splits: dict[str, set[str]] = defaultdict(set)  # what annotation files say of each photo
        self._account = summary
        for format in PREFERENCE:
            if group := [annotation for annotation in annotations if annotation.format == format]:
                self._pair(group, _Index(images, group))

    def _pair(self, annotations: list[Annotation], index: "_Index") -> None:
        claims: dict[StoredFile, list[tuple[_Fit, Annotation]]] = defaultdict(list)
        for annotation in annotations:
            fit, images = index.find(annotation)
            if len(images) == 1:
                claims[images[0]].append((fit, annotation))
            elif images:
                self._refuse(annotation, "it fits several photos", ", ".join(image.name for image in images[:4]))
            else:
                self._without_photo(annotation)
        for image, rivals in claims.items():
            if image.name in self.described:
                for _, annotation in rivals:
                    self._account.leave_out(annotation.name, "its photo is annotated in another format too", image.name)
            else:
                self.described.add(image.name)
                self._settle(image, sorted(rivals, key=lambda rival: rival[0]))

    def _settle(self, image: StoredFile, rivals: list[tuple[_Fit, Annotation]]) -> None:
        (best_fit, best), *others = rivals
        usable = not best.problem
        for fit, other in others:
            same = sorted(other.shapes) == sorted(best.shapes) and not other.problem
            if fit > best_fit and (fit is _Fit.RECORDED_NAME or not same):
                self._without_photo(other)
            elif not same:
                usable = False
                self._refuse(other, "another annotation of its photo differs", f"{image.name}, in {best.name}")
            elif other.split:
                self.splits[image.name].add(other.split)
        if best.split:
            self.splits[image.name].add(best.split)
        if usable:
            self.pairs.append((best, image))
        else:
            self._refuse(best, "another annotation of its photo differs", image.name)

    def _without_photo(self, annotation: Annotation) -> None:
        if annotation.embedded:
            self.pairs.append((annotation, annotation.embedded))
        else:
            photo = annotation.recorded if annotation.format == coco.FORMAT else stem(annotation.target)
            self._refuse(annotation, _NO_PHOTO, photo)

    def _refuse(self, annotation: Annotation, reason: str, detail: str) -> None:
        if annotation.problem:
            reason, detail = "the annotation cannot be read", annotation.problem
        self._account.refuse(annotation.name, reason, detail)


class _Index:
    def __init__(self, images: Sequence[StoredFile], annotations: list[Annotation]) -> None:
        self._of_images = {word for image in images for word in folder_words(image.name)}
        of_annotations = {word for annotation in annotations for word in folder_words(annotation.target)}
        self._telling = self._of_images & of_annotations | set(SPLITS)
        self._images = StemIndex[StoredFile]()
        for image in images:
            self._images.add(stem(image.name), folder_words(image.name) & self._telling, image)

    def find(self, annotation: Annotation) -> tuple[_Fit, list[StoredFile]]:
        words = folder_words(annotation.target)
        if annotation.split in self._of_images and words.isdisjoint(SPLITS):
            words |= {annotation.split}
        words &= self._telling
        own = stem(annotation.target).casefold()
        for name in (own, _ANNOTATION_SUFFIX.sub("", own)):
            if images := self._images.find(name, words):
                fit = _Fit.SAME_FOLDERS if self._images.has(name, words) else _Fit.OTHER_FOLDERS
                return fit, _likeliest(images, annotation)
        return _Fit.RECORDED_NAME, _likeliest(self._images.find(stem(annotation.recorded), words), annotation)


def _likeliest(images: list[StoredFile], annotation: Annotation) -> list[StoredFile]:
    """Among `a.jpg`, `a.png` and `masks/a.png`, those with the best claim."""
    if len(images) < 2:
        return images
    claims = [
        (
            parent(image.name) == parent(annotation.target),
            image.name.startswith(parent(annotation.name)),
            not IMAGE_FOLDERS.isdisjoint(folder_words(image.name)),
            stem(image.name) == stem(annotation.target),
            file_name(image.name) in (file_name(annotation.recorded), file_name(annotation.target)),
        )
        for image in images
    ]
    best = max(claims)
    return [image for image, claim in zip(images, claims, strict=True) if claim == best]
