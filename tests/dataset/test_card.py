import html
import re
from dataclasses import replace

import datasets
import pytest
from huggingface_hub import DatasetCard
from markdown_it import MarkdownIt

import pcb_defects
from pcb_boards.crop_sets import plan_crops, rows_digest
from pcb_boards.markdown import plain

NAMES = [
    "<script>alert(1)</script>",
    "a|b",
    "[x](y)",
    "`code` **bold** _it_",
    "&amp;",
    "---",
    "yes",
    "007",
    "短路_open",
]


def rendered(markdown):
    return MarkdownIt("commonmark").enable("table").render(markdown)


def test_the_card_has_counts_digests_protocol_and_terms(small_source, built):
    card = DatasetCard.load(built / "README.md")
    for split, rows in plan_crops(small_source).items():
        assert re.search(rf"\| paper \| {split} \| {len(rows)} \|.*\| {rows_digest(rows)} \|", card.text)
    assert re.findall("(?m)^## (.*)", card.text) == ["Counts", "Features", "Protocol", "Terms", "Citation"]
    assert "synthetic" in card.data.tags
    assert "HRIPCB" not in card.content


def test_the_terms_follow_the_kind_of_source(small_source, tmp_path):
    pcb_defects.build(
        replace(small_source, name="hripcb", kind="hripcb", samples=small_source.samples[:2]), tmp_path / "d"
    )
    card = DatasetCard.load(tmp_path / "d/README.md")
    assert card.data.license == "unknown"
    assert "states no licence" in card.text
    assert "are the paper's" not in card.text


def test_no_local_path_is_stored(voc, tmp_path):
    pcb_defects.build(voc, tmp_path / "data")
    for path in (tmp_path / "data").rglob("*.*"):
        assert str(tmp_path.parent).encode() not in path.read_bytes()


@pytest.mark.parametrize("name", NAMES)
def test_a_name_renders_as_itself(name):
    assert rendered(f"a {plain(name)}") == f"<p>a {html.escape(name, quote=False)}</p>\n"


def test_users_names_stay_text_in_the_card_and_its_metadata(small_source, tmp_path):
    sample = small_source.samples[1]
    shapes = tuple(replace(sample.shapes[0], label=name) for name in NAMES)
    source = replace(
        small_source, name="x\n---\n# <b>y</b>", classes=tuple(NAMES), samples=(replace(sample, shapes=shapes),)
    )
    pcb_defects.build(source, tmp_path / "data")
    page = rendered(DatasetCard.load(tmp_path / "data/README.md").text)
    assert all(f"<td>{html.escape(name, quote=False)}</td>" in page for name in NAMES)
    assert "<b>" not in page
    assert datasets.load_dataset(str(tmp_path / "data"), split="test").features["label"].names == NAMES
