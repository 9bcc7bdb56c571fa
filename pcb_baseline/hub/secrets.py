"""What must stay on this computer: its paths and its tokens."""

import re

# An absolute path or one from home, on any system, at the start of a word. The group is its last part.
_LOCAL_PATH = re.compile(
    r"""(?<![^\s="'(])(?:~?/|[A-Za-z]:[\\/]|\\\\)"""
    r"""(?:(?<=['"]/)[^'"\n]*[\\/]|(?:[^\s"'\\/]+[\\/]+)*)([^\s"'\\/]+)"""
)


def without_local_paths(text: str) -> str:
    """`/home/ann/boards` becomes `boards`."""
    return _LOCAL_PATH.sub(r"\1", text)
