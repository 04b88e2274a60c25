import random
import unicodedata

import pytest

from cogledger.core.errors import UserError
from cogledger.corpus.cell_text import clean_text
from cogledger.corpus.summary import print_corpus


@pytest.mark.parametrize(
    "cell",
    ["\x1b[1;31mAD\x1b[0m", "\x1b]0;title\x07AD", "\u202eAD\u202c", "A\x08\x7fD", "\x9b2JAD"],
)
def test_control_sequences_are_removed_from_cells_and_headings(builder, capsys, cell):
    builder.write_transcripts("a.txt")
    table = f"file;label;speaker;site;age;{cell}\na;{cell};{cell};{cell};{cell};x\n"
    builder.write_file("labels.csv", table)
    assert builder.get_fields("label", "speaker", "site") == {"a": ("AD", "AD", "AD")}
    print_corpus(builder.read_corpus())
    assert capsys.readouterr().out.replace("\n", "").isprintable()

    builder.write_file("labels.csv", f"{cell},label\n")
    with pytest.raises(UserError, match="only AD, label"):
        builder.read_corpus()


def test_control_characters_in_chat_headers_and_file_names_are_not_printed(builder, capsys):
    builder.write_chat("Control/cookie/001-0.cha", fields="70;|male|Con\u202etrol|30")
    builder.write_transcripts("a\x1b[2J.txt")
    print_corpus(corpus := builder.read_corpus())
    output = capsys.readouterr().out
    assert corpus.recordings[0].label == "Control"
    assert r"a\x1b[2J.txt" in output and output.replace("\n", "").isprintable()


def test_clean_text_is_idempotent_and_leaves_no_control_character():
    rng = random.Random(0)
    alphabet = [*map(chr, range(0xA1)), *"\x1b[];\\\u202e\u2066\u0301" * 10]
    for _ in range(500):
        text = clean_text("".join(rng.choices(alphabet, k=12)))
        assert clean_text(text) == text
        assert not {unicodedata.category(c) for c in text if c not in "\n\t"} & {"Cc", "Cf"}
