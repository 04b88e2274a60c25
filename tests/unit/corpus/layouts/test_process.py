def test_pauses_are_parsed_and_examiner_speech_is_separated(builder):
    builder.copy_fixture("process")
    builder.write_file("Process-rec-902/Process-rec-902__CTD.txt", "")
    first, second = builder.read_corpus().recordings
    assert first.utterances[0].verbatim == "(...) the stool is tipping."
    assert [u.clean for u in first.examiner] == ["go ahead."]
    assert (second.transcript, bool(second.audio)) == (None, True)
    assert "902__CTD.txt: The transcript has no participant speech" in builder.get_notes()
