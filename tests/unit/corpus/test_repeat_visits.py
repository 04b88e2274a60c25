import random

import pytest

from cogledger.corpus.model import Recording
from cogledger.corpus.repeat_visits import check_missing_speakers
from cogledger.corpus.source import Manifest
from cogledger.corpus.tables import Row, Table

NAMES = [f"{first}{second}" for first in ("ka", "lo", "mu", "ti", "ve") for second in "xyzwqr"]


def is_flagged(paths_and_labels):
    table = Table({"file": "file"}, {}, [Row("labels.csv", 2, {})])
    recordings = [
        Recording(stem := path.split("/")[-1], stem, stem, label, transcript=f"{path}.txt")
        for path, label in paths_and_labels
    ]
    [problem] = check_missing_speakers(recordings, Manifest("", [], [], speakerless_table=table))
    return problem.severity == "bias"


def get_label(index):
    return ("AD", "Control")[index % 2]


@pytest.mark.parametrize("person_count", [4, 30])
@pytest.mark.parametrize(
    "patterns",
    [
        "{i:03}-0 {i:03}-1 {i:03}-2",
        "p{i:02} p{i:02}_v2",
        "p{i:02}_visit1 p{i:02}_visit2",
        "P{i:02}a P{i:02}b",
        "P{i:02} P{i:02}b",
        "p{i:02}_pre p{i:02}_post",
        "pre_p{i:02} post_p{i:02}",
        "T1_{i:03} T2_{i:03}",
        "p{i}_2023-01-{i:02} p{i}_2024-03-{i:02}",
        "202301{i:02}_p{i} 202403{i:02}_p{i}",
        "p{i}_2019 p{i}_2021",
        "{i}_Keksdose {i}_Tiere",
        "cookie_{i:02} fluency_{i:02}",
        "sub-{i:02}_ses-01_task-cookie sub-{i:02}_ses-02_task-cookie",
        "{label}_{i:02}_1 {label}_{i:02}_2",
        "site1-{i:03}-01 site1-{i:03}-02",
        "rec{i:02}_m0 rec{i:02}_m6",
        "p{i:02} p{i:02}(2)",
        "{name}_1 {name}_2",
        "{name}1 {name}2",
        "被験者{i}_1回目 被験者{i}_2回目",
        "p{i:02}/r{i}00 p{i:02}/r{i}77",
        "{label}/{name}/r{i}00 {label}/{name}/r{i}77",
    ],
)
def test_repeat_visits_are_detected(patterns, person_count):
    assert is_flagged(
        (pattern.format(i=i + 1, label=get_label(i), name=NAMES[i]), get_label(i))
        for i in range(person_count)
        for pattern in patterns.split()
    )


@pytest.mark.parametrize("name", ["p07_v2", "p07b", "p07-2", "p07 (2)", "p07_retest"])
def test_one_repeat_among_many_people_is_detected(name):
    assert is_flagged([(name, "Control"), *((f"p{i:02}", get_label(i)) for i in range(60))])


@pytest.mark.parametrize("count", [2, 4, 20, 30])
@pytest.mark.parametrize(
    "patterns",
    [
        "p{n:02} p{n:02}",
        "S{n:03} S{n:03}",
        "{n} {n}",
        "{n}_Cinderella {n}_Cinderella",
        "AD_{i:02} Control_{i:02}",
        "pat{i} ctl{i}",
        "{i:02}_AD {i:02}_HC",
        "site1-{i:03} site2-{i:03}",
        "site1_{i} site2_{i}",
        "1-{i:03} 2-{i:03}",
        "c1_{i:03} c2_{i:03}",
        "group1_p{i} group2_p{i}",
        "session{n:02} session{n:02}",
        "AD_session{i:02} HC_session{i:02}",
        "interview_{n} interview_{n}",
        "rec_202401{i:02}_101500 rec_202402{i:02}_093000",
        "2024_{n:03} 2024_{n:03}",
        "p{n}_2024-01-05 p{n}_2024-01-05",
        "AD/p{n} Control/p{n}",
        "0/p{n} 1/p{n}",
        "site1/p{n} site2/p{n}",
        "2023/p{n} 2024/p{n}",
        "p{n}/p{n} p{n}/p{n}",
    ],
)
def test_ordinary_numbering_is_not_flagged(patterns, count):
    assert not is_flagged(
        (pattern.format(i=i + 1, n=2 * i + group), get_label(group))
        for i in range(count)
        for group, pattern in enumerate(patterns.split())
    )


@pytest.mark.parametrize("seed", range(5))
def test_random_ids_are_not_flagged(seed):
    rng = random.Random(seed)
    assert not is_flagged((f"{rng.getrandbits(32):08x}", get_label(i)) for i in range(200))


def test_user_decides_with_the_file_column_as_the_speaker(builder):
    builder.write_transcripts("p1-0.txt", "p1-1.txt")
    builder.write_file("labels.csv", "file,label\np1-0.txt,AD\np1-1.txt,AD\n")
    [problem] = builder.get_blocking_problems()
    assert problem.startswith("bias labels.csv") and "p1-0.txt and p1-1.txt" in problem
    speakers = builder.get_fields("speaker", columns={"speaker": "file"})
    assert speakers == {"p1-0": ("p1-0",), "p1-1": ("p1-1",)}


@pytest.mark.parametrize("heading", ["Patient ID", "participant"])
def test_unused_column_with_repeated_ids_is_named(builder, heading):
    builder.write_transcripts(*(f"{name}.txt" for name in "abcd"))
    builder.write_file("labels.csv", f"file,label,{heading}\na,AD,1\nb,AD,1\nc,AD,2\nd,AD,3\n")
    [problem] = builder.get_blocking_problems()
    assert f"Set corpus.columns.speaker to `{heading}`" in problem
