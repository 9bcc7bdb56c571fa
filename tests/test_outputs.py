import pytest

from pcb_boards.storage.outputs import beside, staged_folder, write_file


def write(out, text, kind="model"):
    with staged_folder(out, kind) as stage:
        (stage / f"{text}.txt").write_text(text)


def names(folder):
    return sorted(path.name for path in folder.glob("[!.]*"))


def test_an_earlier_output_is_replaced_whole(tmp_path):
    write(tmp_path / "out", "first")
    (tmp_path / "out/.DS_Store").touch()
    write(tmp_path / "out", "second")
    assert names(tmp_path / "out") == ["second.txt"]


def test_a_failure_keeps_the_earlier_output_even_between_the_renames(tmp_path):
    write(tmp_path / "out", "first")
    (tmp_path / "out").rename(beside(tmp_path / "out", "earlier"))
    with pytest.raises(RuntimeError), staged_folder(tmp_path / "out", "model") as stage:
        (stage / "half.txt").touch()
        raise RuntimeError
    assert names(tmp_path / "out") == ["first.txt"]


@pytest.mark.parametrize("theirs", ["notes.txt", "first.txt", ".git/HEAD"])
def test_added_or_edited_files_are_never_lost(tmp_path, theirs):
    write(tmp_path / "out", "first")
    (tmp_path / "out" / theirs).parent.mkdir(exist_ok=True)
    (tmp_path / "out" / theirs).write_text("mine!")
    with pytest.raises(ValueError, match=theirs):
        write(tmp_path / "out", "second")
    assert (tmp_path / "out" / theirs).read_text() == "mine!"


def test_one_kind_of_output_does_not_replace_another(tmp_path):
    write(tmp_path / "out", "first")
    with pytest.raises(ValueError, match="earlier model"):
        write(tmp_path / "out", "second", "dataset")


def test_a_file_is_replaced_only_if_it_has_the_mark(tmp_path):
    for text in ("ours 1", "ours 2"):
        write_file(tmp_path / "a", text, mark=b"ours")
    with pytest.raises(ValueError, match="did not write"):
        write_file(tmp_path / "a", "other", mark=b"other")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["ours 2"]
