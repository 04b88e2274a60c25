import json

import pytest

SRT = "1\n00:00:00,100 --> 00:00:00,900\nSubtitles.\n"
JSON = json.dumps({"segments": [{"start": 0.1, "end": 0.9, "text": "Segments."}]})
FILES = {
    "a.txt": "Plain.",
    "a.srt": SRT,
    "a.json": JSON,
    "a.tsv": "start\tend\ttext\n100\t900\tColumns.\n",
}


@pytest.mark.parametrize(
    ("names", "cell", "expected"),
    [
        (list(FILES), "a.wav", "a.txt"),
        (list(FILES), "a.srt", "a.srt"),
        (list(FILES), "a.tsv", "a.tsv"),
        (["a.srt", "a.json", "a.tsv"], "a", "a.json"),
        (["a.tsv"], "a.wav", "a.tsv"),
    ],
)
def test_one_of_several_formats_is_read(builder, names, cell, expected):
    builder.write_wav("a.wav")
    for name in names:
        builder.write_file(name, FILES[name])
    builder.write_file("labels.csv", f"file,label\n{cell},AD\n")
    assert builder.get_fields("transcript", "audio") == {"a": (expected, "a.wav")}
    assert ("are ignored: a." in builder.get_notes()) == (len(names) > 1)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.json", '{"diagnosis": "AD"}'),
        ("a.docx", "not a document"),
        ("a.avi", "video"),
        ("consent.docx", ""),
        ("reference.json", "{}"),
        ("intro.srt", SRT),
        ("intro.avi", "video"),
        ("all.rttm", ""),
    ],
)
def test_stray_file_is_ignored_with_a_note(builder, name, content):
    builder.write_wav("a.wav")
    builder.write_file(name, content)
    builder.write_file("labels.csv", "file,label\na.wav,AD\n")
    assert builder.get_fields("transcript", "audio") == {"a": (None, "a.wav")}
    assert name in builder.get_notes()


def test_transcript_without_a_row_blocks_the_pipeline_if_its_format_is_in_use(builder):
    for name, content in (("a.json", JSON), ("b.json", JSON), ("reference.json", "{}")):
        builder.write_file(name, content)
    builder.write_file("labels.csv", "file,label\na,AD\n")
    [problem] = builder.get_blocking_problems()
    assert problem.startswith("bias b.json: The file has no row")


@pytest.mark.parametrize("excluded", ["a.srt", "a.txt", "a.wav"])
def test_exclusion_applies_to_every_format(builder, excluded):
    builder.write_transcripts("b.txt")
    builder.write_wav("a.wav")
    for name, content in FILES.items():
        builder.write_file(name, content)
    builder.write_file("labels.csv", "file,label\na,AD\nb,AD\n")
    builder.write_file("exclude.csv", f"file\n{excluded}\n")
    assert list(builder.get_fields()) == ["b"]


def test_built_in_layout_ignores_other_formats(builder):
    builder.copy_fixture("taukadial")
    expected = builder.read_corpus().recordings
    builder.write_file(expected[0].audio + ".srt", SRT)
    builder.write_file("train/taukdial-999-1.json", JSON)
    assert builder.read_corpus().recordings == expected
    assert builder.get_blocking_problems() == []
