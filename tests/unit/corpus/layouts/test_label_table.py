import pytest

from cogledger.catalog.params import parse_params
from cogledger.core.errors import UserError


def test_column_settings_map_custom_headings(builder):
    builder.write_transcripts("a.txt", "b.txt")
    builder.write_file("labels.csv", "Datei,Subject,score,Punkte\na.txt,x,99,20\nb.txt,x,99,0\n")
    columns = {"file": "datei", "speaker": "Subject", "moca": "Punkte"}
    assert builder.get_fields("speaker", "score", columns=columns) == {
        "a": ("x", 20),
        "b": ("x", 0),
    }
    assert builder.read_corpus(columns=columns).scale == "moca"
    with pytest.raises(UserError, match="Did you mean Subject"):
        builder.read_corpus(columns=columns | {"speaker": "Subjekt"})


@pytest.mark.parametrize("corpus", [{"columns": {"Dx": "label"}}, {"encoding": "nonsense"}])
def test_invalid_corpus_settings_are_rejected(corpus):
    with pytest.raises(UserError, match=f"corpus.{next(iter(corpus))}"):
        parse_params({"corpus": corpus})


def test_feature_table_is_ignored_with_a_note(builder):
    builder.write_transcripts("a.txt", "b.txt")
    builder.write_file("labels.csv", "file,speaker,label\na,a,AD\nb,b,Control\n")
    builder.write_file("mine.csv", "file,rate\na,1\nb,2\n")
    [note] = builder.read_corpus().problems
    assert "mine.csv" in note.message and "`custom` model" in note.remedy


def test_one_heading_may_have_several_uses(builder):
    builder.write_transcripts("101.txt")
    builder.write_file("labels.csv", "record_id,cdr\n101,1\n")
    columns = {"file": "record_id", "speaker": "record_id", "label": "cdr", "score": "cdr"}
    fields = builder.get_fields("speaker", "label", "score", columns=columns)
    assert fields == {"101": ("101", "1", 1)}


def test_participant_heading_may_be_the_speaker_or_a_confounder(builder):
    builder.write_transcripts("a.txt")
    builder.write_file("labels.csv", "file,participant,label\na,p1,AD\n")
    assert builder.get_fields("speaker", columns={"speaker": "participant"}) == {"a": ("p1",)}
    fields = builder.get_fields("confounders", confounders=["participant"])
    assert fields == {"a": ({"participant": "p1"},)}
