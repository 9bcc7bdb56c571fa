import json
import os
import struct
import subprocess
import sys
import zipfile
import zlib

import numpy as np
import pytest
from support.exports import YOLO_BOX, encode, noise, opened, photo, voc, voc_set, write, write_zip

from pcb_boards import limits
from pcb_boards.sources import open_source

UNDER_A_CAP = """
import json, resource, sys
from pcb_boards.sources import open_source
resource.setrlimit(resource.RLIMIT_DATA, (400 << 20, 400 << 20))
resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
for source in sys.argv[1:]:
    try:
        print(json.dumps(open_source(source).name))
    except ValueError as error:
        print(json.dumps(str(error)))
"""


def claiming(format, side):
    """A small picture whose header claims a huge one."""
    data = bytearray(encode(noise(0, 8, 8), format))
    if format == "JPEG":
        struct.pack_into(">HH", data, data.index(b"\xff\xc0") + 5, side, side)
    elif format == "PNG":
        struct.pack_into(">II", data, 16, side, side)
        struct.pack_into(">I", data, 29, zlib.crc32(data[12:29]))
    elif format == "BMP":
        struct.pack_into("<II", data, 18, side, side)
    else:
        struct.pack_into("<I", data, 18, side)
        struct.pack_into("<I", data, 30, side)
    return bytes(data)


def zeros_in_a_zip(path, megabytes):
    write_zip(path, {"a.xml": voc("short")})
    with (
        zipfile.ZipFile(path, "a", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open("a.jpg", "w") as out,
    ):
        for _ in range(megabytes):
            out.write(bytes(limits.MB))
    return path


@pytest.mark.skipif(sys.platform != "linux", reason="the memory cap is Linux's")
def test_input_past_a_limit_is_refused_under_a_memory_cap(tmp_path):
    laughs = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(10))
    aliases = "".join(f"l{n + 1}: &l{n + 1} [{f'*l{n},' * 10}]\n" for n in range(12))
    label = {"a.txt": f"0 {YOLO_BOX}"}
    cases = [
        *(
            ({"a.jpg": claiming(kind, 18_000), "a.xml": voc()}, "300,000,000 pixels")
            for kind in ("JPEG", "PNG", "BMP", "TIFF")
        ),
        ({"a.xml": f'<!DOCTYPE a [<!ENTITY e0 "ha">{laughs}]>' + voc("&e10;")}, "XML entities"),
        ({"a.xml": f'<!DOCTYPE a [<!ENTITY e SYSTEM "{tmp_path.as_uri()}/own">]>' + voc("&e;")}, "XML entities"),
        ({"a.xml": "<a>" * 2_000_000 + "</a>" * 2_000_000}, "limit of 32 levels"),
        ({"a.json": "[" * 1_000_000}, "limit of 32 levels"),
        ({"a.json": "[" * 33 + "]" * 33}, "limit of 32 levels"),
        ({"data.yaml": "names: " + "[" * 100_000, **label}, "limit of 32 levels"),
        ({"data.yaml": f"l0: &l0 [a]\n{aliases}names: *l12", **label}, "the names are not a list"),
    ]
    sources = {write(tmp_path / str(n), {"a.jpg": photo()} | files): cause for n, (files, cause) in enumerate(cases)}
    for name in ("a.xml", "a.json", "a.txt", "data.yaml", "a.jpg"):
        folder = write(tmp_path / name, {"a.jpg": photo(), **label, name: ""})
        os.truncate(folder / name, 3 << 30)
        sources[folder] = "3,072 MB is past the limit"
    sources[zeros_in_a_zip(tmp_path / "bomb.zip", 450)] = "past the limit of 100 times"
    lying = (tmp_path / "bomb.zip").read_bytes().replace(struct.pack("<I", 450 * limits.MB), struct.pack("<I", 1000))
    sources[write(tmp_path, {"lying.zip": lying}) / "lying.zip"] = "damaged in the zip"

    run = subprocess.run([sys.executable, "-c", UNDER_A_CAP, *sources], capture_output=True, text=True)
    assert run.stderr == ""
    for cause, line in zip(sources.values(), run.stdout.splitlines(), strict=True):
        assert cause in json.loads(line)


def test_a_16k_scan_is_within_the_limit(tmp_path):
    side = 16_384
    scan = encode(np.zeros((side, side), bool), "PNG", compress_level=1)
    assert opened(tmp_path, {"a.png": scan, "a.xml": voc("short", size=(side, side))}).samples[0].size == (side, side)


@pytest.mark.parametrize("member", ["../a.jpg", "x/../../a.jpg", "..\\a.jpg"])
def test_a_member_may_not_point_outside_its_zip(tmp_path, member):
    with pytest.raises(ValueError, match="points outside"):
        open_source(write_zip(tmp_path / "x.zip", voc_set("b.jpg") | {member: photo()}))


def test_compression_that_cannot_be_bounded_is_refused(tmp_path):
    with pytest.raises(ValueError, match="unpack the zip first"):
        open_source(write_zip(tmp_path / "x.zip", voc_set("a.jpg"), zipfile.ZIP_BZIP2))
