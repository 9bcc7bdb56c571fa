"""What must stay on this computer: its paths and its tokens."""

import os
import re
import sys
import tempfile
from pathlib import Path

_TOKEN = re.compile(rb"hf_[A-Za-z0-9]{30}")
_SHORTEST_TOKEN = 16  # a shorter one is a stand-in, such as "test", and would be found in any text


def find_secret(content: bytes, folder: Path, token: str | None) -> str | None:
    """Words for the first token or local path in a file of `folder`, or None."""
    if _TOKEN.search(content) or (token and len(token) >= _SHORTEST_TOKEN and token.encode() in content):
        return "an access token"
    places = {folder.resolve().parent, Path.home(), Path.cwd(), Path(sys.prefix), Path(tempfile.gettempdir())}
    for root in sorted({"/home", "/Users", "C:\\Users", *(str(place) for place in places if place != place.parent)}):
        start = re.escape(os.fsencode(root)).replace(rb"\\", rb"\\+")  # JSON doubles a backslash
        for path in re.finditer(start + rb"[\\/]+[\w.-]{2}[\w./\\-]{0,60}", content):
            is_inside_a_name = re.match(rb"[\w.]", content[path.start() - 1 : path.start()])  # a URL, or relative
            if not is_inside_a_name:
                return f"the local path {os.fsdecode(path[0])}"
    return None
