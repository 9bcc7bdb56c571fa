"""Fill a template and write the page. Autoescaping, and `textContent` in the scripts, keep every name as text."""

import base64
from pathlib import Path
from typing import Any

from pcb_baseline.report.charts import Axis
from pcb_baseline.results import wording
from pcb_baseline.results.made_from import described, written
from pcb_boards.storage.outputs import check_file, write_file

_MARK = b'<meta name="generator" content="pcb-defects">'


def check_report(path: str | Path) -> None:
    """Refuse a path that holds something other than a report, before the work that would fill it."""
    check_file(path, _MARK)


def write_page(path: str | Path, template: str, **values: Any) -> None:
    import jinja2

    pages = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__), autoescape=True, trim_blocks=True, lstrip_blocks=True
    )
    pages.globals.update(percent=_percent, wording=wording, Axis=Axis, zip=zip, written=written)
    pages.filters.update(figure=wording.figure, span=wording.span, thousands="{:,}".format)
    pages.filters.update(breakable=_breakable, percent=_percent, jpeg_url=jpeg_url, described=described)
    pages.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    page = pages.get_template(template).render(values)
    write_file(path, page.encode(errors="backslashreplace"), mark=_MARK)  # a file's name need not be valid Unicode


def jpeg_url(jpeg: bytes) -> str:
    return "data:image/jpeg;base64," + base64.b64encode(jpeg).decode()


def _breakable(name: object) -> str:
    """A name such as `spurious_copper` may wrap after its underscore."""
    from markupsafe import Markup

    return Markup("_<wbr>").join(str(name).split("_"))


def _percent(fraction: float | None) -> str:
    return "-" if fraction is None else f"{100 * fraction:.2f}\u00a0%"
