import json
import os
import resource
import signal
import subprocess
import sys
import time
from dataclasses import replace

import datasets
import pytest
from datasets.distributed import split_dataset_by_node
from support.rows import rows_of

import pcb_defects
from pcb_boards.records import BadFiles, MemoryFile
from pcb_boards.synthetic import synthetic_source, write_voc

CONFIGS = ["paper", "unseen-boards-0", "unseen-boards-1", "unseen-boards-2", "shifted", "boards"]


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def start_build(*arguments):
    command = [sys.executable, "-m", "pcb_baseline.cli", "build", *map(str, arguments)]
    return subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)


@pytest.mark.parametrize("config", ["paper", "unseen-boards-2", "boards"])
def test_load_dataset_gives_what_load_gives(small_source, built, config):
    ours = pcb_defects.load(small_source, config)
    for streaming in (False, True):
        theirs = datasets.load_dataset(str(built), config, streaming=streaming)
        assert theirs["test"].features == ours["test"].features
        assert rows_of(theirs) == rows_of(ours)


def test_the_card_lists_every_config_and_paper_is_the_default(built):
    assert datasets.get_dataset_config_names(str(built)) == CONFIGS
    assert datasets.load_dataset_builder(str(built)).config.name == "paper"


def test_a_parquet_file_carries_its_features_without_the_card(built):
    loose = datasets.load_dataset("parquet", data_files=str(built / "paper/test-*.parquet"), split="train")
    assert loose.features == datasets.load_dataset(str(built), split="test").features
    templates = datasets.load_dataset("parquet", data_files=str(built / "templates/*.parquet"), split="train")
    assert [(row["template"], row["image"].size) for row in templates] == [(f"syn0{n}.jpg", (968, 704)) for n in "123"]


def test_streaming_splits_across_nodes_by_whole_shards(built):
    train = datasets.load_dataset(str(built), streaming=True, split="train").select_columns("crop_id")
    assert train.num_shards == 8
    nodes = [[row["crop_id"] for row in split_dataset_by_node(train, rank, 4)] for rank in range(4)]
    assert sorted(name for node in nodes for name in node) == sorted(row["crop_id"] for row in train)
    assert max(map(len, nodes)) - min(map(len, nodes)) <= 2


def test_a_rebuilt_folder_never_gives_cached_rows(small_source, tmp_path):
    # The same counts and columns, so that only the content digest tells the builds apart.
    first, second = (
        sample
        for sample in small_source.samples
        if sample.shapes and "short" in sample.name and sample.board != "syn03"
    )
    seen = []
    for image in (first.image, second.image):
        pcb_defects.build(replace(small_source, samples=(replace(first, image=image),)), tmp_path / "data")
        seen.append(rows_of(datasets.load_dataset(str(tmp_path / "data"), "paper")))
    assert seen[0] != seen[1]


def test_the_account_counts_what_went_in_and_names_what_did_not(cli, voc_copy, small_source, tmp_path):
    (voc_copy / "Annotations/syn01_spur_01.xml").unlink()
    for name in ("syn02_short_01.jpg", "syn03_short_01.jpg"):
        (voc_copy / "images" / name).write_bytes(b"not a picture")
    out = tmp_path / "data"

    refused = cli("build", voc_copy, "--out", out)
    assert refused.returncode == 2
    assert all(text in refused.stderr for text in ("syn02_short_01.jpg", "syn03_short_01.jpg", "--skip-bad"))
    assert not out.exists()

    summary = json.loads(cli("build", voc_copy, "--out", out, "--skip-bad", "--json").stdout)
    gone = ["syn01_spur_01.jpg", "syn02_short_01.jpg", "syn03_short_01.jpg"]
    assert sorted(entry["name"] for entry in summary["left_out"]) == [f"images/{name}" for name in gone]
    assert summary["photos"] == 18
    kept = [shape.label for sample in small_source.samples if sample.name not in gone for shape in sample.shapes]
    for label in summary["classes"]:
        assert sum(split["boxes"][label] for split in summary["configs"]["paper"].values()) == kept.count(label)

    text = cli("build", voc_copy, "--out", out, "--skip-bad").stdout
    assert all(part in text for part in (*gone, "photos: 18", "spurious_copper", "Not built: unseen-boards-3"))


def test_a_corrupt_good_board_stops_the_build_too(small_source, tmp_path):
    good = next(sample for sample in small_source.samples if not sample.shapes)
    corrupt = replace(good, image=MemoryFile(good.name, good.image.read_bytes()[:5000]))
    with pytest.raises(BadFiles, match=good.name):
        pcb_defects.build(replace(small_source, samples=(corrupt,)), tmp_path / "data")


def test_without_designs_the_other_configs_are_built(small_source, tmp_path):
    samples = tuple(replace(sample, board=None, template=None) for sample in small_source.samples)
    summary = pcb_defects.build(replace(small_source, samples=samples), tmp_path / "data")
    assert list(summary["configs"]) == ["paper", "shifted", "boards"]
    assert "--board-pattern" in summary["skipped_configs"]["unseen-boards-0"]
    assert set(datasets.load_dataset(str(tmp_path / "data"), split="test")["board"]) == {None}


def test_a_source_too_small_to_split_is_a_test_split(small_source, tmp_path):
    sample = small_source.samples[1]
    pcb_defects.build(replace(small_source, samples=(sample,)), tmp_path / "data")
    assert datasets.load_dataset(str(tmp_path / "data")).num_rows == {"test": 2 * len(sample.shapes)}


def test_build_imports_neither_torch_nor_datasets(voc, tmp_path):
    command = [sys.executable, "-X", "importtime", "-m", "pcb_baseline.cli", "build", voc, "--out", tmp_path / "data"]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    imported = {line.rpartition("|")[2].strip().partition(".")[0] for line in log.splitlines()}
    assert "pyarrow" in imported
    assert not imported & {"torch", "datasets", "transformers"}


def test_a_folder_of_someone_elses_files_is_refused(small_source, tmp_path):
    (tmp_path / "README.md").write_text("mine")
    with pytest.raises(ValueError, match=r"README\.md"):
        pcb_defects.build(small_source, tmp_path)
    assert (tmp_path / "README.md").read_text() == "mine"


@pytest.fixture
def earlier(small_source, tmp_path):
    pcb_defects.build(replace(small_source, samples=small_source.samples[:2]), tmp_path / "data")
    return tmp_path / "data"


def test_a_killed_build_leaves_the_earlier_one_and_the_next_cleans_up(earlier, small_source):
    before = contents(earlier)
    process = start_build("synthetic", "--out", earlier)
    while process.poll() is None and not any(earlier.parent.glob(".data.partial/*/*.parquet")):
        time.sleep(0.01)
    process.kill()
    assert process.wait() == -signal.SIGKILL
    assert contents(earlier) == before
    pcb_defects.build(small_source, earlier)
    assert [path.name for path in earlier.parent.iterdir() if path.is_dir()] == ["data"]


def test_a_build_that_runs_out_of_room_says_so_and_leaves_the_earlier_one(cli, earlier, voc):
    before = contents(earlier)
    result = cli(
        "build",
        voc,
        "--out",
        earlier,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000)),
        env=os.environ | {"PYTHONDONTWRITEBYTECODE": "1"},
    )
    assert result.returncode == 2
    assert f"{earlier} could not be written" in result.stderr
    assert "Traceback" not in result.stderr
    assert contents(earlier) == before
    assert [path.name for path in earlier.parent.iterdir() if path.is_dir()] == ["data"]


def test_two_builds_at_once_leave_one_of_them_whole(voc, tmp_path):
    sources = [voc, write_voc(synthetic_source(1, designs=3, photos_per_class=1), tmp_path / "other")]
    processes = [start_build(source, "--out", tmp_path / "data") for source in sources]
    assert [process.wait() for process in processes] == [0, 0]
    alone = []
    for source in sources:
        pcb_defects.build(source, tmp_path / "alone")
        alone.append(contents(tmp_path / "alone"))
    assert contents(tmp_path / "data") in alone
