import json
import re
from typing import get_type_hints

from cogledger.corpus.model import (
    CorpusSummary,
    ExclusionSummary,
    ProblemSummary,
    RecordingSummary,
    UtteranceSummary,
)
from cogledger.corpus.summary import format_problems, print_corpus, serialize_corpus


def test_terminal_and_json_output_preserve_user_text(builder, capsys):
    builder.write_transcripts("a.txt", "[bold]:smile:.txt")
    builder.write_file("labels.csv", "file,label,mmse\na,[/red]:smile:,20\n")
    corpus = builder.read_corpus()
    print_corpus(corpus)
    output = capsys.readouterr().out
    assert "[/red]:smile:" in output
    assert format_problems(corpus.problems[:1]).startswith("[bold]:smile:.txt: The file has no row")
    assert format_problems(corpus.problems[:1]) in output

    data = json.loads(json.dumps(serialize_corpus(corpus)))
    [recording] = data["recordings"]
    assert (recording["score"], recording["age"], recording["audio"]) == (20, None, None)
    assert set(recording["utterances"][0]) == {"verbatim", "clean", "start_ms", "end_ms"}
    assert set(data["excluded"][0]) == {"file", "reason"}


def test_json_output_has_exactly_the_declared_keys(builder):
    builder.write_transcripts("a.txt", "unlisted.txt")
    builder.write_file("labels.csv", "file,label\na,AD\n")
    summary = serialize_corpus(builder.read_corpus())
    for value, declared_type in [
        (summary, CorpusSummary),
        (summary["recordings"][0], RecordingSummary),
        (summary["recordings"][0]["utterances"][0], UtteranceSummary),
        (summary["excluded"][0], ExclusionSummary),
        (summary["problems"][0], ProblemSummary),
    ]:
        assert list(value) == list(get_type_hints(declared_type))


def test_terminal_and_json_output_list_the_encodings(builder, capsys):
    builder.write_file("a.txt", "o cão está na casa.", "cp1252")
    builder.write_transcripts("b.txt")
    builder.write_file("answer.txt", "昨日は孫が来ました。", "cp932")
    builder.write_file("labels.csv", "file,label,written\na,AD,answer.txt\nb,AD,\n", "utf-16")
    corpus = builder.read_corpus()
    assert serialize_corpus(corpus)["encodings"] == {
        "a.txt": "cp1252",
        "answer.txt": "cp932",
        "b.txt": "utf-8",
        "labels.csv": "utf-16",
    }
    print_corpus(corpus)
    output = capsys.readouterr().out
    assert re.search(r"Encodings +cp1252 \(1\): a.txt", output) and "utf-8 (1)" in output
