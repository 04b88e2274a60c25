"""Subtitles, TextGrids, ELAN files, JSON and Word documents."""

import io
import json
import zipfile

import docx
import pytest
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls

from cogledger.corpus.context import ReadContext
from cogledger.corpus.files import CorpusFileError
from cogledger.corpus.transcripts.formats import read_transcript
from cogledger.study.settings.corpus import CorpusParams

QUESTION = [(0, 1, "Go on.")]
ANSWER = [(2, 4, "A boy falls.")]
EXPECTED = [("A boy falls.", 2000, 4000)]
WORDS = [(2, 2.5, "a"), (2.5, 3, "boy"), (3, 3.2, "sp"), (3.2, 4, "falls"), (6, 7, "yes")]


@pytest.fixture
def read(builder):
    def read_file(name, content, participant=None, encoding="utf-8"):
        builder.write_file(name, content, encoding)
        context = ReadContext(builder.directory, CorpusParams())
        transcript = read_transcript(context, name, participant)
        return [(u.verbatim, u.start_ms, u.end_ms) for u in transcript.utterances]

    return read_file


def format_vtt(*cues):
    return "WEBVTT\n\n" + "".join(f"00:{s:02}.000 --> 00:{e:02}.000\n{t}\n\n" for s, e, t in cues)


def format_textgrid(tiers):
    """Return a short TextGrid, which also has a point tier."""
    lines = ['File type = "ooTextFile"', 'Object class = "TextGrid"', "", 0, 9, "<exists>"]
    lines += [len(tiers) + 1, '"TextTier"', '"marks"', 0, 9, 1, 1, '"AD"']
    for name, intervals in tiers.items():
        lines += ['"IntervalTier"', f'"{name}"', 0, 9, len(intervals)]
        lines += [value for start, end, text in intervals for value in (start, end, f'"{text}"')]
    return "\n".join(map(str, lines))


def format_eaf(*tiers):
    """A tier is its attributes and its text, which lasts from 2 to 4 s or refers to the first."""
    slots = "".join(f'<TIME_SLOT TIME_SLOT_ID="t{s}" TIME_VALUE="{s}000"/>' for s in (2, 4))
    body = ""
    for index, (attributes, text) in enumerate(tiers):
        is_dependent = "PARENT_REF" in attributes
        tag = "REF_ANNOTATION" if is_dependent else "ALIGNABLE_ANNOTATION"
        link = 'ANNOTATION_REF="a0"' if is_dependent else 'TIME_SLOT_REF1="t2" TIME_SLOT_REF2="t4"'
        body += (
            f'<TIER LINGUISTIC_TYPE_REF="x" {attributes}><ANNOTATION>'
            f'<{tag} ANNOTATION_ID="a{index}" {link}>'
            f"<ANNOTATION_VALUE>{text}</ANNOTATION_VALUE></{tag}></ANNOTATION></TIER>"
        )
    return f"<ANNOTATION_DOCUMENT><TIME_ORDER>{slots}</TIME_ORDER>{body}</ANNOTATION_DOCUMENT>"


def save_document(document, replacements=()):
    """Return the bytes of `document`, with each (old, new) pair replaced in its XML."""
    original, output = io.BytesIO(), io.BytesIO()
    document.save(original)
    with zipfile.ZipFile(original) as source, zipfile.ZipFile(output, "w", 8, compresslevel=1) as z:
        for name in source.namelist():
            content = source.read(name)
            for old, new in replacements if name == "word/document.xml" else ():
                content = content.replace(old, new)
            z.writestr(name, content)
    return output.getvalue()


@pytest.mark.parametrize(
    ("cues", "expected"),
    [
        ([(2, 3, "A boy"), (3, 4, "falls.")], EXPECTED),
        ([(0, 1, "Examiner: Go"), (1, 2, "on."), (2, 4, "Participant: A boy\nfalls.")], EXPECTED),
        ([(0, 1, "Examiner\nGo on."), (2, 4, "Participant\nA boy falls.")], EXPECTED),
        ([(0, 1, "Diagnosis: AD"), *ANSWER], EXPECTED),
        ([(0, 1, "Examiner: Go on."), *ANSWER], EXPECTED),
        ([(2, 3, "男の子が"), (3, 4, "落ちる。")], [("男の子が落ちる。", 2000, 4000)]),
        ([(0, 4, "Yes. Yes.")], [("Yes.", 0, 2000), ("Yes.", 2000, 4000)]),
        ([(0, 1, "a boy"), (1, 2, "a girl")], [("a boy", 0, 1000), ("a girl", 1000, 2000)]),
        ([(0, 4, "<v INV>Who?</v><v PAR>Him.</v>")], [("Him.", 2000, 4000)]),
        (
            [(0, 1, "<v PAR>A boy"), (1, 2, "<v INV>Yes?"), (2, 3, "<v PAR>falls.")],
            [("A boy", 0, 1000), ("falls.", 2000, 3000)],
        ),
        (
            [(0, 1, "a b"), (1, 2, "a b\nc d"), (2, 3, "c d"), (3, 4, "c d\ne f")],
            [("a b", 0, 1000), ("c d", 1000, 3000), ("e f", 3000, 4000)],
        ),
    ],
)
def test_cues_become_sentences(read, cues, expected):
    assert read("a.vtt", format_vtt(*cues)) == expected


@pytest.mark.parametrize(
    ("tiers", "participant"),
    [
        ({"Examiner": QUESTION, "Participant": ANSWER, "comments": [(0, 9, "AD")]}, None),
        ({"A": QUESTION, "B": ANSWER}, "b"),
        ({"words": WORDS, "phones": [(2, 3, "AH0")], "sentence": ANSWER}, None),
        ({"A - text": QUESTION, "B - words": WORDS, "B - text": ANSWER}, "B"),
        ({"speaker": [(0, 1, "INV"), (1, 9, "PAR")], "text": QUESTION + ANSWER}, None),
        ({"tier 1": [(0, 1, "INV: Go on."), (2, 4, "PAR: A boy\nfalls.")]}, None),
        ({"notes": ANSWER, "text": QUESTION}, "notes"),
        ({"Falante": ANSWER}, None),
        ({"speaker": ANSWER}, None),
    ],
)
def test_textgrid_tier_of_the_participant_is_selected(read, tiers, participant):
    assert read("a.TextGrid", format_textgrid(tiers), participant, "utf-16") == EXPECTED


def test_word_tier_is_divided_at_pauses(read):
    text = format_textgrid({"B - words": WORDS, "B - phones": [(2, 3, "AH0")]})
    assert read("a.TextGrid", text) == [("a boy falls", 2000, 4000), ("yes", 6000, 7000)]


@pytest.mark.parametrize(
    ("tiers", "participant"),
    [
        ([('TIER_ID="A"', "A boy falls."), ('TIER_ID="de" PARENT_REF="A"', "Ein Junge.")], None),
        ([('TIER_ID="A" PARTICIPANT="B07"', "A boy falls."), ('TIER_ID="C"', "Go on.")], "B07"),
        ([('TIER_ID="A" PARTICIPANT="Patient"', "A boy falls."), ('TIER_ID="C"', "Go.")], None),
        (
            [
                ('TIER_ID="Rede" PARTICIPANT="Patient"', "A boy falls."),
                ('TIER_ID="Hand" PARTICIPANT="Patient"', "points"),
            ],
            "Rede",
        ),
        ([('TIER_ID="ref@A"', "AD.1"), ('TIER_ID="tx@A" PARENT_REF="ref@A"', "A boy falls.")], "A"),
    ],
)
def test_elan_tier_of_the_participant_is_selected(read, tiers, participant):
    assert read("a.eaf", format_eaf(*tiers), participant) == EXPECTED


@pytest.mark.parametrize(
    "document",
    [
        {"text": "x", "segments": [{"start": 2.0, "end": 4.0, "text": " A boy falls."}]},
        [{"start": 2, "end": 4, "text": "A boy falls.", "words": None}],
        {"transcription": [{"offsets": {"from": 2000, "to": 4000}, "text": " A boy falls."}]},
        {"speakers": [], "chunks": [{"timestamp": [2, 4], "text": "A boy falls."}]},
        {"utterances": [{"start": 2000, "end": 4000, "speaker": "A", "text": "A boy falls."}]},
        {
            "segments": [
                {"start": 0, "end": 1, "text": "Mhm."},
                {
                    "start": 1,
                    "end": 4,
                    "text": "Who? A boy falls.",
                    "speaker": "PAR",
                    "words": [
                        {"word": "Who?", "start": 1, "end": 2, "speaker": "INV"},
                        {"word": "A", "start": 2, "end": 3, "speaker": "PAR"},
                        {"word": "boy"},
                        {"word": "falls.", "start": 3, "end": 4, "speaker": "PAR"},
                    ],
                },
            ]
        },
    ],
)
def test_whisper_json_is_read(read, document):
    assert read("a.json", json.dumps(document, indent=1)) == EXPECTED


def test_only_the_current_body_text_of_a_word_document_is_read(read):
    document = docx.Document()
    document.sections[0].header.paragraphs[0].text = "Dementia."
    document.add_heading("This visit went badly.")
    paragraph = document.add_paragraph("A ")
    for element in (
        "<w:del {}><w:r><w:delText>girl</w:delText></w:r></w:del>",
        "<w:ins {}><w:r><w:t>boy</w:t></w:r></w:ins>",
        "<w:r {}><w:rPr><w:vanish/></w:rPr><w:t>AD</w:t></w:r>",
    ):
        paragraph._p.append(parse_xml(element.format(nsdecls("w"))))
    document.add_comment(paragraph.add_run(" falls."), "Dementia.")
    assert read("a.docx", save_document(document)) == [("A boy falls.", None, None)]


@pytest.mark.parametrize("has_header", [False, True])
def test_word_table_is_read(read, has_header):
    document = docx.Document()
    document.add_paragraph("Dementia study")
    rows = [("Speaker", "Text")] if has_header else []
    rows += [("Examiner", "Go on."), ("Patient", "A boy\nfalls.")]
    for row, texts in zip(document.add_table(len(rows), 2).rows, rows, strict=True):
        row.cells[0].text, row.cells[1].text = texts
    assert read("a.docx", save_document(document)) == [("A boy falls.", None, None)]


ENTITIES = '<!DOCTYPE d [<!ENTITY e0 "aaaaaaaaaa">{}]>'.format(
    "".join(f'<!ENTITY e{level + 1} "{f"&e{level};" * 10}">' for level in range(9))
)


@pytest.mark.parametrize(
    ("replacements", "message"),
    [
        ([(b"boy", b" " * 21_000_000)], "limit of 20 MB"),
        ([(b"<w:document", ENTITIES.encode() + b"<w:document"), (b"boy", b"&e9;")], "Word"),
    ],
    ids=["zip", "entities"],
)
def test_word_document_that_expands_is_refused(read, replacements, message):
    document = docx.Document()
    document.add_paragraph("boy")
    with pytest.raises(CorpusFileError, match=message):
        read("a.docx", save_document(document, replacements))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.docx", "A boy falls.", "not a valid Word document"),
        ("a.vtt", format_vtt(*ANSWER) + "00:05,000 -> 00:06\nYes.", "line 6"),
        ("a.vtt", format_vtt((4, 2, "A boy.")), "before its start"),
        ("a.srt", "A boy falls.", "not valid SubRip"),
        ("a.TextGrid", format_textgrid({"A": ANSWER * 2})[:-9], "truncated"),
        ("a.TextGrid", format_textgrid({"phones": ANSWER}), "No tier holds"),
        ("a.TextGrid", format_textgrid({"A": QUESTION, "B": ANSWER}), "`A`, `B`"),
        ("a.eaf", format_eaf(('TIER_ID="A"', "a"))[:-40], "not a valid ELAN"),
        (
            "a.eaf",
            format_eaf(*[(f'TIER_ID="{t}" PARTICIPANT="Patient"', "a") for t in ("Rede", "Hand")]),
            "ambiguous: Rede, Hand",
        ),
        ("a.eaf", ENTITIES + format_eaf(('TIER_ID="A"', "&e9;")), "entity"),
        ("a.eaf", format_eaf(('TIER_ID="A" PARENT_REF="A"', "a")), "references nest"),
        ("a.TextGrid", format_textgrid({"A": ANSWER}) + 'text = "' * 20_000, "several texts"),
        ("a.json", "[" * 100_000, "not valid JSON"),
        ("a.json", '[{"start": NaN, "end": 1, "text": "a"}]', "outside the range"),
        ("a.json", '[{"start": 0, "text": []}]', "0.text"),
    ],
    ids=lambda value: value[:20],
)
def test_invalid_file_is_refused(read, name, content, message):
    with pytest.raises(CorpusFileError, match=message):
        read(name, content)
