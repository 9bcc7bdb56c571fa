"""Class names: the benchmark's six, and one spelling for any name."""

import re
import unicodedata
from collections.abc import Iterable

CLASSES = ("missing_hole", "mouse_bite", "open_circuit", "short", "spur", "spurious_copper")

_RUN_TOGETHER = {name.replace("_", ""): name for name in CLASSES}
# Only between words: the minus of "-1" or "A-" is part of the name.
_WORD_BREAK = re.compile(r"(?<=[^\s_-])[\s_-]+(?=[^\s_-])")


def canonical_name(text: str) -> str:
    """`Mouse bite`, `mouse-bite` and `MouseBite` all give `mouse_bite`. Letters of any script are kept."""
    name = _WORD_BREAK.sub("_", unicodedata.normalize("NFC", text.strip().lower()))
    return _RUN_TOGETHER.get(name, name)


def order_classes(names: Iterable[str]) -> list[str]:
    """Each class once, by its canonical name: the benchmark's in their order, then the rest sorted."""
    found = {canonical_name(name) for name in names}
    return [name for name in CLASSES if name in found] + sorted(found.difference(CLASSES))
