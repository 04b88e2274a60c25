from openpyxl import Workbook


def test_row_of_an_excluded_file_does_not_label_another_with_the_same_stem(builder):
    builder.write_transcripts("ad/1.txt", "control/1.txt")
    builder.write_file("labels.csv", "file,label\nad/1.txt,AD\ncontrol/1.txt,Control\n")
    builder.write_file("exclude.csv", "file,reason\nad/1.txt,duplicate\n")
    assert builder.get_fields("label") == {"1": ("Control",)}


def test_misspelled_exclusion_blocks_the_pipeline(builder):
    builder.write_labeled_transcripts([builder.generate_words(0)])
    builder.write_file("exclude.csv", "file,reason\ns00.txt,withdrew\n")
    [problem] = builder.get_blocking_problems()
    assert problem.startswith("bias exclude.csv: Line 2 names s00.txt")


def test_excluded_written_answer_is_not_read(builder):
    builder.write_transcripts("a.txt", "b.txt", "essay.txt")
    builder.write_file("labels.csv", "file,label,written\na,AD,essay.txt\nb,AD,\n")
    builder.write_file("exclude.csv", "file,reason\nessay.txt,a relative wrote it\n")
    assert builder.get_fields("written") == {"a": (None,), "b": (None,)}
    assert [exclusion.file for exclusion in builder.read_corpus().excluded] == ["essay.txt"]


def test_row_of_a_missing_transcript_does_not_match_its_audio(builder):
    builder.write_wav("a.wav")
    builder.write_file("labels.csv", "file,label\na.cha,AD\n")
    [problem] = builder.get_blocking_problems()
    assert "names a.cha, which is not in the corpus (same stem: a.wav)" in problem


def test_exclusions_are_read_from_every_table_format(builder):
    builder.write_labeled_transcripts(
        [builder.generate_words(0), builder.generate_words(1), builder.generate_words(2)]
    )
    builder.write_file("Exclude.tsv", "file\treason\ns0\twithdrew\n")
    workbook = Workbook()
    for row in (["file"], ["s1.txt"]):
        workbook.active.append(row)
    workbook.save(builder.directory / "exclude.xlsx")
    assert list(builder.get_fields()) == ["s2"]
    assert [exclusion.reason for exclusion in builder.read_corpus().excluded] == [
        "withdrew",
        "listed in exclude.xlsx",
    ]
