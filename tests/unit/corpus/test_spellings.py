import pytest


def write_rows(builder, header, *rows):
    builder.write_transcripts(*(f"{name}.txt" for name in "abc"[: len(rows)]))
    lines = [f"{name},AD,{row}" for name, row in zip("abc", rows, strict=False)]
    builder.write_file("labels.csv", "\n".join([f"file,label,{header}", *lines]))


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("12", "12.0"),
        ("12", '"12,00"'),
        ("12", "١٢"),
        ("P12", "Ｐ１２"),
        ("P-1", "P–1"),
        ("P 1", "P\u00a0 1"),
        ("007", '="007"'),
    ],
)
def test_spellings_of_one_speaker_are_unified(builder, first, second):
    write_rows(builder, "speaker", first, second)
    assert builder.get_fields("speaker") == {"a": (first,), "b": (first,)}


def test_spellings_of_one_visit_or_site_are_unified(builder):
    write_rows(builder, "speaker,visit,site", "p,1,Porto", "p,1.0,PORTO", "q,01,Porto")
    assert set(builder.get_fields("visit", "site").values()) in (
        {(v, "Porto")} for v in ("1", "01")
    )
    assert "`PORTO` as `Porto`" in builder.get_notes()


@pytest.mark.parametrize("speakers", [("1.1", "1.10"), ("1-11", "11-1"), ("1.0", "1.1")])
def test_distinct_ids_are_unchanged(builder, speakers):
    write_rows(builder, "speaker", *speakers)
    assert builder.get_fields("speaker") == {"a": speakers[:1], "b": speakers[1:]}


@pytest.mark.parametrize(
    ("speakers", "message"),
    [
        (("P-01", "P01"), "differ only in punctuation or accents"),
        (("p", "#REF!"), "is a spreadsheet's error value"),
        (("p", "unknown"), "is a missing value, not an ID"),
        (("p", "1.23E+11"), "a spreadsheet has rounded"),
    ],
)
def test_doubtful_speaker_id_stops_the_pipeline(builder, speakers, message):
    write_rows(builder, "speaker", *speakers)
    [problem] = builder.get_blocking_problems()
    assert message in problem


def test_integer_columns_that_were_saved_as_floats_are_restored(builder):
    builder.write_transcripts("1.txt", "2.txt")
    builder.write_file("labels.csv", "file,speaker,label\n1.0,12.0,0.0\n2.0,13.0,1.0\n")
    assert builder.get_fields("speaker", "label") == {"1": ("12", "0"), "2": ("13", "1")}
