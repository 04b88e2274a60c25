import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cogledger.corpus.model import Utterance
from cogledger.corpus.transcripts.chat_tiers import parse_tier


@pytest.mark.parametrize(
    ("tier", "verbatim", "clean"),
    [
        ("no [x 3] way +/.", "no no no way .", "no way ."),
        ("<he <is a> [/] is> [//] she is !", "he is a is she is !", "she is !"),
        ("gonna [: going to] [/] gonna [: going to] go", "gonna gonna go .", "going to go ."),
        ("a (2.5) b (1:02.) c (0.3) .", "a (...) b (...) c (.) .", "a b c ."),
        ("no [x 0] way [x2] .", "no way way .", "no way ."),
        ("&-um .", "um .", ""),
        ("the &=coughs [/] boy 0is &*INV:mhm here +..?", "the boy here .", "the boy here ."),
        ("+< well , ice+cream [=! laughs?] .", "well ice cream .", "well ice cream ."),
        ("°&-um° uh@fp ye:s@s:eng?", "um uh yes ?", "yes ?"),
        ("ξέρω το ταξί .", "ξέρω το ταξί .", "ξέρω το ταξί ."),
        ("孫 が [/] が 来た 。", "孫 が が 来た .", "孫 が 来た ."),
        ("你 好 ， 吗 ？", "你 好 吗 ?", "你 好 吗 ?"),
    ],
)
def test_tier_is_parsed_into_verbatim_and_clean_views(tier, verbatim, clean):
    utterance = parse_tier(tier)
    assert (utterance.verbatim, utterance.clean) == (verbatim, clean)


@pytest.mark.parametrize("tier", ["0 .", "xxx (.) .", "&=laughs . \x150_9\x15", "[+ exc]", ""])
def test_tier_without_words_has_no_utterance(tier):
    assert parse_tier(tier) is None


def test_timestamps_span_all_bullets():
    utterance = parse_tier("a \x1510_20\x15 b . [+ gram] \x1530_40\x15")
    assert (utterance.verbatim, utterance.start_ms, utterance.end_ms) == ("a b .", 10, 40)


# Each fragment is a tuple: (CHAT text, verbatim words, clean words).
words = st.text("abcéñあ", min_size=1, max_size=4)
NON_SPEECH_CODES = [
    "xxx",
    "www",
    "&=points:jar",
    "0is",
    "&*INV:yes",
    "[^ c]",
    "\x151_2\x15",
    "‡",
    "⌈2",
]
fragments = st.one_of(
    words.map(lambda w: (w, [w], [w])),
    st.builds(lambda p, w: (p + w, [w], []), st.sampled_from(["&", "&-", "&+", "&~"]), words),
    st.builds(lambda w, v: (f"{w}({v})", [w], [w + v]), words, words),
    st.builds(lambda w, v: (f"{w}_{v}@n", [w, v], [w, v]), words, words),
    st.builds(lambda w, v: (f"{w} [: {v}] [* s:r]", [w], [v]), words, words),
    st.sampled_from([(code, [], []) for code in NON_SPEECH_CODES] + [("(..)", ["(..)"], [])]),
)


def join_fragments(parts):
    texts, verbatim, clean = zip(*parts, strict=True)
    return " ".join(texts), [w for ws in verbatim for w in ws], [w for ws in clean for w in ws]


def annotate_group(parts, annotation):
    text, verbatim, clean = join_fragments(parts)
    return f"<{text}> {annotation}", verbatim, [] if annotation.startswith("[/") else clean


annotation_codes = st.sampled_from(["[/]", "[//]", "[/-]", "[>]", "[=! sighs]", "[?]"])
scopes = st.recursive(
    fragments,
    lambda inner: st.builds(
        annotate_group, st.lists(inner, min_size=1, max_size=3), annotation_codes
    ),
)


@given(st.lists(scopes, max_size=6), st.sampled_from([".", "?", "!", "+...", "+//?"]))
def test_views_of_generated_tiers_contain_exactly_the_expected_words(parts, terminator):
    text, verbatim, clean = join_fragments([*parts, ("end", ["end"], ["end"])])
    expected_terminator = terminator if terminator in "?!" else "."
    utterance = parse_tier(f"{text} {terminator} [+ exc]")
    assert utterance.verbatim.split() == [*verbatim, expected_terminator]
    assert utterance.clean.split() == [*clean, expected_terminator]
    assert parse_tier(utterance.clean).clean == utterance.clean
    assert parse_tier(utterance.verbatim).verbatim == utterance.verbatim


@given(st.text("ab0 []<>()&=+-/:@_*.?\x15↫", max_size=30))
def test_markup_is_removed_from_malformed_tiers(tier):
    utterance = parse_tier(f"word {tier}")
    for view in (re.sub(r"\(\.+\)", "", utterance.verbatim), utterance.clean):
        assert re.fullmatch(r"[ab0dorw -]*[.?]?", view)


def test_numbers_within_an_utterance_are_not_a_timestamp():
    assert parse_tier("on 9_11 we left .") == Utterance("on 9 11 we left .", "on 9 11 we left .")
