import pytest

from cogledger.corpus.read import copy_corpus, read_corpus


def list_relative_paths(path):
    return sorted(file.relative_to(path).as_posix() for file in path.rglob("*") if file.is_file())


def test_recordings_are_sorted_by_speaker_and_visit_regardless_of_row_order(builder):
    builder.write_transcripts("a.txt", "b.txt", "c.txt", "d.txt")
    rows = ["a,s10,1,AD", "b,s2,10,AD", "c,s2,2,AD", "d,s1,1,AD"]
    for ordered_rows in (rows, rows[::-1]):
        builder.write_file("labels.csv", "\n".join(["file,speaker,visit,label", *ordered_rows]))
        assert list(builder.get_fields()) == ["d", "c", "b", "a"]


def test_copy_is_writable_resolves_symlinks_and_omits_ignored_files(builder, tmp_path):
    builder.write_transcripts("a.txt", "README.txt", "LICENSE", "SYNTHETIC.md")
    builder.write_transcripts(
        "._a.txt", ".DS_Store", "__MACOSX/a.txt", ".git/a.txt", ".gitignore", "Thumbs.db"
    )
    (tmp_path / "b.txt").write_text("elsewhere.")
    (builder.directory / "b.txt").symlink_to(tmp_path / "b.txt")
    (builder.directory / "loop").symlink_to(builder.directory)
    builder.write_file("labels.csv", "file,speaker,label\na,a,AD\nb,b,AD\n").chmod(0o444)
    corpus, copy_directory = builder.read_corpus(), tmp_path / "copy"
    assert (corpus.synthetic, corpus.problems, len(corpus.recordings)) == (True, [], 2)

    copy_corpus(builder.directory, None, copy_directory)
    assert list_relative_paths(copy_directory) == [
        "LICENSE",
        "README.txt",
        "SYNTHETIC.md",
        "a.txt",
        "b.txt",
        "labels.csv",
    ]
    assert (
        not (copy_directory / "b.txt").is_symlink()
        and (copy_directory / "labels.csv").stat().st_mode & 0o200
    )
    assert read_corpus(copy_directory) == corpus


def test_labels_argument_replaces_the_label_table_in_the_copy(builder, tmp_path):
    builder.write_transcripts("a.txt")
    builder.write_file("labels.csv", "file,label\na,old\n")
    labels = builder.write_file("tables/mine.txt", "file\tspeaker\tlabel\na\tp\tnew\n")
    original_paths = list_relative_paths(builder.directory)
    copy_corpus(builder.directory, labels, tmp_path / "copy")
    assert read_corpus(tmp_path / "copy") == builder.read_corpus(labels)
    assert builder.read_corpus(labels).recordings[0].label == "new"
    assert list_relative_paths(builder.directory) == original_paths


def test_all_problems_are_reported_in_one_pass_and_exclusions_resolve_them(builder):
    builder.write_transcripts(
        "ok.txt", "stray.txt", "score.txt", "one/duplicate.txt", "two/duplicate.txt", "side.txt"
    )
    builder.write_file("noise.wav", b"not audio")
    builder.write_transcripts("noise.txt")
    rows = ["ok,p,20,train", "gone.txt,q,20,train", "score,r,x,train", "duplicate,s,20,train"]
    rows += ["side,p,20,test", "noise.wav,t,20,test"]
    builder.write_file("labels.csv", "\n".join(["file,speaker,mmse,split", *rows]))
    expected = [
        "error labels.csv: Line 3 names gone.txt",
        "error labels.csv: Line 4 (score): the score `x`",
        "error noise.wav: The file cannot be decoded as audio",
        "error one/duplicate.txt: The stem duplicate is also used by two/duplicate.txt",
        "bias ok.txt: Speaker p is in both the train and the test split",
        "bias stray.txt: The file has no row",
    ]
    assert all(map(str.startswith, builder.get_blocking_problems(), expected, strict=True))

    names = ["gone.txt", "score", "noise.wav", "two/duplicate.txt", "side.txt", "STRAY.txt"]
    builder.write_file("exclude.csv", "file,reason\n" + "".join(f"{name},why\n" for name in names))
    assert builder.get_fields("transcript") == {
        "ok": ("ok.txt",),
        "duplicate": ("one/duplicate.txt",),
    }
    excluded = builder.read_corpus().excluded
    assert {exclusion.reason for exclusion in excluded} == {"why"}
    assert len(excluded) == 7 and "noise.txt" in [exclusion.file for exclusion in excluded]


@pytest.mark.parametrize(
    ("name", "count"), [("cinderella", 60), ("dog-story", 106), ("readers", 80)]
)
def test_public_corpora_have_no_problems_or_exclusions(shared_data, name, count):
    corpus = read_corpus(shared_data / name)
    assert (len(corpus.recordings), corpus.problems, corpus.excluded) == (count, [], [])
