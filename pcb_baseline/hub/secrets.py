"""What must stay on this computer: its paths and its tokens."""

import re
import sys
import tempfile
from pathlib import Path

# An absolute path or one from home, on any system, at the start of a word. In quotes it may hold spaces.
_ROOT = r"(?:~?/|[A-Za-z]:[\\/]|\\\\)"
_FOLDERS = re.compile(rf"""(?<=['"]){_ROOT}[^'"\n]*[\\/](?=[^'"\n])|(?<![^\s="'(]){_ROOT}(?:[^\s\\/]+[\\/]+)*(?=\w)""")
_TOKEN = re.compile(rb"hf_[A-Za-z0-9]{30}")


def without_local_paths(text: str) -> str:
    """`/home/ann/boards` becomes `boards`."""
    return _FOLDERS.sub("", text)


def find_secret(content: bytes, folder: Path, token: str | None) -> str | None:
    """Words for the first token or local path in a file of `folder`, or None."""
    if _TOKEN.search(content) or (token and len(token) > 15 and token.encode() in content):
        return "an access token"
    places = {folder.resolve().parent, Path.home(), Path.cwd(), Path(sys.prefix), Path(tempfile.gettempdir())}
    roots = {"/home", "/Users", "C:\\Users", *(str(place) for place in places if place != place.parent)}
    for root in sorted(roots):
        # JSON doubles a backslash. The check on what comes before spares the middle of a URL or of a relative path.
        start = re.escape(root.encode(errors="surrogateescape")).replace(rb"\\", rb"\\+")
        if found := re.search(rb"%s(?<![\w.].{%d})[\\/]+[\w.-]{2}[!#-~]*" % (start, len(root.encode())), content):
            return f"the local path {found[0][:80].decode(errors='replace')}"
    return None
