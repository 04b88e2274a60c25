import pytest


def test_recordings_of_a_visit_share_one_label_and_score(builder):
    builder.write_transcripts("a.txt", "b.txt")
    builder.write_file("labels.csv", "file,speaker,visit,label,mmse\na,p,1,AD,0\nb,p,1,,\n")
    assert builder.get_fields("label", "score") == {"a": ("AD", 0), "b": ("AD", 0)}
    builder.write_file("labels.csv", "file,speaker,visit,label,mmse\na,p,1,AD,20\nb,p,1,AD,21\n")
    [problem] = builder.get_blocking_problems()
    assert problem.startswith("error") and "conflicting score values" in problem


@pytest.mark.parametrize("visits", [("pre", "post"), ("02/01/2024", "01/02/2024")])
def test_ambiguous_visit_order_is_an_error_only_for_first_visits(builder, visits):
    builder.write_transcripts("a.txt", "b.txt")
    builder.write_file(
        "labels.csv", "file,speaker,label,visit\na,p,AD,{}\nb,p,AD,{}\n".format(*visits)
    )
    assert builder.get_blocking_problems() == []
    [problem] = builder.get_blocking_problems(visits="first")
    assert "visit order is ambiguous" in problem


def test_truncated_audio_is_a_note(builder):
    builder.write_wav("a.wav")
    builder.write_chat("a.cha", "*PAR:\ta boy . \x150_9000\x15")
    builder.write_file("labels.csv", "file,label\na,AD\n")
    assert builder.get_fields("duration_s") == {"a": (1,)}
    assert (
        "a.wav: The audio may be truncated: duration 1.0 s, last timestamp 9.0 s"
        in builder.get_notes()
    )


def test_missing_transcript_note_states_the_effect_on_all_recordings(builder):
    builder.write_labeled_transcripts([builder.generate_words(0), builder.generate_words(1)])
    (builder.directory / "s1.txt").unlink()
    builder.write_wav("s1.wav")
    assert "s1.wav. Other recordings have no audio" in builder.get_notes()
    builder.write_wav("s0.wav")
    assert "s1.wav. Whisper will transcribe all 2" in builder.get_notes()
    assert "s1.wav. corpus.transcripts is manual" in builder.get_notes(transcripts="manual")
    assert "s1.wav" not in builder.get_notes(transcripts="asr")


def test_case_variants_are_merged_for_labels_and_reported_for_speakers(builder):
    builder.write_transcripts("a.txt", "b.txt")
    builder.write_transcripts("c.txt")
    builder.write_file(
        "labels.csv", "file,speaker,label\na,s1,Control\nb,S1,control\nc,NA,Control\n"
    )
    assert {r.label for r in builder.read_corpus().recordings} == {"Control"}
    [problem] = builder.get_blocking_problems()
    assert "S1, s1 differ only in letter case" in problem
