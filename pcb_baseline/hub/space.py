"""The metric as a static Space, which a free account may create. `evaluate.load` only fetches a Space's files."""

import html
from pathlib import Path

import yaml
from markdown_it import MarkdownIt

from pcb_baseline.results.made_from import written

_GRADIO_KEYS = ("sdk_version", "python_version")
_PAGE = """\
<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title}</title>
<base target="_blank">
<style>
:root {{ color-scheme: light dark; font: 16px/1.55 system-ui, sans-serif; }}
body {{ max-width: 52rem; margin: 2rem auto; padding: 0 1rem; overflow-wrap: break-word; }}
pre {{ padding: .8rem 1rem; overflow-x: auto; background: #8882; border-radius: 6px; }}
table {{ display: block; overflow-x: auto; border-collapse: collapse; }}
th, td {{ padding: .3rem .7rem; border-bottom: 1px solid #8886; text-align: left; vertical-align: top; }}
footer {{ margin-top: 2rem; opacity: .7; font-size: .9rem; }}
</style>
</head>
<body>
{body}<footer>Made from the metric's card, README.md, on {written}.</footer>
</body>
</html>
"""
_QUICK_START = """\
```python
# On Python 3.14 or later: pip install {requirements}
import evaluate

metric = evaluate.load("{repo_id}")
predictions, references = ["short", "spur", "spur"], ["short", "short", "spur"]
scores = metric.compute(predictions=predictions, references=references)
print(scores["average_precision_rate"], scores["interval"])
```
"""


def static_space(folder: Path, repo_id: str) -> dict[str, bytes]:
    """README.md with a static Space's front matter, and the page: how to load the metric by this id, and its card."""
    _, front_matter, card = (folder / "README.md").read_text("utf-8").split("---\n", 2)
    settings = {key: value for key, value in yaml.safe_load(front_matter).items() if key not in _GRADIO_KEYS}
    settings |= {"sdk": "static", "app_file": "index.html"}
    requirements = " ".join(f'"{line}"' for line in (folder / "requirements.txt").read_text("utf-8").split())
    heading, _, rest = card.strip().partition("\n")
    text = f"{heading}\n\n{_QUICK_START.format(repo_id=repo_id, requirements=requirements)}{rest}"
    body = MarkdownIt("commonmark", {"html": False}).enable("table").render(text)
    return {
        "README.md": f"---\n{yaml.safe_dump(settings, sort_keys=False, allow_unicode=True)}---\n{card}".encode(),
        "index.html": _PAGE.format(title=html.escape(settings["title"]), body=body, written=written()).encode(),
    }
