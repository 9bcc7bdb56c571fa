"""Picking a name out of a file's path: by a user's regular expression, or by the habits of exporters."""

import re
from collections.abc import Iterable

from pcb_boards.paths import file_name

_DERIVED = re.compile(r"(?:(?:[_.](?:jpe?g|png|bmp|tiff?|webp))*\.rf\.[0-9a-z]+|_roi_?\d+)$", re.IGNORECASE)
_PUNCTUATION = re.compile(r"\W")


def origin(name: str) -> str:
    """The stem of the picture that Roboflow's copies and `_roi_N` crops were made from."""
    while (shorter := _DERIVED.sub("", name)) and shorter != name:
        name = shorter
    return name


def spelling(name: str) -> str:
    """Roboflow turns the dots and spaces of a name into hyphens."""
    return _PUNCTUATION.sub("-", name.casefold())


def apply_rule(option: str, pattern: str, paths: Iterable[str]) -> dict[str, str]:
    """The first group that matches, or the whole match, in the file's name or in its relative path."""
    try:
        rule = re.compile(pattern)
    except re.error as error:
        raise ValueError(f"{option} '{pattern}' is not a regular expression: {error}") from error

    def search(path: str) -> re.Match[str] | None:
        in_name, in_path = rule.search(file_name(path)), rule.search(path)
        # `^([^/]+)` means the top folder, though it would also match any file's name.
        return (in_path or in_name) if "/" in pattern else (in_name or in_path)

    matches = {path: search(path) for path in paths}
    found = {path: next(filter(None, match.groups()), match[0]) for path, match in matches.items() if match}
    if matches and not any(found.values()):
        raise ValueError(f"{option} '{pattern}' matches no file; the first is {next(iter(matches))}")
    return {path: name for path, name in found.items() if name}
