"""XML, JSON, YAML and rows of numbers, each within the limits."""

import codecs
import json
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any
from xml.etree.ElementTree import Element, ParseError, TreeBuilder

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import DefusedXMLParser

from pcb_boards.limits import MAX_JSON_BYTES, MAX_NESTING, MAX_TEXT_BYTES, MAX_XML_BYTES, MAX_YAML_BYTES
from pcb_boards.storage.files import StoredFile

FAULTS = (ValueError, OSError, LookupError, TypeError, AttributeError, SyntaxError, OverflowError)

_TOO_DEEP = f"nested past the limit of {MAX_NESTING} levels"
_NOT_UTF8 = "the text is not UTF-8; save it as UTF-8"
_LARGEST_NUMBER = 1e9
_DECIMAL_COMMA = re.compile(r"[+-]?(?:0,\d+|\d+,(?!\d{3}$)\d+)(?:[eE][+-]?\d+)?")  # 1,234 could be either
_BLANKS = re.compile(r"[\s;|]+")
_SEPARATORS = re.compile(r"[\s;|,]+")


def read_text(file: StoredFile, limit: int = MAX_TEXT_BYTES) -> str:
    try:
        return file.read_bytes(limit).decode("utf-8-sig")
    except UnicodeError as error:
        raise ValueError(_NOT_UTF8) from error


def read_lines(file: StoredFile) -> list[tuple[int, str]]:
    """Each line that says something, with its number."""
    lines = enumerate(map(str.strip, read_text(file).splitlines()), 1)
    return [(row, line) for row, line in lines if line.strip(",; \t") and not line.startswith("#")]


def read_xml(file: StoredFile) -> Element:
    """The root, with every tag in lower case and out of its namespace."""
    parser = DefusedXMLParser(target=_PlainTree())
    try:
        parser.feed(file.read_bytes(MAX_XML_BYTES).removeprefix(codecs.BOM_UTF8).lstrip())
        return parser.close()
    except DefusedXmlException as error:
        raise ValueError("it declares XML entities, which are never expanded") from error
    except (ParseError, LookupError, ValueError) as error:
        read_text(file, MAX_XML_BYTES)  # the parser calls another encoding an invalid token
        if "multi-byte" in str(error):
            raise ValueError("it declares an encoding other than UTF-8; save it as UTF-8, and say so in it") from error
        raise ValueError(f"not valid XML: {error}") from error


def read_json(file: StoredFile) -> Any:
    return parse_json(file.read_bytes(MAX_JSON_BYTES))


def parse_json(text: str | bytes) -> Any:
    try:
        return _check_nesting(json.loads(text))
    except RecursionError as error:
        raise ValueError(_TOO_DEEP) from error
    except UnicodeError as error:
        raise ValueError(_NOT_UTF8) from error
    except json.JSONDecodeError as error:
        raise ValueError(f"not valid JSON: {error}") from error


def read_yaml(file: StoredFile) -> Any:
    """Every value stays text, so that a class may be called `no` or `01`."""
    import yaml

    try:
        return _check_nesting(yaml.load(file.read_bytes(MAX_YAML_BYTES), yaml.BaseLoader))
    except RecursionError as error:
        raise ValueError(_TOO_DEEP) from error
    except yaml.YAMLError as error:
        read_text(file)
        raise ValueError(f"not valid YAML: {' '.join(str(error).split())}") from error


def number(value: object) -> float:
    try:
        result = float(value)  # type: ignore[arg-type]
    except ValueError, TypeError, OverflowError:
        text = str(value).strip()
        if not _DECIMAL_COMMA.fullmatch(text):
            raise ValueError(f"{text[:40]!r} is not a plain number") from None
        result = float(text.replace(",", "."))
    if not abs(result) < _LARGEST_NUMBER:
        raise ValueError(f"{result} is not a usable number")
    return result


def is_set(flag: object) -> bool:
    """A flag as JSON, XML or a table gives it."""
    return str(flag).strip().lower() in ("1", "1.0", "true", "yes")


def numbers(line: str) -> list[float]:
    """A row's values. Commas part them, unless blanks or semicolons already do: then they are decimal commas."""
    line = line.partition("#")[0].replace('"', "").strip(",;| \t")
    fields = _BLANKS.split(line)
    if "," in line and ("." in line or len(fields) < 5 or any(field.strip(",") != field for field in fields)):
        fields = _SEPARATORS.split(line)
    return [number(field) for field in fields]


def picture_size(width: object, height: object) -> tuple[float, float] | None:
    """The size that an annotation states. Tools that do not know it write 0 or nothing."""
    try:
        size = number(width), number(height)
    except ValueError:
        return None
    return size if min(size) > 0 else None


@contextmanager
def located(place: str) -> Iterator[None]:
    """Say in which file or line a fault lies."""
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{place}: {error}") from error


def explain(error: Exception) -> str:
    """The cause of a reader's failure. Looking into a document of the wrong shape raises errors of many types."""
    if isinstance(error, KeyError):
        return f"{error} is missing"
    if isinstance(error, TypeError | AttributeError | IndexError):
        return f"a field is of the wrong kind: {error}"
    return getattr(error, "strerror", None) or str(error)


class _PlainTree(TreeBuilder):
    """Stops at the limit of nesting, before a deep document has filled the memory."""

    depth = 0

    def start(self, tag: str, attributes: Any, /) -> Element:
        self.depth += 1
        if self.depth > MAX_NESTING:
            raise ValueError(_TOO_DEEP)
        return super().start(tag.rpartition("}")[2].lower(), attributes)

    def end(self, tag: str, /) -> Element:
        self.depth -= 1
        return super().end(tag.rpartition("}")[2].lower())


def _check_nesting(document: Any) -> Any:
    level: Iterable[Any] = [document] if isinstance(document, dict | list) else []
    for _ in range(MAX_NESTING):
        children = (child for node in level for child in (node.values() if isinstance(node, dict) else node))
        # By identity, so that YAML's aliases cannot multiply the work.
        level = {id(child): child for child in children if isinstance(child, (dict, list))}.values()
        if not level:
            return document
    raise ValueError(_TOO_DEEP)
