from pathlib import Path


def test_probable_and_possible_ad_are_merged_and_audio_is_found_in_a_parallel_tree(builder):
    builder.copy_fixture("pitt")
    builder.write_chat("Pitt/Dementia/cookie/904-0.cha", fields="80;|male|PossibleAD|12")
    builder.write_wav("media/Dementia/cookie/902-0.wav")
    builder.write_wav("media/Dementia/fluency/902-0.wav")
    corpus = builder.read_corpus()
    assert corpus.classes == ["Control", ["ProbableAD", "PossibleAD"]]
    assert (corpus.task, corpus.scale) == ("cookie-theft", "mmse")
    assert builder.get_fields("audio", "education")["902-0"] == (
        "media/Dementia/cookie/902-0.wav",
        None,
    )
    assert len(corpus.excluded) == 2


def test_visits_first_excludes_later_visits(builder):
    builder.copy_fixture("pitt")
    assert list(builder.get_fields(visits="first")) == ["901-0", "902-0", "903-0"]
    later_files = [
        exclusion.file
        for exclusion in builder.read_corpus(visits="first").excluded
        if "later visit" in exclusion.reason
    ]
    assert [Path(file).stem for file in later_files] == ["901-1", "902-2"]
