"""One dialogue, in each form that transcription programs write as text."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cogledger.corpus.files import CorpusFileError
from cogledger.corpus.read import read_corpus
from cogledger.corpus.transcripts.formats import parse_transcript

ENGLISH = ["What do you see?", "A boy falls.", "Anything else?", "Water runs."]
JAPANESE = ["何が見えますか？", "男の子が落ちます。", "他には？", "水が流れています。"]
UNPUNCTUATED = ["what do you see", "a boy falls", "anything else", "water runs"]
SPANS = [(2, 5), (6, 9), (10, 12), (13, 16)]
NAMES = [
    ("Examiner", "Participant"),
    ("SPEAKER_00", "SPEAKER_01"),
    ("Sprecher 1", "Sprecher 2"),
    ("Study Nurse", "Study Guest"),
    ("Nurse, Study (she/her)", "van der Guest, A. B. (Home)"),
    ("看護 師", "来客"),
    ("Медсестра", "Гость Первый"),
    ("नर्स", "मेहमान"),
    ("Clinic Room 2", "iPad de la maison"),
]
# The fields are the name, the text, the start and end second, and the turn's number.
START_TEMPLATES = {
    "otter": "{n}  0:{s:02}\n{t}\n\n",
    "teams": "\n{n}   0:{s:02}\n{t}\n",
    "teams-inline": "{n}   0:{s:02} {t}\n",
    "zoom": "[{n}] 00:00:{s:02}\n{t}\n\n",
    "word": "00:00:{s:02} {n}\n{t}\n",
    "rev": "{n} (00:{s:02}):\n{t}\n\n",
    "rev-inline": "{n} (00:{s:02}): {t}\n",
    "fathom": "0:{s:02} - {n}\n  {t}\n\n",
    "descript": "[00:00:{s:02}] {n}: {t}\n",
    "noscribe": "{n}: [00:00:{s:02}] {t}\n\n",
    "trint": "{n} [00:00:{s:02}] {t}\n\n",
    "atrain": "\n{n}\n[00:00:{s:02}] - {t}\n",
    "name-line": "{n}\n00:{s:02}\n{t}\n\n",
    "time-line": "00:{s:02}\n{n}\n{t}\n\n",
    "table": "00:00:{s:02}\t{n}\t{t}\n",
}
RANGE_TEMPLATES = {
    "srt": "{i}\n00:00:{s:02},000 --> 00:00:{e:02},000\n{n}: {t}\n\n",
    "srt-whisperx": "{i}\n00:00:{s:02},000 --> 00:00:{e:02},000\n[{n}]: <i>{t}</i>\n\n",
    "teams-old": "0:0:{s}.0 --> 0:0:{e}.0\n{n}\n{t}\n",
    "whisper": "[00:{s:02}.000 --> 00:{e:02}.000]  {n}: {t}\n",
    "faster-whisper": "[{s}.00s -> {e}.00s] {n}: {t}\n",
    "heading": "[00:00:{s:02} - 00:00:{e:02}] {n}\n{t}\n\n",
    "elan": "{n}\t\t00:00:{s:02}.000\t{s}.0\t00:00:{e:02}.000\t{e}.0\t00:00:03.000\t3.0\t{t}\n",
    "elan-ms": "{n}\t\t{s}000\t{e}000\t3000\t{t}\n",
    "audacity": "{s},000000\t{e},000000\t{n}: {t}\n",
    "whisperx-audacity": "{s}.0\t{e}.0\t[[{n}]]{t}\n",
    "premiere": "00:00:{s:02}:00 - 00:00:{e:02}:12\n{n}\n{t}\n\n",
    "srt-parentheses": "{i}\n00:00:{s:02},000 --> 00:00:{e:02},000\n（{n}）{t}\n\n",
    "srt-name-line": "{i}\n00:00:{s:02},000 --> 00:00:{e:02},000\n({n})\n{t}\n\n",
    "spaces": "{s}.0 {e}.0 {n}: {t}\n",
}
UNTIMED_TEMPLATES = {
    "colon": "{n}: {t}\n",
    "whisperx": "[{n}]: {t}\n",
    "bold": "**{n}:** {t}\n\n",
    "colon-line": "{n}:\n{t}\n\n",
    "name-line": "{n}\n{t}\n\n",
    "tab": "{n}\t{t}\n",
    "numbered": "{i}\t{n}\t{t}\n",
    "list": "{i}. {n}: {t}\n",
    "gat": "00{i}   {n}:   {t}\n",
    "brackets": "[{n}] {t}\n",
}


def render(template, names, texts=ENGLISH):
    return "".join(
        template.format(n=names[index % 2], t=text, s=start, e=end, i=index + 1)
        for index, (text, (start, end)) in enumerate(zip(texts, SPANS, strict=True))
    )


def parse(text, participant=None, duration_ms=None):
    transcript = parse_transcript(text, ".txt", participant, duration_ms)
    return [(u.verbatim, u.start_ms, u.end_ms) for u in transcript.utterances]


def assert_all_languages(template, times, duration_ms=None, prefix=""):
    failures = []
    for names in NAMES:
        for texts in (ENGLISH, JAPANESE, UNPUNCTUATED):
            text = prefix + render(template, names, texts)
            try:
                actual = parse(text, names[1], duration_ms)
            except CorpusFileError as error:
                actual = error.message
            if actual != [(texts[1], *times[0]), (texts[3], *times[1])]:
                failures.append((text, actual))
    assert not failures, f"{len(failures)}: {failures[0]} {failures[-1]}"


@pytest.mark.parametrize("name", START_TEMPLATES)
def test_turn_with_a_start_time_ends_at_the_next_turn(name):
    assert_all_languages(START_TEMPLATES[name], [(6000, 10000), (13000, 17000)], 17000)


@pytest.mark.parametrize("name", RANGE_TEMPLATES)
def test_time_range_becomes_the_time_mark(name):
    assert_all_languages(RANGE_TEMPLATES[name], [(6000, 9000), (13000, 16000)])


@pytest.mark.parametrize("name", UNTIMED_TEMPLATES)
def test_untimed_turns_are_attributed(name):
    assert_all_languages(UNTIMED_TEMPLATES[name], [(None, None)] * 2)


@pytest.mark.parametrize(
    ("prefix", "template"),
    [
        ("WEBVTT AD\n\nNOTE AD\n\n", "a/{i}\n00:{s:02}.000 --> 00:{e:02}.000\n<v {n}>{t}</v>\n\n"),
        ("WEBVTT\n\n", '{i} "{n}" (77)\n00:{s:02}.000 --> 00:{e:02}.000\n{t}\n\n'),
        ("Group: AD\nline\ttmin\ttier\ttext\ttmax\n", "{i}\t{s}\t{n}\t{t}\t{e}\n"),
        ("start,end,speaker,text\n", '{s}000,{e}000,"{n}","{t}"\n'),
        ("AD group\n\nstart;end;speaker;text\n", "{s},0;{e},0;{n};{t}\n"),
        ("Kto\tOd\tDo\tTekst\n", "{n}\t{s}.0\t{e}.0\t{t}\n"),
    ],
)
def test_format_with_a_header(prefix, template):
    assert_all_languages(template, [(6000, 9000), (13000, 16000)], prefix=prefix)


@pytest.mark.parametrize("name", [*START_TEMPLATES, *RANGE_TEMPLATES, *UNTIMED_TEMPLATES])
@pytest.mark.parametrize("names", NAMES[1:5:2])
def test_unnamed_speakers_require_the_participant(name, names):
    for templates in (START_TEMPLATES, RANGE_TEMPLATES, UNTIMED_TEMPLATES):
        if name in templates:
            with pytest.raises(CorpusFileError, match=rf"{names[1]}.*corpus\.participant"):
                parse(render(templates[name], names))


@pytest.mark.parametrize("duration_ms", [None, 12_000, 600_000])
def test_start_times_that_do_not_bound_every_turn_are_not_used(duration_ms):
    text = render(START_TEMPLATES["otter"], NAMES[0])
    assert [start for _, start, _ in parse(text, None, duration_ms)] == [None, None]


def test_f4_time_at_the_end_of_a_turn_is_its_end():
    assert parse(render("{n}: {t} #00:00:{e:02}-5#\n\n", ("I", "B")), "B") == [
        ("A boy falls.", 5500, 9500),
        ("Water runs.", 12500, 16500),
    ]


@pytest.mark.parametrize(
    ("before", "template", "after"),
    [
        (
            "AD visit\nMon, Mar 03, 2025 10:00AM • 2:31\nSUMMARY KEYWORDS\nboy, dementia\n"
            "SPEAKERS\nExaminer, Participant\n\n",
            START_TEMPLATES["otter"],
            "Transcribed by https://otter.ai",
        ),
        (
            "Demenz-20250303_1000-Besprechungsaufzeichnung\n3. März 2025, 10:00AM\n2 Min. 3 Sek.\n"
            "Examiner Transkription gestartet\n",
            START_TEMPLATES["teams"],
            "\nExaminer Transkription beendet",
        ),
        ("Audiodatei\nad_01.wav\n\nTranskript\n", START_TEMPLATES["word"], ""),
        ("Transcription for ad_01\n", START_TEMPLATES["atrain"], ""),
        (
            "ad 01\nTranskribiert mit noScribe Vers. 0.6\nAudiodatei: D:/ad/01.wav\n"
            "(Sprache: Englisch (en) | Sprecher:in erkennen: 2 | Zeitmarken: 0 | Pausen: 1)\n\n",
            UNTIMED_TEMPLATES["colon"],
            "END OF TRANSCRIPT",
        ),
        ("", START_TEMPLATES["teams"], "\nExaminer zatrzymano transkrypcję"),
        ("", START_TEMPLATES["teams"], "\nExaminer lopetti litteroinnin"),
        ("Attendees\nTranscript\n", UNTIMED_TEMPLATES["colon"], "Meeting ended after 00:12:03"),
        ("noScribe\n(Start (hh:mm:ss): 00:00:00 | Pausen: 1)\n", START_TEMPLATES["noscribe"], ""),
        ("---\ncondition: dementia\n---\n# Mild cases\n", UNTIMED_TEMPLATES["bold"], ""),
    ],
)
def test_boilerplate_is_not_speech(before, template, after):
    text = before + render(template, NAMES[0]) + after
    assert [text for text, _, _ in parse(text)] == ENGLISH[1::2]


@pytest.mark.parametrize(
    "header",
    [
        "p01\n",
        "Patient: Vorname Müller, Alzheimer\n\n",
        "Patient: Vorname Müller\n",
        "Subject: Cookie theft, AD group\n\n",
        "患者：認知症\n",
        "Interviewer: Dr. Name, memory clinic\nPatient: Vorname Müller, Alzheimer\n\n",
        "Visit one\nTranscrit avec noScribe vers. 0.5\nFichier audio : /ad/p01.m4a\n(Pauses : 2)\n",
        "Audio file\nad_01.mp3\nTranscript\n",
        "Diagnose: leichte kognitive Störung\nAlter Mann\nGeschlecht: m\n\n",
        "Cookie Theft - Alzheimer group\n\n",
        "First visit\nProject - dementia arm\n\n",
        "main: processing 'ad/p01.wav' (1 samples)\n",
        "00:00:02 Pembicara 1\n",
        "诊断：阿尔茨海默病\n",
        "(Transcribed by TurboScribe.ai. Go Unlimited to remove this message.)\n",
    ],
)
def test_header_of_a_monologue_is_not_speech(header):
    assert [text for text, _, _ in parse(header + "A boy falls.\nWater runs.")] == ENGLISH[1::2]


@pytest.mark.parametrize(
    "lines",
    [
        ["Dog", "Cat", "Dog", "Cat", "Horse"],
        ["Wife", "Husband", "a boy"],
        ["1, 2, 3, 4", "and so on"],
        ["Start, end, well", "I forget"],
        ["We ate at 12:30", "and left", "We slept at 10:30", "till late"],
        ["Okay", "The boy falls.", "Okay", "Water runs."],
        ["I", "I see a boy."],
        ["The diagnosis was late.", "A (big) boy is gettin(g) it."],
    ],
)
def test_speech_that_resembles_structure_is_unchanged(lines):
    assert [text for text, _, _ in parse("\n".join(lines))] == lines


@pytest.mark.parametrize(
    "remark",
    [
        "[laughs]",
        "[unv. 0:12]",
        "[a [b]]",
        "[a\nb]",
        "((hustet))",
        "(laughs softly)",
        "（笑）",
        "（間）",
        "(śmiech)",
    ],
)
def test_remark_is_not_speech(remark):
    assert parse(f"A boy {remark} falls. {remark}") == [("A boy falls.", None, None)]


@pytest.mark.parametrize("pause", ["(2 seconds)", "(2.5)", "(3 Sek.)", "[pause 2s]", "(...)"])
def test_pause_is_only_in_the_verbatim_view(pause):
    [utterance] = parse_transcript(f"A boy {pause} falls.", ".txt").utterances
    assert (utterance.verbatim, utterance.clean) == ("A boy (...) falls.", "A boy falls.")


@pytest.mark.parametrize(
    ("prompt", "speech"),
    [
        ("Examiner: Please look at this drawing and tell me all that is going on", "A boy falls."),
        ("検査者：" + "この絵をよく見て" * 8, "男の子が落ちます。"),
        ("Examiner: " + "please look at this drawing " * 6, "a boy falls"),
    ],
)
def test_speech_after_an_unterminated_prompt_is_the_participants(prompt, speech):
    assert parse(f"{prompt}\n{speech}") == [(speech, None, None)]


@pytest.mark.parametrize("speech", ["A boy falls.", "Examiner: Go on.\nParticipant: A boy falls."])
def test_title_that_equals_the_participant_cell_is_not_a_speaker(speech):
    assert parse(f"p01\n{speech}", "p01") == [("A boy falls.", None, None)]


def test_role_word_after_a_timestamp_is_speech():
    assert len(parse("[00:01] A man\n[00:03] Wife\n[00:05] A boy")) == 3


def test_tier_names_of_empty_annotations_are_not_speech():
    assert parse("Participant\t\t1.0\t2.0\t\nParticipant\t\t3.0\t4.0\t") == []


@settings(max_examples=30, derandomize=True, deadline=None)
@given(st.lists(st.text("ab あ.?。", max_size=12).map("a".__add__), min_size=1, max_size=5))
def test_utterances_cover_adjacent_cues_and_keep_every_letter(texts):
    cues = [f"00:0{i}.000 --> 00:0{i + 1}.000\n{text}{i}\n\n" for i, text in enumerate(texts)]
    words, starts, ends = zip(*parse("WEBVTT\n\n" + "".join(cues)), strict=True)
    assert (0, *ends) == (*starts, 1000 * len(texts))
    assert [*filter(str.isalpha, "".join(words))] == [*filter(str.isalpha, "".join(texts))]


def test_interjection_is_not_the_participants():
    text = "S00: Go on.\nS01: A boy //S00: Mhm.// falls."
    assert parse(text, "S01") == [("A boy falls.", None, None)]


def test_salt_suffix_is_joined_to_its_stem():
    text = "$ Participant\nP take/ing see/ing be/ing cry/ed play/ed like/ed baby/s cookie/s"
    assert parse(text)[0][0] == "taking seeing being cried played liked babies cookies"


def test_salt_codes_and_headers_are_removed():
    text = (
        "$ Adult, Examiner\n+ Dx: AD\n- 0:00\nE What do you see?\n= is tired\n"
        "A (Um) the boy/z *big sister laugh/3s[EW:x] {points} XX.\n; :05\nA He fell|fall>"
    )
    assert [text for text, _, _ in parse(text)] == ["Um the boy's sister laughs .", "He fell"]


@pytest.mark.parametrize(
    ("text", "name"),
    [
        (json.dumps({"diagnosis": "AD", "text": "a boy"}), "JSON"),
        ('{"start": 0, "text": "a"}\n{"start": 1, "text": "b"}', "JSON"),
        ('<Trans>\n<Turn speaker="a">a boy</Turn></Trans>', "XML"),
        ("[Script Info]\nTitle: AD", "ASS"),
        ("{0}{25}a boy", "MicroDVD"),
        ("SPEAKER a 1 0.5 2.0 <NA> <NA> b <NA> <NA>", "RTTM"),
        ("p01 1 0.50 0.20 boy\np01 1 0.70 0.20 falls", "CTM"),
        ('File type = "ooTextFile"\nObject class = "Pitch 1"', "Praat"),
        ("{'text': 'a boy'}", "Python"),
        ("a\tAD\tx\tboy\nb\tAD\ty\tgirl", "table"),
        ("start\tend\tf0\n0.1\t0.2\t120", "table"),
        ("Go on. [SPEAKER_TURN]\nA boy falls.", "change of speaker"),
        ("1\n00:00:01,000 --> 00:00:02,000\n- Go on.\n- A boy.", "change of speaker"),
    ],
)
def test_text_that_is_not_understood_is_refused_by_name(text, name):
    with pytest.raises(CorpusFileError, match=name):
        parse(text)


def test_terminal_colour_codes_hide_no_words(tmp_path):
    (tmp_path / "p01.txt").write_text("Examiner: And?\n\x1b[32mParticipant: A boy falls.\x1b[0m\n")
    (tmp_path / "labels.csv").write_text("file,label\np01,AD\n")
    (recording,) = read_corpus(tmp_path).recordings
    assert [utterance.verbatim for utterance in recording.utterances] == ["A boy falls."]
