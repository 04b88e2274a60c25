import pytest

from cogledger.core.errors import UserError
from cogledger.corpus.decoding import read_text


@pytest.mark.parametrize(
    ("content", "name"), [(r"{\rtf1\ansi The boy falls.}", "RTF"), ("<html><p>Hi.</p>", "HTML")]
)
def test_document_with_txt_suffix_is_rejected(builder, content, name):
    builder.write_file("labels.csv", "file,label\na,AD\n")
    builder.write_file("a.txt", content)
    [problem] = builder.get_blocking_problems()
    assert problem.startswith(f"error a.txt: The content is {name}") and "plain text" in problem


@pytest.mark.parametrize(
    ("text", "encoding", "settings"),
    [
        ("o cão está na casa.", "cp1252", {}),
        ("a ‘boy’ fell.", "cp1252", {}),
        ("とても楽しかったです。", "cp932", {}),
        ("はい", "cp932", {}),
        ("he said “no”.", "cp1252", {}),
        ("мальчик стоит на табурете и берёт печенье из банки, а вода течёт.", "cp1251", {}),
        ("はい", "cp932", {"encoding": "Shift-JIS"}),
        ("мальчик берёт печенье.", "cp1251", {"encoding": "windows-1251"}),
        ("aã", "cp1252", {"encoding": "windows-1252"}),
        ("é", "utf-8", {}),
        ("joão", "utf-16", {"encoding": "latin-1"}),
    ],
)
def test_detected_or_configured_encoding_decodes_the_transcript(builder, text, encoding, settings):
    builder.write_file("labels.csv", "file,label\na,AD\n")
    builder.write_file("a.txt", text, encoding)
    assert builder.read_corpus(**settings).recordings[0].utterances[0].clean == text


@pytest.mark.parametrize("legacy_encoding", [None, "cp1251"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "text",
    [
        "",
        "a",
        "é",
        "はい",
        "*PAR:\ta . \x151_2\x15",
        "\x02\x01a\x02\x02",
        "a +AOk- b",
        "a\x1fb",
        "PAR1: a boy.",
    ],
)
def test_unicode_is_decoded_regardless_of_the_encoding_setting(
    builder, text, encoding, legacy_encoding
):
    assert read_text(builder.write_file("a.txt", text, encoding), legacy_encoding).text == text


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_utf_16_without_a_byte_order_mark_is_detected(builder, encoding):
    text = "o cão está na casa."
    assert read_text(builder.write_file("a.txt", text, encoding)) == (text, encoding)


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_non_ascii_text_at_the_end_of_a_large_file_is_detected(builder, encoding):
    text = "the boy falls.\n" * 40_000 + "o cão está na casa."
    assert read_text(builder.write_file("a.txt", text, encoding)) == (text, encoding)


@pytest.mark.parametrize("header", ["", "@Begin\n@Participants:\tPAR Participant\n*PAR:\t"])
@pytest.mark.parametrize(
    ("speech", "encoding"),
    [
        ("Jej mama czyta gazetę na ławce.", "cp1250"),
        ("Ta stolička padá.", "cp1250"),
        ("Fereastra este deschisă.", "cp1250"),
        ("Na podłodze leży ścierka.", "iso8859-2"),
        ("Да.", "cp1251"),
        ("Да.", "koi8-r"),
        ("Ναι.", "cp1253"),
        ("Oğlan düşecek.", "cp1254"),
        ("Suns guļ zem galda.", "cp1257"),
        ("对。", "gbk"),
        ("對。", "big5"),
        ("네.", "euc-kr"),
        ("公園。", "euc-jp"),
        ("男の子が立っています。", "iso2022_jp"),
        ("It is a café.", "mac-roman"),
        ("Das Mädchen lacht.", "mac-roman"),
        ("Se cayó el agua. Hay un jardín.", "mac-roman"),
        ("The boy’s on the stool.", "mac-roman"),
    ],
)
def test_short_legacy_text_is_read_correctly_or_refused(builder, header, speech, encoding):
    try:
        assert read_text(builder.write_file("a", header + speech, encoding)).text == header + speech
    except UserError as error:
        assert "corpus.encoding" in str(error)


def test_long_english_text_with_few_non_ascii_characters_is_read(builder):
    text = "the boy is on the stool and the water runs over. " * 50 + "it’s a café."
    assert read_text(builder.write_file("a.txt", text, "cp1252")).text == text


def test_encoding_setting_overrides_detection(builder):
    path = builder.write_file("a.txt", "o cão está na casa.", "cp1252")
    assert read_text(path, "cp1251") == ("o cгo estб na casa.", "cp1251")


@pytest.mark.parametrize(
    ("content", "settings", "message"),
    [
        (b"a\0b\0c\0", {}, "not text"),
        (bytes(range(256)) * 4, {}, "is not"),
        (b"%PDF-1.7\n%\xe2\xe3\xcf\xd3\n", {}, "application/pdf"),
        (b"the boy takes a cookie and falls.\0", {}, "NUL characters"),
        (bytes(range(256)), {"encoding": "latin-1"}, "NUL characters"),
        (b"a \x81 boy", {"encoding": "base64"}, "not a text encoding"),
        (b"a \x81 boy", {"encoding": "cp1252"}, "not valid cp1252 text"),
        ("とても楽しい".encode()[:-1], {}, "not valid utf-8 text"),
    ],
)
def test_binary_or_undecodable_content_is_an_error(builder, content, settings, message):
    builder.write_file("labels.csv", "file,label\na,AD\n")
    builder.write_file("a.txt", content)
    [problem] = builder.get_blocking_problems(**settings)
    assert problem.startswith("error a.txt") and message in problem and "corpus.encoding" in problem


@pytest.mark.parametrize("label", ["佐藤", "女", "ﾔﾏﾀﾞ"])
def test_short_shift_jis_table_is_refused_until_the_language_is_set(builder, label):
    builder.write_file("labels.csv", f"file,label\na,{label}\n", "cp932")
    builder.write_file("a.txt", "the boy falls.")
    with pytest.raises(UserError, match=r"too little text to confirm.*corpus\.encoding"):
        builder.read_corpus()
    assert builder.read_corpus(language="ja").recordings[0].label == label


def test_remedy_names_the_suspected_encoding(builder):
    builder.write_file("labels.csv", "file,label\na,AD\n")
    builder.write_file("a.txt", "Chłopiec bierze ciastka. Woda się leje na podłogę.", "cp1250")
    [problem] = builder.get_blocking_problems()
    assert "corpus.encoding (to cp1250" in problem


def test_short_windows_1252_table_is_read(builder):
    builder.write_file("labels.csv", "file,label\na,Démence\n", "cp1252")
    builder.write_file("a.txt", "the boy falls.")
    assert builder.read_corpus().recordings[0].label == "Démence"
