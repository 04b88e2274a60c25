"""Compares the CHAT parser with TalkBank's XML version of its conformance files."""

import re
import unicodedata
from xml.etree import ElementTree

import pytest

from cogledger.corpus.decoding import read_text
from cogledger.corpus.transcripts.chat import parse_chat, read_chat
from cogledger.corpus.transcripts.chat_tiers import parse_tier

# Words in the XML -> parsed words. docs/guides/chat.md explains each difference.
EXPECTED_DIFFERENCES = {
    "s-s-ssegment": "s-s-s segment",
    "s-s-ssegm-m-m-mments": "s-s-s m-m-m-m segments",
    "and-d-d-d-d-dd the lion": "d-d-d-d-d-d and the lion",
    "mommy w we aand": "mommy w we a and",
    "wwhat's this daddy": "w what's this daddy",
    "bo-boboth both": "bo-bo both both",
    "h-hhit somsomebodbody": "h-h hit som body somebod",
    "iit was": "i it was",
    "the-thethen": "the-the then",
    "hel/lo there mam//a": "hello there mama",
    "When you are stu//pid here": "When you are stupid here",
    "hey a/c what in the universe is in this fé": "hey ac what in the universe is in this fé",
    "a^bo chatta hu:n": "abo chatta hun",
    "a hash# word and another#": "a hash word and another",
    "a ξbreathyvoiceξ": "a breathyvoice",
    "CA can use xx XX and even XXX": "CA can use and even",
    "CA uses for words whose transcription is uncertain": (
        "CA uses parens for words whose transcription is uncertain"
    ),
}


def get_local_name(element):
    return element.tag.rpartition("}")[2]


def extract_spoken_words(element):
    """Return the spoken words under an XML element, with compounds split."""
    if get_local_name(element) != "w":
        return [word for child in element for word in extract_spoken_words(child)]
    if element.get("untranscribed") or element.get("type") == "omission":
        return []
    text = element.text or ""
    for child in element:
        is_compound_marker = get_local_name(child) == "wk" and child.get("type") == "cmp"
        text += (" " if is_compound_marker else "") + (child.tail or "")
    return unicodedata.normalize("NFC", text).replace("_", " ").split()


@pytest.fixture
def chat_texts(shared_data):
    paths = sorted((shared_data / "testchat" / "good").glob("*.cha"))
    assert len(paths) == 341
    return {path: read_text(path).text for path in paths}


def test_speakers_and_verbatim_words_match_the_xml(chat_texts):
    differences = {}
    for path, text in chat_texts.items():
        root = ElementTree.parse(path.parent.with_name("good-xml") / f"{path.stem}.xml").getroot()
        expected_turns = [
            (u.get("who"), extract_spoken_words(u)) for u in root if get_local_name(u) == "u"
        ]
        tiers = parse_chat(text)[1]
        assert [tier.code for tier in tiers] == [code for code, _ in expected_turns], path.name
        for tier, (_, words) in zip(tiers, expected_turns, strict=True):
            utterance = parse_tier(tier.text)
            verbatim = utterance.verbatim.split()[:-1] if utterance else []
            verbatim = [word for word in verbatim if not re.fullmatch(r"\(\.+\)", word)]
            if verbatim != words:
                differences[" ".join(words)] = " ".join(verbatim)
    assert differences == EXPECTED_DIFFERENCES


def test_text_views_contain_no_chat_markup(chat_texts):
    for path, text in chat_texts.items():
        for code in {tier.code for tier in parse_chat(text)[1]}:
            for utterance in read_chat(text, code, gem="all").utterances:
                verbatim = re.sub(r"\(\.{1,3}\)", "", utterance.verbatim)
                for word in verbatim.split()[:-1] + utterance.clean.split()[:-1]:
                    assert word not in ("xxx", "yyy", "www"), path.name
                    categories = {
                        unicodedata.category(char)[0] for char in re.sub("['’·˞-]", "", word)
                    }
                    assert categories <= set("LMN"), (path.name, word)
