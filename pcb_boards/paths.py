"""What a relative path says about its file: stem, folders and split."""

import re
import unicodedata
from functools import lru_cache

# Not all that Pillow registers: beside a board's photos, a .gbr is a Gerber file and an .h5 a model.
IMAGE_SUFFIXES = (
    *(".jpg", ".jpeg", ".jfif", ".jpe", ".mpo", ".png", ".apng", ".bmp", ".dib", ".tif", ".tiff", ".webp", ".avif"),
    *(".jp2", ".j2k", ".j2c", ".jpc", ".jpf", ".jpx", ".pbm", ".pgm", ".ppm", ".pnm", ".pfm", ".gif", ".tga", ".pcx"),
    *(".qoi", ".sgi", ".ras", ".dds"),
)
IMAGE_FOLDERS = {"images", "image", "imgs", "img", "jpegimages", "photos"}

_SPLIT_WORD = re.compile(
    r"(?:(?P<train>train(?:ing|_?val)?)|(?P<val>val(?:id(?:ation)?)?)|(?P<test>test(?:ing)?))"
    r"(?:[ _-]?(?:\d{4}|set|data|dataset|split|images|imgs|labels|annotations))?",
    re.IGNORECASE,
)


def is_image(path: str) -> bool:
    return path.lower().endswith(IMAGE_SUFFIXES)


def is_archive(path: str) -> bool:
    return path.lower().endswith((".zip", ".tar", ".gz", ".tgz", ".bz2", ".xz", ".zst", ".7z", ".rar"))


def posix(written: str) -> str:
    """A path as an annotation gives it, perhaps from Windows, in the spelling of `list_files`."""
    return unicodedata.normalize("NFC", written.strip().replace("\\", "/"))


def file_name(path: str) -> str:
    return path.rpartition("/")[2]


def parent(path: str) -> str:
    """The folder with its closing slash; empty at the top."""
    return path[: path.rfind("/") + 1]


def folders(path: str) -> list[str]:
    return path.split("/")[:-1]


def without_suffix(path: str) -> str:
    return path.rpartition(".")[0]


def stem(path: str) -> str:
    """The file's name less an image's suffix. Any other dot is part of the stem."""
    return without_suffix(file_name(path)) if is_image(path) else file_name(path)


@lru_cache(maxsize=1024)
def split_named(word: str) -> str | None:
    """The split that `Training`, `valid` or `test2017` stands for."""
    match = _SPLIT_WORD.fullmatch(word)
    return match.lastgroup if match else None


def words_of(path: str) -> list[str]:
    """The words of a file's name, less its suffix."""
    return re.findall(r"[^\W_]+", without_suffix(file_name(path)).casefold())


def split_in_name(path: str) -> str | None:
    """The split that `instances_val2017.json` or `train-00000-of-00001.parquet` is about."""
    return next(filter(None, map(split_named, words_of(path))), None)


def suffix_of(path: str) -> str:
    return path.rpartition(".")[2].lower()


def split_of(path: str) -> str | None:
    """The split of the innermost folder that is named after one."""
    return next(filter(None, map(split_named, reversed(folders(path)))), None)


def folder_words(path: str) -> frozenset[str]:
    """The path's folders in one spelling, for telling whether two files belong together."""
    return frozenset(split_named(folder) or folder.casefold() for folder in folders(path))
