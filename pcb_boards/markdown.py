"""Markdown in which users' names stay text."""

import re
from collections.abc import Iterable, Sequence

# An underscore inside a word means nothing to Markdown, and class names are full of them.
_MARKUP = re.compile(r"""[\\`*{}\[\]<>|&#!~$@]|:(?! )|(?<![^\W_])_|_(?![^\W_])|(?<=www)\.""", re.IGNORECASE)


def plain(text: object) -> str:
    """The text on one line, with whatever could start markup, HTML or a link written as a character reference."""
    return _MARKUP.sub(lambda match: f"&#{ord(match[0])};", " ".join(str(text).split()))


def table(header: Sequence[object], rows: Iterable[Sequence[object]]) -> str:
    lines = [map(plain, header), ["---"] * len(header), *(map(plain, row) for row in rows)]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)
