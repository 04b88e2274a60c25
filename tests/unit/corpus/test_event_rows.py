import pytest

from cogledger.core.errors import UserError

COLUMNS = {"speaker": "record_id", "visit": "redcap_event_name"}


def write_events(builder, *rows):
    builder.write_transcripts("a.txt", "b.txt")
    header = "record_id,redcap_event_name,file,label,sex,mmse"
    builder.write_file("labels.csv", "\n".join([header, *rows]))


@pytest.mark.parametrize(
    "rows",
    [
        ["1,enrolment,,AD,F,25", "1,v1,a,,,20", "1,v2,b,,,", "2,enrolment,,Control,M,"],
        ["1,enrolment,NA,AD,F,NA", "1,v1,a,NA,NA,20", "1,v2,b,NA,NA,NA"],
        ["1,v1,a,AD,F,20", "1,v2,b,,,", "1,v3,,,,18"],
        ["1,v1,,AD,F,20", "1,v1,a,,,", "1,v2,,AD,,", "1,v2,b,,,"],
    ],
    ids=["enrolment", "written by R", "baseline with a file", "repeating instrument"],
)
def test_speakers_rows_fill_the_label_and_sex_but_not_another_visits_score(builder, rows):
    write_events(builder, *rows)
    assert builder.get_fields("label", "sex", "score", columns=COLUMNS) == {
        "a": ("AD", "female", 20),
        "b": ("AD", "female", None),
    }


def test_visits_own_label_takes_precedence(builder):
    write_events(builder, "1,enrolment,,Control,,", "1,v1,a,MCI,,", "1,v2,b,AD,,")
    assert builder.get_fields("label", columns=COLUMNS) == {"a": ("MCI",), "b": ("AD",)}


def test_empty_label_between_different_labels_is_an_error(builder):
    write_events(builder, "1,enrolment,,Control,,", "1,v1,a,,,", "1,v2,b,AD,,")
    [problem] = builder.get_blocking_problems(columns=COLUMNS)
    assert "Line 3: the label of speaker 1 is ambiguous" in problem


def test_events_need_a_speaker_column(builder):
    write_events(builder, "1,enrolment,,AD,,", "1,v1,a,,,", "1,v2,b,,,")
    with pytest.raises(UserError, match=r"Set corpus\.columns\.speaker"):
        builder.read_corpus()


def test_row_without_a_file_is_an_error_in_a_table_without_events(builder):
    builder.write_transcripts("a.txt")
    builder.write_file("labels.csv", "file,speaker,label\na,p,AD\n,q,Control\n")
    [problem] = builder.get_blocking_problems()
    assert "Line 3 has an empty `file` cell" in problem
