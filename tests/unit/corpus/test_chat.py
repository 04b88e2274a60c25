import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.limits import run_with_limits

from cogledger.corpus.files import CorpusFileError
from cogledger.corpus.transcripts import chat
from cogledger.corpus.transcripts.chat import read_chat

HEADER = "@Begin\n@Languages:\teng\n@Participants:\tPAR Participant, INV Investigator\n"


def build_chat(body):
    """Return a CHAT file. `|` separates the lines of `body`, which are PAR's unless marked."""
    lines = [line if line[0] in "@*\t" else f"*PAR:\t{line} ." for line in body.split("|")]
    return HEADER + "\n".join(lines) + "\n@End"


def join_words(utterances):
    return " ".join(utterance.verbatim.removesuffix(" .") for utterance in utterances)


@pytest.mark.parametrize(
    ("body", "gem", "expected"),
    [
        ("@G:\tGarden|a|@G:\tTea|b", "Garden", "a"),
        ("x|@G:\tGarden|a|@G:\tTea|b|@G:\tgarden|c", "GARDEN", "a c"),
        ("@g: Cookie_Theft|a|@G:\tCookie_Theft_intro|b", "cookie theft", "a"),
        ("@G:\t花|\t園|a|@G:\t茶|b", "花 園", "a"),
        ("x|@Bg:\tGarden|a|@Eg:\tGarden|y|@Bg:\tGarden|b|@Eg:\tgarden|z", "Garden", "a b"),
        ("@Bg:\tAll|a|@Bg:\tTea|b|@Eg:\tTea|c|@Eg:\tAll|z", "all", "a b c"),
        ("@Bg:\tGarden|a|@Bg:\tTea|b|@Eg:\tGarden|c|@Eg:\tTea|z", "Tea", "b c"),
        ("@G:\tGarden|a|@Bg:\tDog|b|@Eg:\tDog|c|@G:\tTea|z", "Garden", "a b c"),
        ("@Bg:\tGarden|a|@Bg|b|@Eg|c|@Eg|z", "Garden", "a b c"),
        ("@G:\tGarden|a|@Eg:\tGarden|z", "Garden", "a"),
        ("@G:\tGarden|a|@G:|z", "Garden", "a"),
        ("x|@G:\tGarden|a|@G:\tTea|b", "all", "x a b"),
        ("*INV:\thello .|ready [+ exc]|@G:\tGarden|a", None, "a"),
        ("a|@G:\tempty", None, "a"),
    ],
)
def test_gem_selects_its_utterances(body, gem, expected):
    assert join_words(read_chat(build_chat(body), gem=gem).utterances) == expected


@pytest.mark.parametrize(
    ("body", "gem", "message"),
    [
        ("@G:\tGarden|a|@G:\tTea|b", None, r"several gems: Garden, Tea\. Set corpus\.gem"),
        ("x|@Bg:\tGarden|a|@Eg:\tGarden", None, r"only gem, Garden\. Set corpus\.gem"),
        ("x|@G:\tGarden|*INV:\tgo on .", None, "only gem, Garden"),
        ("@G:\tTea|b", "Garden", r"no gem Garden\. Its gems are Tea\. Correct corpus\.gem"),
        ("@Bg:\tGarden|a|@Eg:\tGraden|z", "Garden", "@Bg: Garden has no @Eg"),
    ],
)
def test_ambiguous_or_absent_gem_is_an_error(body, gem, message):
    with pytest.raises(CorpusFileError, match=message):
        read_chat(build_chat(body), gem=gem)


def test_file_without_gems_is_read_whole_with_a_note():
    transcript = read_chat(build_chat("a|b"), gem="Garden")
    assert join_words(transcript.utterances) == "a b" and "no gems" in transcript.notes[0][0]


@given(st.lists(st.tuples(st.sampled_from("AB"), st.sampled_from(["PAR", "INV"]), st.booleans())))
def test_both_speakers_are_restricted_to_the_gem_without_exclusions(turns):
    lines = ["@G:\tA"]
    expected = {"PAR": [], "INV": []}
    for index, (gem, code, is_excluded) in enumerate(turns):
        lines += [f"@G:\t{gem}", f"*{code}:\tw{index} .{' [+ exc]' if is_excluded else ''}"]
        if gem == "A" and not is_excluded:
            expected[code].append(f"w{index}")
    transcript = read_chat(build_chat("|".join(lines)), gem="a")
    assert join_words(transcript.utterances).split() == expected["PAR"]
    assert join_words(transcript.examiner).split() == expected["INV"]


@pytest.mark.parametrize("postcode", ["[+ exc]", "[+exc]", "[+ gram]|\t[+ EXC] \x151_200\x15"])
def test_excluded_utterance_is_omitted_with_a_note(postcode):
    transcript = read_chat(build_chat(f"*PAR:\tready ? {postcode}|*PAR:\ta . [+ excl]"))
    assert join_words(transcript.utterances) == "a"
    assert transcript.notes[0][0] == "Utterances marked [+ exc] are omitted: 1."


def test_recording_without_speech_in_the_task_is_excluded_with_its_audio(builder):
    builder.write_file("labels.csv", "file,label\na,AD\nb,AD\n")
    builder.write_chat("a.cha", "*PAR:\tready ? [+ exc]")
    builder.write_wav("a.wav")
    builder.write_chat("b.cha")
    assert [recording.recording for recording in builder.read_corpus().recordings] == ["b"]


def test_pause_in_words_is_a_pause_mark():
    [utterance] = read_chat(build_chat("a (2 seconds) b(1,5 segundos) c (0.5s)")).utterances
    assert (utterance.verbatim, utterance.clean) == ("a (...) b (..) c (.) .", "a b c .")


@pytest.mark.parametrize("line", ["\u200b*INV:\tgo on .", "12 *INV:\tgo on .", "\ufeff@G:\tTea"])
def test_displaced_line_is_not_joined_to_the_previous_tier(line):
    with pytest.raises(CorpusFileError, match="Line 5 has characters before"):
        read_chat(f"{HEADER}*PAR:\ta .\n{line}\n@End")


def test_repeated_participants_header_is_an_error():
    text = f"{HEADER}@Participants:\tPAR Participant\n@ID:\teng|x|INV|||||Investigator|||\n@End"
    with pytest.raises(CorpusFileError, match="several @Participants"):
        read_chat(text)


@pytest.mark.parametrize(("code", "expected"), [("yue", "yue"), ("zho", "zh"), ("und", None)])
def test_header_language_is_normalized(code, expected):
    assert read_chat(build_chat("a").replace("eng", code)).language == expected


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("<" * 5 + "a b" + "> [x 99]" * 5, "Line 4: Repetitions add more than 10,000 characters"),
        ("a" + " [x 99]" * 9, "Line 4: Repetitions add"),
        ("<" * 40_000 + "a" + ">" * 40_000, "Line 4: Groups are nested more than 20 deep"),
        ("a_b " + "1" * 200_000, "Line 4: A number has more than 18 digits"),
        ("a \x150_999999999999\x15", "Line 4: A time is outside the range"),
        ("|".join(["@Bg:\ta"] * 40_000), "More than 20 gems are open"),
    ],
    ids=["nested repeats", "chained repeats", "nested groups", "digits", "time", "nested gems"],
)
def test_input_over_a_limit_is_refused_quickly(body, message):
    error = run_with_limits(read_chat, build_chat(body))
    assert isinstance(error, CorpusFileError) and message in error.message


def test_repetitions_are_limited_in_the_whole_file(monkeypatch):
    monkeypatch.setattr(chat, "MAX_SPEECH_LENGTH", 300)
    with pytest.raises(CorpusFileError, match="exceeds 300 characters"):
        read_chat(build_chat("a [x 99]|a [x 99]"))
