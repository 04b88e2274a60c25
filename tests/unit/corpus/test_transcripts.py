import pytest

from cogledger.corpus.model import Utterance


@pytest.fixture(autouse=True)
def label_table(builder):
    builder.write_file("labels.csv", "file,label\na,AD\n")


def test_participant_is_selected_by_role_and_examiner_is_separated(builder):
    participants = "ABC Subject, EXA Investigator, SPO Partner"
    builder.write_chat(
        "a.cha",
        "*EXA:\tgo on .",
        "*SPO:\the forgets .",
        "*ABC:\ta boy .",
        participants=participants,
    )
    [recording] = builder.read_corpus().recordings
    assert [u.clean for u in recording.utterances] == ["a boy ."]
    assert [u.clean for u in recording.examiner] == ["go on ."]
    assert (recording.language, builder.read_corpus(language="pt").recordings[0].language) == (
        "en",
        "pt",
    )


@pytest.mark.parametrize(
    "participants", ["ONE Participant, TWO Participant", "ONE Adult, TWO Adult"]
)
def test_ambiguous_participant_error_names_the_setting(builder, participants):
    builder.write_chat("a.cha", "*ONE:\tfirst .", "*TWO:\tsecond .", participants=participants)
    [problem] = builder.get_blocking_problems()
    assert "ONE, TWO" in problem and "corpus.participant" in problem
    assert builder.read_corpus(participant="TWO").recordings[0].utterances[0].clean == "second ."


@pytest.mark.parametrize(
    ("tier", "message"),
    [("*PAR\tlost .", "Line 7 has no speaker"), ("*PRA:\tlost .", "does not declare PRA")],
)
def test_malformed_or_undeclared_speaker_code_is_an_error(builder, tier, message):
    builder.write_chat("a.cha", tier, "*PAR:\tkept .")
    [problem] = builder.get_blocking_problems()
    assert message in problem


@pytest.mark.parametrize(
    ("speech", "encoding"), [("o cão está aí", "cp1252"), ("とても 楽しい 。", "cp932")]
)
def test_chat_with_time_bullets_is_decoded_from_a_legacy_encoding(builder, speech, encoding):
    builder.write_chat("a.cha", *[f"*PAR:\t{speech} \x15100_2000\x15"] * 30)
    expected = builder.get_fields("utterances")
    builder.write_file("a.cha", (builder.directory / "a.cha").read_text("utf-8"), encoding)
    assert builder.get_fields("utterances") == expected


def test_chat_with_txt_suffix_is_parsed_as_chat(builder):
    builder.write_chat("a.txt", fields="70;|male|ProbableAD|12")
    assert [u.verbatim for u in builder.read_corpus().recordings[0].utterances] == [
        "the stool tips ."
    ]


@pytest.mark.parametrize(
    "bullet", ["100_900", "•100_900•", "· 100_900 ·", "\x15100_900", '•%snd:"a"_100_900•']
)
def test_time_bullet_with_a_corrupted_delimiter_is_parsed(builder, bullet):
    builder.write_chat("a.cha", f"*PAR:\tthe cookie_jar . [+ gram] {bullet}")
    [utterance] = builder.read_corpus().recordings[0].utterances
    assert utterance == Utterance("the cookie jar .", "the cookie jar .", 100, 900)


def test_files_with_different_single_gems_require_the_setting(builder):
    builder.write_file("labels.csv", "file,label\na,AD\nb,AD\nc,AD\n")
    for stem, gem in zip("abc", ("Garden", "garden", "Tea"), strict=True):
        builder.write_chat(f"{stem}.cha", f"@G:\t{gem}", "*PAR:\ta boy .")
    [problem] = builder.get_blocking_problems()
    assert "different gems: garden (a.cha), tea (c.cha). Set corpus.gem" in problem
    assert builder.get_blocking_problems(gem="all") == []


def test_truncated_chat_is_rejected(builder):
    builder.write_chat("a.cha")
    builder.write_file("a.cha", (builder.directory / "a.cha").read_bytes()[:-12])
    [problem] = builder.get_blocking_problems()
    assert problem.startswith("error a.cha: The file has no @End line")


@pytest.mark.parametrize("text", ["it isn’t", "*PAR:\tit isn’t"])
def test_apostrophes_are_normalized(builder, text):
    builder.write_file("a.txt", text)
    assert builder.read_corpus().recordings[0].utterances[0].clean.startswith("it isn't")
