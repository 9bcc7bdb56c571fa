"""Each sample's board design and golden template."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace

from pcb_boards.catalog import known_design
from pcb_boards.importing.rules import apply_rule, origin
from pcb_boards.paths import folder_words, folders, stem, without_suffix
from pcb_boards.records import ImageFile, Sample
from pcb_boards.stems import StemIndex

_TEMPLATE_WORD = re.compile(r"[ _-](?:t|temp|template|golden|ref|reference|master)$", re.IGNORECASE)
_WORD_END = re.compile(r"(?<=[^\W_])(?![^\W_])")


def is_named_as_template(path: str, paths: Collection[str], *, annotated: bool) -> bool:
    """`X_T` or `X_ref` beside `X`, as inspection machines store them; among annotated photos, any `X_temp` too.

    `paths` are the source's pictures, in lower case and without suffix.
    """
    own = without_suffix(path).casefold()
    photo = _TEMPLATE_WORD.sub("", own)
    return photo != own and (photo in paths or (annotated and own.endswith("_temp")))


def with_designs(samples: list[Sample], pattern: str | None) -> list[Sample]:
    """Designs by the user's rule, or by the names where all are a named dataset's."""
    if pattern:
        designs = apply_rule("--board-pattern", pattern, (sample.image.name for sample in samples))
        if missed := [sample.image.name for sample in samples if sample.image.name not in designs]:
            raise ValueError(
                f"--board-pattern '{pattern}' finds no design for {len(missed)} files, such as {missed[0]}"
            )
        return [replace(sample, board=designs[sample.image.name]) for sample in samples]
    known = [known_design(sample.photo) for sample in samples]
    return (
        [replace(sample, board=design) for sample, design in zip(samples, known, strict=True)]
        if all(known)
        else samples
    )


def with_templates(samples: list[Sample], templates: Sequence[ImageFile], *, required: bool) -> list[Sample]:
    """A template is named after its photo or its design. Where a design is unknown, its template's name gives it."""
    if not templates or not samples:
        return samples
    by_name = StemIndex[ImageFile]()
    for template in templates:
        for name in {stem(template.name), _design_of(template)}:
            by_name.add(name, folder_words(template.name), template)
    matched = [_with_template(sample, by_name) for sample in samples]
    if not set(templates).isdisjoint(sample.template for sample in matched):
        return matched
    if len(templates) == 1 and len({sample.board for sample in samples}) == 1:
        return [replace(sample, template=templates[0]) for sample in samples]
    if required:
        wanted = samples[0].board or samples[0].photo
        raise ValueError(f"--templates: none is named after a design or a photo, such as {wanted}; see --board-pattern")
    return samples


def _design_of(template: ImageFile) -> str:
    return _TEMPLATE_WORD.sub("", stem(template.name))


def _with_template(sample: Sample, by_name: StemIndex[ImageFile]) -> Sample:
    name = origin(sample.photo)
    if own := _choose(by_name, [name], sample):
        return replace(sample, template=own)
    starts = [name[: end.start()] for end in _WORD_END.finditer(name)]
    names = [sample.board] if sample.board else [*reversed(starts), *reversed(folders(sample.name))]
    template = _choose(by_name, names, sample)
    return replace(sample, template=template, board=sample.board or _design_of(template)) if template else sample


def _choose(by_name: StemIndex[ImageFile], names: list[str], sample: Sample) -> ImageFile | None:
    found = next(filter(None, (by_name.closest(name, folder_words(sample.image.name)) for name in names)), [])
    if len(found) > 1:
        raise ValueError(f"{found[0].name} and {found[1].name} are both templates for {sample.image.name}; keep one")
    return found[0] if found else None
