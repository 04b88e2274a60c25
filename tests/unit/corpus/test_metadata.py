def test_conflicting_rows_are_an_error(builder):
    builder.write_transcripts("a.txt")
    builder.write_file("labels.csv", "file,label\na,AD\na.txt,Control\n")
    [problem] = builder.get_blocking_problems()
    assert "Line 3 (a) has label Control, which conflicts with AD" in problem


def test_written_answer_is_inline_text_or_a_file(builder):
    builder.write_transcripts("a.txt", "b.txt")
    builder.write_file("written/a.txt", "昨日は孫が来ました。\n")
    builder.write_file(
        "labels.csv", 'file,hds,written\na.txt,20,written/a.txt\nb.txt,30,"Two\nlines."\n'
    )
    assert builder.get_fields("written") == {"a": ("昨日は孫が来ました。",), "b": ("Two\nlines.",)}
    (builder.directory / "written/a.txt").unlink()
    [problem] = builder.get_blocking_problems()
    assert "the written answer written/a.txt cannot be read" in problem


def test_written_answer_has_straight_apostrophes(builder):
    builder.write_transcripts("a.txt", "b.txt")
    builder.write_file("answer.txt", "it’s ‘fine’")
    builder.write_file("labels.csv", "file,hds,written\na,20,answer.txt\nb,30,don’t know\n")
    assert builder.get_fields("written") == {"a": ("it's ‘fine’",), "b": ("don't know",)}
