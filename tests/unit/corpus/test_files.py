import os
import unicodedata

import pytest


def test_nfd_names_and_names_with_dots_match_their_rows(builder):
    builder.write_transcripts(unicodedata.normalize("NFD", "ação.txt"), "p.01.txt", "p.02.txt")
    builder.write_file("labels.csv", "file,label\nação.txt,AD\np.01,AD\n./p.02.txt,AD\n")
    assert list(builder.get_fields()) == ["ação", "p.01", "p.02"]
    assert "each recording is treated as a separate speaker" in builder.get_notes()


def test_broken_symlink_or_fifo_is_an_error(builder):
    (builder.directory / "a.txt").symlink_to("nowhere")
    os.mkfifo(builder.directory / "b.wav")
    builder.write_file("labels.csv", "file,label\na,AD\nb,AD\n")
    assert ["broken link" in problem for problem in builder.get_blocking_problems()] == [True, True]


@pytest.mark.parametrize(("name", "megabytes"), [("a.txt", 21), ("a.wav", 4001)])
def test_oversized_file_is_rejected(builder, name, megabytes):
    with builder.write_file(name, b"").open("wb") as file:
        file.truncate(megabytes * 10**6)
    builder.write_file("labels.csv", "file,label\na,AD\n")
    [problem] = builder.get_blocking_problems()
    assert f"size {megabytes:,} MB, limit {megabytes - 1:,} MB" in problem
