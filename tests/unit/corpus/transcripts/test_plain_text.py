import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cogledger.corpus.files import CorpusFileError
from cogledger.corpus.transcripts.formats import parse_transcript

BOY, WATER, QUESTION = "The boy falls.", "Water runs.", "Anything else?"
DIALOGUE = f"{{participant}}{BOY}\n{{examiner}}{QUESTION}\n{{participant}}{WATER}\n"
TAGGED_DIALOGUE = DIALOGUE.format(participant="Participant: ", examiner="Interviewer: ")
WRAPPED_LINE = "Now please tell me about all of the things that you can see in"


def read_plain(text, participant=None):
    return parse_transcript(text, ".txt", participant)


def get_clean_texts(text, participant=None):
    transcript = read_plain(text, participant)
    return [u.clean for u in transcript.utterances], [u.clean for u in transcript.examiner]


@pytest.mark.parametrize(
    ("participant", "examiner"),
    [
        ("", "Interviewer: "),
        ("P: ", "I: "),
        ("Participant 1: ", "Researcher: "),
        ("SUBJECT:\t", "EXAMINER 2 : "),
        ("**Patient:** ", "**Clinician**: "),
        ("[Participant] ", "[Interviewer] "),
        ("Participant - ", "Interviewer\t"),
        ("Participant (P07): ", "Interviewer (AL): "),
        ("Participant:\n", "\nInterviewer:\n"),
        ("", "Interviewer:\n"),
        ("Paciente: ", "Entrevistadora: "),
        ("患者：", "検査者："),
        ("[00:00:01] P: ", "[00:00:03.5] I: "),
        ("00:00:01 Participant: ", "12:03 Interviewer: "),
        ("Participant (00:01): ", "Interviewer [1:00:03]: "),
        ("Participant  1:01\n", "Interviewer  1:03\n"),
        ("[00:01.000 --> 00:03.000] ", "#00:00:03-2# I: "),
        ("1\n00:00:01,000 --> 00:00:03,000\n", "10:03\nI: "),
    ],
)
def test_speaker_tag_and_timestamp_formats_are_parsed(participant, examiner):
    assert get_clean_texts(DIALOGUE.format(participant=participant, examiner=examiner)) == (
        [BOY, WATER],
        [QUESTION],
    )


@pytest.mark.parametrize(
    "text",
    [
        TAGGED_DIALOGUE.replace("\n", " "),
        f"{TAGGED_DIALOGUE}Caregiver: He forgets.\nPatient's wife: Often.",
        f"Participant: {BOY} [Interviewer: {QUESTION}] {WATER}",
        f"Participant: {BOY} (00:12)\n{WATER}\nInterviewer: {QUESTION}",
    ],
)
def test_other_speakers_are_removed_from_participant_utterances(text):
    assert get_clean_texts(text) == ([BOY, WATER], [QUESTION])


@pytest.mark.parametrize("speech", [TAGGED_DIALOGUE, f"{BOY}\n{WATER}\n"])
@pytest.mark.parametrize(
    "template",
    [
        "Diagnosis: AD\nMMSE: 18\n\n{}",
        "Cookie Theft, AD group\nParticipant ID: 7\nAge:70\n{}",
        "Interviewer: Ann Lee\nParticipant: P07\n# dx = AD\n{}",
        "[Diagnóstico: DA]\n診断：AD\n{}",
        "Patient: Mary Smith\nSubject: AD\n{}",
        "P07, MMSE: 18\n{}",
        "{}MMSE 18/30\nDiagnosis - probable AD.",
    ],
)
def test_headers_are_not_parsed_as_speech(template, speech):
    assert get_clean_texts(template.format(speech))[0] == [BOY, WATER]
    assert "are headers" in read_plain(template.format(speech)).notes[0][0]


@pytest.mark.parametrize(
    "lines",
    [
        ["Olha: o menino caiu.", "ela disse: não .", "ela disse: sim ."],
        ["She said: get down.", "It is 10:30.", "10:30 is late.", "I - I think so."],
        ["I got my diagnosis: not good.", "Mother: washing up.", "There are 2: both small."],
        ["e: a menina ri", "At 10:30"],
    ],
)
def test_speech_with_a_colon_is_unchanged(lines):
    assert get_clean_texts("\n".join(lines)) == (lines, [])
    assert get_clean_texts("Pat: " + "\nPat: ".join(lines)) == (lines, [])


def test_wrapped_line_continues_the_examiner_turn():
    text = f"Participant: {BOY}\nShe said: no.\nInterviewer: {WRAPPED_LINE}\nthis picture."
    assert get_clean_texts(text) == ([BOY, "She said: no."], [WRAPPED_LINE, "this picture."])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"Participant: {BOY}\nInterviewer: {QUESTION}\n{WATER}", "Line 3 has no tag"),
        (f"{BOY}\n{TAGGED_DIALOGUE}", "Line 1 has no tag"),
        (f"Interviewer: {WRAPPED_LINE}\nthis picture.\n{BOY}", "Line 2 has no tag"),
        (f"{TAGGED_DIALOGUE}Dr. Lee: Thanks.", r"unknown for `Dr. Lee:` \(from line 4\)"),
        (f"{TAGGED_DIALOGUE}Study nurse: Thanks.", "unknown for `Study nurse:`"),
        (f"Ann: {QUESTION}\nBob: {BOY}", "unknown for `Ann:`, `Bob:`"),
        (f"Speaker 1: {BOY}\n{WATER}", "unknown for `Speaker 1:`"),
        (f"Nurse: {WRAPPED_LINE}\n{BOY}", "unknown for `Nurse:`"),
        (f"P1: {BOY}\nP2: {WATER}", "ambiguous: P1, P2"),
        (f"Condition: mild\n{BOY}", "`Condition:`, and may be a header"),
        (f"Subject: Picture description\n\n{BOY}", "`Subject:`, and may be a header"),
        (f"Diagnosis: AD. {BOY * 6}", "both a header and speech"),
    ],
)
def test_ambiguous_speaker_is_an_error(text, message):
    with pytest.raises(CorpusFileError, match=message):
        read_plain(text)


@pytest.mark.parametrize(
    ("participant", "examiner"), [("Speaker 2", "Speaker 1"), ("P2", "P1"), ("Bo", "Al")]
)
def test_participant_setting_selects_the_speaker_tag(builder, participant, examiner):
    builder.write_file("labels.csv", "file,label\na,AD\n")
    builder.write_file(
        "a.txt", DIALOGUE.format(participant=f"{participant}: ", examiner=f"{examiner}: ")
    )
    [problem] = builder.get_blocking_problems()
    assert "corpus.participant" in problem
    [recording] = builder.read_corpus(participant=participant).recordings
    assert [u.clean for u in recording.utterances] == [BOY, WATER]


@pytest.mark.parametrize(
    ("text", "utterances"),
    [
        ("He is 3.5 now. Is he?\nyes\n\n...", ["He is 3.5 now.", "Is he?", "yes"]),
        ('she said "no." then left', ['she said "no."', "then left"]),
        ("Participant: Dog, Cat, Horse\nSheep", ["Dog, Cat, Horse", "Sheep"]),
        ("Participant: She loses control of\nit.", ["She loses control of", "it."]),
        ("「来た。」本当？はい", ["「来た。」", "本当？", "はい"]),
        ("Interviewer: go on.\nand then?\nPat: a boy\nfalls", ["a boy", "falls"]),
    ],
)
def test_text_is_split_into_participant_utterances(text, utterances):
    assert [u.clean for u in read_plain(text).utterances] == utterances


@given(st.text("ab あ.?。\n", max_size=40))
def test_splitting_preserves_every_letter(text):
    utterances = read_plain(text).utterances
    assert all(u.verbatim == u.clean for u in utterances)
    assert re.findall(r"\w", "".join(u.clean for u in utterances)) == re.findall(r"\w", text)
