import pytest


@pytest.mark.parametrize(
    ("heading", "cell", "message"),
    [
        ("mmse", "high", "`high` is not a number"),
        ("mmse", "inf", "`inf` is not a number"),
        ("moca", "31", "outside the range 0 to 30"),
        ("HDS-R", "-1", "outside the range 0 to 30"),
        ("score", '"1,234"', "decimal comma or a thousands separator"),
        ("score", "21,5", "more cells than the header"),
    ],
)
def test_invalid_score_is_reported_with_its_line_number(builder, heading, cell, message):
    builder.write_transcripts("a.txt", "b.txt")
    builder.write_file("labels.csv", f"file,{heading}\na.txt,0\nb.txt,{cell}\n")
    [problem] = builder.get_blocking_problems()
    assert problem.startswith("error labels.csv: Line 3 (b)") and message in problem


def test_invalid_demographic_value_is_missing_with_a_note(builder):
    builder.write_transcripts("a.txt", "b.txt")
    builder.write_file("labels.csv", "file,label,age,gender\na.txt,AD,90+,1\nb.txt,AD,66*,F\n")
    assert builder.get_fields("age", "sex") == {"a": (None, None), "b": (66, "female")}
    assert "the age `90+` is not a number" in builder.get_notes()
    assert "the sex `1` is neither female nor male" in builder.get_notes()
