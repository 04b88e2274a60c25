import pytest


def test_transcript_without_speech_is_excluded(builder):
    builder.write_labeled_transcripts([builder.generate_words(0), []])
    assert list(builder.get_fields()) == ["s0"]
    assert [(exclusion.file, exclusion.reason) for exclusion in builder.read_corpus().excluded] == [
        ("s1.txt", "no participant speech")
    ]


@pytest.mark.parametrize("tier", ["*INV:\tgo on .", "*INV:\twww ."])
def test_recording_with_only_examiner_speech_is_excluded(builder, tier):
    builder.write_transcripts("a.txt")
    builder.write_chat("b.cha", tier)
    builder.write_wav("b.wav")
    builder.write_file("labels.csv", "file,label\na,AD\nb,AD\n")
    assert list(builder.get_fields()) == ["a"]
    excluded = builder.read_corpus().excluded
    assert [exclusion.file for exclusion in excluded] == ["b.cha", "b.wav"]
    assert all("only the examiner" in exclusion.reason for exclusion in excluded)
