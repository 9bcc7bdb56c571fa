"""Which photo an annotation describes, in any layout of folders.

The stem decides. Where stems repeat, so do the folder names that photos and annotations have in common:
`train/labels/1.txt` goes with `train/images/1.jpg`, and never with `test/images/1.jpg`.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from enum import IntEnum
from functools import cached_property

from pcb_boards.formats import PREFERENCE, label_studio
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
        self.files = {annotation.name for annotation in annotations}
        self.described: set[str] = set()  # photos with an annotation, even a bad one
        self.splits: dict[str, set[str]] = defaultdict(set)  # what annotation files say of each photo
        self.found_every_photo = True
        self._chosen: dict[str, Pair] = {}
        self._summary = summary
        for format in PREFERENCE:
            if group := [annotation for annotation in annotations if annotation.format == format]:
                self._pair(group, _Index(images, group))
        self.pairs = list(self._chosen.values())

    def _pair(self, annotations: list[Annotation], index: _Index) -> None:
        claims: dict[StoredFile, list[tuple[_Fit, Annotation]]] = defaultdict(list)
        for annotation in annotations:
            fit, images = index.find(annotation) if annotation.target else (_Fit.SAME_FOLDERS, [])
            if not images and annotation.embedded:
                fit, images = _Fit.SAME_FOLDERS, [annotation.embedded]
            if len(images) == 1:
                claims[images[0]].append((fit, annotation))
            elif images:
                self.found_every_photo = False
                self._refuse(annotation, "it fits several photos", ", ".join(image.name for image in images[:4]))
            else:
                self._without_photo(annotation)
        for image, rivals in claims.items():
            rivals.sort(key=lambda rival: rival[0])
            earlier, later = self._chosen.get(image.name), rivals[0][1]
            if earlier and not earlier[0].locates_defects and later.locates_defects:
                # An export that keeps boxes in one format and masks in another has empty files in the first.
                del self._chosen[image.name]
                rivals = [(fit, replace(each, tags=earlier[0].tags or each.tags)) for fit, each in rivals]
            elif image.name in self.described:
                for _, annotation in rivals:
                    self._note_split(annotation, image)
                    if annotation.locates_defects or annotation.problem:
                        self._summary.leave_out(
                            annotation.name, "its photo is annotated in another format too", image.name
                        )
                continue
            self.described.add(image.name)
            self._settle(image, rivals)

    def _settle(self, image: StoredFile, rivals: list[tuple[_Fit, Annotation]]) -> None:
        (best_fit, best), *others = [rival for rival in rivals if not rival[1].unlabelled] or rivals[:1]
        usable = not best.problem
        for fit, other in others:
            same = _content(other) == _content(best) and not other.problem
            if fit > best_fit and (fit is _Fit.RECORDED_NAME or not same):
                self._without_photo(other)
            elif not same:
                usable = False
                self._refuse(other, "another annotation of its photo differs", f"{image.name}, in {best.name}")
            else:
                self._note_split(other, image)
        self._note_split(best, image)
        if not usable:
            self._refuse(best, "another annotation of its photo differs", image.name)
        elif best.unlabelled:
            self._summary.leave_out(image.name, "it is not labelled", f"{best.name}: {best.unlabelled}")
        else:
            self._chosen[image.name] = best, image

    def _note_split(self, annotation: Annotation, image: StoredFile) -> None:
        if annotation.split:
            self.splits[image.name].add(annotation.split)

    def _without_photo(self, annotation: Annotation) -> None:
        if annotation.embedded:
            self._chosen[annotation.embedded.name] = annotation, annotation.embedded
        elif not annotation.unlabelled:
            self.found_every_photo = False
            is_named = annotation.recorded and annotation.target.endswith(annotation.recorded)
            self._refuse(annotation, _NO_PHOTO, annotation.recorded if is_named else stem(annotation.target))

    def _refuse(self, annotation: Annotation, reason: str, detail: str) -> None:
        if annotation.problem:
            reason, detail = "the annotation cannot be read", annotation.problem
        self._summary.refuse(annotation.name, reason, detail)


def _content(annotation: Annotation) -> object:
    return Counter(annotation.shapes), annotation.mask, () if annotation.shapes else annotation.tags


class _Index:
    def __init__(self, images: Sequence[StoredFile], annotations: list[Annotation]) -> None:
        self._of_images = {word for image in images for word in folder_words(image.name)}
        of_annotations = {word for annotation in annotations for word in folder_words(annotation.target)}
        self._telling = self._of_images & of_annotations | set(SPLITS)
        self._files, self._images = images, self._by(images, stem)

    def _by(self, images: Sequence[StoredFile], name_of: Callable[[str], str]) -> StemIndex[StoredFile]:
        index = StemIndex[StoredFile]()
        for image in images:
            index.add(name_of(image.name), folder_words(image.name) & self._telling, image)
        return index

    @cached_property
    def _uploaded(self) -> StemIndex[StoredFile]:
        return self._by(self._files, lambda name: label_studio.as_uploaded(stem(name)))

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
        images = self._images.find(stem(annotation.recorded), words)
        if not images and (before := label_studio.before_upload(own)) != label_studio.as_uploaded(own):
            images = self._uploaded.find(before, words)
        return _Fit.RECORDED_NAME, _likeliest(images, annotation)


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
