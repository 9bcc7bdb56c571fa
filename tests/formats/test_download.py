import shutil
import threading
import zipfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from huggingface_hub import constants
from support.exports import photos, voc_set, write_zip

from pcb_boards.catalog import ENTRIES, deeppcb
from pcb_boards.sources import open_source
from pcb_boards.storage import download

DATA = {
    "hripcb": voc_set("images/01_short_01.jpg", "images/04_short_01.jpg") | photos("rotation/01_short_01.jpg"),
    "deeppcb": photos("PCBData/group1/1/11_test.jpg", "PCBData/group1/1/12_test.jpg")
    | {f"PCBData/group1/1_not/{scan}.txt": "40 20 80 50 1" for scan in (11, 12)}
    | {"PCBData/test.txt": "group1/1/12.jpg group1/1_not/12.txt", "tools/examples/test.txt": "grouptest/test/11.jpg"}
    | photos("fig/test.jpg", "fig/template.jpg", "tools/examples/grouptest/test/11_test.jpg"),
}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server = self.server
        server.paths.append(self.path)
        self.send_response(server.status)
        if server.states_length:
            self.send_header("Content-Length", len(server.body))
        self.end_headers()
        self.wfile.write(server.body[: server.cut_at])

    def log_message(self, *_):
        pass


@pytest.fixture
def server(tmp_path, monkeypatch):
    """A stand-in for GitHub on loopback, and releases of two photos each."""
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.paths, server.status, server.states_length, server.cut_at = [], 200, True, None

        def offer(files):
            wrapped = {f"repository-commit/{name}": data for name, data in files.items()}
            server.body = write_zip(tmp_path / "offer.zip", wrapped).read_bytes()

        server.offer = offer
        offer(DATA["hripcb"])
        monkeypatch.setenv(download.MIRROR_VARIABLE, f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(constants, "HF_HOME", str(tmp_path / "home"))
        monkeypatch.chdir(tmp_path)
        for name in DATA:
            release = replace(ENTRIES[name].release, photos=2, boxes=2)
            monkeypatch.setitem(ENTRIES, name, replace(ENTRIES[name], release=release))
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize(
    ("name", "path", "terms"),
    [
        ("hripcb", "/Ironbrotherstyle/PCB-DATASET/archive/4405f18d70b62515e3d54d8d643d6282a683a04e.zip", "no licence"),
        ("deeppcb", "/tangsanli5201/DeepPCB/archive/08e98c4db5922613fb97176eb3d6497d48260cb1.zip", "research use"),
    ],
)
def test_a_name_is_downloaded_once_from_its_pinned_commit(server, capsys, caplog, name, path, terms):
    server.offer(DATA[name])
    with ThreadPoolExecutor() as pool:
        sources = [*pool.map(open_source, [name] * 2), open_source(name)]
    assert [(source.kind, len(source.samples)) for source in sources] == [(name, 2)] * 3
    assert server.paths == [path]
    shown = capsys.readouterr()
    assert (shown.out, terms in caplog.text, "100%" in shown.err) == ("", True, True)


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ({"cut_at": 5000}, "cut off after 5,000 of"),
        ({"cut_at": 5000, "states_length": False}, "whole zip"),
        ({"status": 404}, "404"),
        ({"body": b"<html>Sign in to use this network</html>"}, "whole zip"),
    ],
)
def test_a_failed_download_leaves_nothing_and_can_be_repeated(server, tmp_path, fault, cause):
    with pytest.MonkeyPatch.context() as patch:
        for name, value in fault.items():
            patch.setattr(server, name, value)
        with pytest.raises(OSError, match=f"hripcb: the download failed .*{cause}"):
            open_source("hripcb")
    assert not any(path.is_dir() for path in (tmp_path / "home/pcb-defects/downloads").iterdir())
    assert len(open_source("hripcb").samples) == 2


def test_the_counts_are_checked(server):
    server.offer(voc_set("01_short_01.jpg"))
    with pytest.raises(OSError, match="1 photos and 1 boxes, not 2 and 2"):
        open_source("hripcb")


def test_offline_means_no_request(server, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    with pytest.raises(ValueError, match="HF_HUB_OFFLINE"):
        open_source("hripcb")
    assert server.paths == []


def test_the_zip_is_closed_before_it_is_deleted(server, monkeypatch):
    closed, close, rmtree = [], zipfile.ZipFile.close, shutil.rmtree
    monkeypatch.setattr(zipfile.ZipFile, "close", lambda archive: closed.append(archive.filename) or close(archive))

    def delete(folder, **options):
        assert all(str(file) in closed for file in folder.glob("*.zip"))
        rmtree(folder, **options)

    monkeypatch.setattr(shutil, "rmtree", delete)
    open_source("hripcb")
    assert any(name.endswith("download.zip") for name in closed)


def test_the_whole_of_deeppcbs_repository(server, real_data, monkeypatch):
    monkeypatch.setitem(ENTRIES, "deeppcb", deeppcb.ENTRY)
    root = real_data / "deeppcb"
    server.offer({path.relative_to(root).as_posix(): path.read_bytes() for path in root.rglob("*") if path.is_file()})
    source = open_source("deeppcb")
    assert (source.name, Counter(s.split for s in source.samples)) == ("DeepPCB", {"train": 1000, "test": 500})
