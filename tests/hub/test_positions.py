import io
from dataclasses import replace

import pytest
from PIL import ExifTags, Image

from pcb_baseline.hub.contents import gather
from pcb_boards.building import build
from pcb_boards.images import read_image
from pcb_boards.parquet import columns
from pcb_boards.records import MemoryFile
from pcb_boards.sharing import Encoded
from pcb_boards.synthetic import synthetic_source


def test_an_old_folder_with_a_gps_position_is_refused_until_it_is_built_again(tmp_path, monkeypatch):
    source = synthetic_source(designs=1, photos_per_class=1)
    *others, last = source.samples
    exif, photo = Image.Exif(), io.BytesIO()
    exif.get_ifd(ExifTags.IFD.GPSInfo)[ExifTags.GPS.GPSLatitude] = (52.0, 1.0, 2.0)
    Image.fromarray(read_image(last.image)).save(photo, "JPEG", exif=exif)
    source = replace(source, samples=(*others, replace(last, image=MemoryFile("phone.jpg", photo.getvalue()))))
    with monkeypatch.context() as patch:  # as the first release stored photos
        patch.setattr(columns, "shareable", lambda file: Encoded(file.read_bytes(), ".jpg"))
        old = build(source, tmp_path / "old")
    with pytest.raises(ValueError, match=r"phone\.jpg has the GPS position"):
        gather(tmp_path / "old", "owner/boards", None)
    assert build(tmp_path / "old", tmp_path / "new")["configs"] == old["configs"]
    assert any(name.startswith("shifted/test-") for name in gather(tmp_path / "new", "owner/boards", None).files)
