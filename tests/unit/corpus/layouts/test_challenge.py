import pytest

from cogledger.corpus.read import copy_corpus, read_corpus


def test_official_test_labels_may_be_withheld_or_passed_separately(builder, tmp_path):
    builder.copy_fixture("adress")
    labels = tmp_path / "answers.txt"
    next(builder.directory.rglob("meta_data_test.txt")).rename(labels)
    assert builder.get_fields("label", "split", "age")["S903"] == (None, "test", 68)

    corpus = builder.read_corpus(labels)
    assert (corpus.layout, corpus.recordings[-1].label) == ("ADReSS", "AD")
    copy_corpus(builder.directory, labels, tmp_path / "copy")
    assert read_corpus(tmp_path / "copy") == corpus


def test_training_file_requires_a_row(builder):
    builder.copy_fixture("adress")
    builder.write_chat("ADReSS-IS2020-data/train/transcription/cc/S904.cha")
    [problem] = builder.get_blocking_problems()
    assert problem.startswith("bias") and "S904.cha: The file has no row" in problem


@pytest.fixture
def labels_path(builder, tmp_path):
    builder.copy_fixture("adress")
    next(builder.directory.rglob("meta_data_test.txt")).unlink()
    return tmp_path / "answers.csv"


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("Subject,Label\nS903,1\n", "no `ID` column, only Subject, Label"),
        ("ID,Outcome\nS903,1\n", "neither a `Label` nor an `MMSE` column, only ID, Outcome"),
        ("ID,Label\n", "No row has"),
        ("ID,Label\nS903,\n", "No row has"),
        ("ID,Label\n903,1\n", "names 903, which is not in the corpus"),
    ],
)
def test_label_table_without_usable_labels_is_an_error(builder, labels_path, table, message):
    labels_path.write_text(table)
    [error] = [p for p in builder.read_corpus(labels_path).problems if p.severity == "error"]
    assert error.file == "answers.csv" and message in error.message


@pytest.mark.parametrize(("cell", "label"), [("1.0", "AD"), ("Probable AD", "AD"), ("-1", "-1")])
def test_column_settings_apply_to_the_label_table(builder, labels_path, cell, label):
    labels_path.write_text(f"ID,Outcome\nS903,{cell}\n")
    assert (
        builder.read_corpus(labels_path, columns={"label": "Outcome"}).recordings[-1].label == label
    )
