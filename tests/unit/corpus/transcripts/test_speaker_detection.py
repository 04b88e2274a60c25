"""Speaker tags without a colon, and speaker columns with unusual names."""

import json

import pytest

from cogledger.corpus.files import CorpusFileError
from cogledger.corpus.transcripts.formats import parse_transcript

TEXTS = ["What do you see?", "A boy falls.", "Anything else?", "Water runs."]
EXPECTED = TEXTS[1::2], TEXTS[::2]
PREFIX_TEMPLATES = [
    *("{}.- {}", "{} - {}", "{}; {}", "{}「{}」", "{}> {}", "{} | {}", "{}) {}", "{}    {}"),
    *(
        "({}) {}",
        "（{}）{}",
        "[[{}]]{}",
        "({})\n{}",
        "{}   {}\nTC    00:00:0{s}.000 - 00:00:0{s}.900",
    ),
]
CUE = "00:0{s}.000 --> 00:0{s}.900\n"


def render(template, names):
    return "".join(template.format(names[i % 2], text, s=i) + "\n" for i, text in enumerate(TEXTS))


def parse(text, participant=None):
    transcript = parse_transcript(text, ".txt", participant)
    return [u.clean for u in transcript.utterances], [u.clean for u in transcript.examiner]


def assert_participant_is_required(text, participant):
    assert parse(text, participant) == EXPECTED
    with pytest.raises(CorpusFileError, match=rf"{participant}.*corpus\.participant"):
        parse(text)


@pytest.mark.parametrize("template", [*PREFIX_TEMPLATES, "{}. {}", "{} {}"])
@pytest.mark.parametrize("names", [("INV", "PAR"), ("検査者", "被験者"), ("I", "P")])
def test_role_name_is_a_tag_with_any_delimiter(template, names):
    assert parse(render(template, names)) == EXPECTED


@pytest.mark.parametrize("template", PREFIX_TEMPLATES)
@pytest.mark.parametrize("names", [("Study Nurse", "Guest"), ("医師", "来客"), ("Q", "A")])
def test_alternating_prefixes_require_the_participant(template, names):
    assert_participant_is_required(render(template, names), names[1])


@pytest.mark.parametrize(
    ("text", "participant"),
    [
        (render("{}. {}", "QA"), "A"),
        (render("{}: {}", ("study nurse", "study guest")), "study guest"),
        (render("{}: {}", ("Nurse", "1555****100")), "Nurse"),
        (render("{}\n{}", ("Osoba mówiąca 1", "Osoba mówiąca 2")), "Osoba mówiąca 2"),
        ("WEBVTT\n\n" + render(CUE + "{}\n{}\n", ("Study Nurse", "Guest")), "Guest"),
    ],
)
def test_unusual_names_are_speakers(text, participant):
    assert sorted(parse(text, participant)) == sorted(EXPECTED)
    with pytest.raises(CorpusFileError, match=participant):
        parse(text)


@pytest.mark.parametrize("delimiter", ["; ", ". ", " ", " - "])
def test_mistyped_colon_is_a_tag(delimiter):
    text = render("{}: {}", ("Interviewer", "Participant"))
    assert parse(text.replace(": Anything", f"{delimiter}Anything")) == EXPECTED


@pytest.mark.parametrize("dash", ["— ", "- ", "–"])
def test_dashed_dialogue_is_refused(dash):
    with pytest.raises(CorpusFileError, match="change of speaker"):
        parse(render("{}{}", (dash, dash)))


@pytest.mark.parametrize(
    "lines",
    [
        ["I see a boy.", "A girl laughs.", "I see water.", "A plate falls."],
        ["I SEE A BOY", "THE GIRL LAUGHS", "I SEE WATER", "THE PLATE FALLS"],
        ["Wife is washing.", "Husband is out.", "Wife is wet.", "Husband is back."],
        ["Well - a boy.", "Oh - the sink.", "I - I forget."],
        ["Well, a boy.", "Oh, the sink.", "Well, a girl.", "Oh, water."],
        ["(um) a boy", "(uh) a girl", "(um) a sink", "(uh) a plate"],
        ["- dog", "- cat", "- horse"],
        ["She came in.", "— Who is it?", "She waited.", "— Nobody.", "She left."],
        ["母が「だめ」と言った。", "子供が「はい」と言った。", "水が流れます。"],
    ],
)
def test_monologue_with_recurring_line_starts_is_unchanged(lines):
    assert parse("\n".join(lines)) == (lines, [])


def test_alternating_remarks_are_not_speakers():
    assert parse(render("[{}] {}", ("Laughs", "Coughs"))) == (TEXTS, [])


def format_table(field, names):
    return f"start,end,{field},text\n" + render("{s}.0,{s}.9,{},{}", names)


def format_json(field, names):
    segments = [
        {"id": i, "seek": i // 2, "start": i, "end": i + 1, "text": text, field: names[i % 2]}
        for i, text in enumerate(TEXTS)
    ]
    return json.dumps({"segments": segments})


@pytest.mark.parametrize("format_turns", [format_table, format_json])
class TestSpeakerField:
    @pytest.mark.parametrize("field", ["Name", "Person", "Kto"])
    def test_field_with_role_names_is_used(self, format_turns, field):
        assert parse(format_turns(field, ("Interviewer", "Patient"))) == EXPECTED

    @pytest.mark.parametrize("field", ["speaker_id", "Говорящий", "話者名", "Mówca", "channel"])
    def test_field_named_for_speakers_is_used(self, format_turns, field):
        assert_participant_is_required(format_turns(field, (0, 1)), "1")

    def test_other_alternating_field_is_named_in_an_error(self, format_turns):
        text = format_turns("Kto", ("Nurse", "Guest"))
        assert parse(text, "Guest") == EXPECTED
        with pytest.raises(CorpusFileError, match="`Kto` may name the speakers: Nurse, Guest"):
            parse(text)

    @pytest.mark.parametrize("values", [(0.9, 0.8), ("p01", "p01"), ("", "anomia")])
    def test_measurement_constant_or_sparse_field_is_ignored(self, format_turns, values):
        assert parse(format_turns("extra", values)) == (TEXTS, [])


def test_value_column_beside_speakers_is_speech():
    header = "start_time\tstop_time\tspeaker\tvalue\n"
    assert parse(header + render("{s}.0\t{s}.9\t{}\t{}", ("Agent", "Participant"))) == EXPECTED
