import pytest


def write_labels(builder, files):
    builder.write_file("labels.csv", "file,label\n" + "".join(f"{file},X\n" for file in files))


@pytest.mark.parametrize("name", ["pitt", "adress", "adresso", "taukadial", "process"])
def test_table_of_labels_keeps_the_layouts_other_rules(builder, name):
    builder.copy_fixture(name)
    fields = ("speaker", "visit", "split", "transcript", "audio", "segments")
    expected, original = builder.get_fields(*fields), builder.read_corpus()
    write_labels(builder, expected)
    corpus = builder.read_corpus()
    assert builder.get_fields(*fields) == expected
    assert (corpus.task, corpus.excluded) == (original.task, original.excluded)
    assert {recording.label for recording in corpus.recordings} == {"X"}


def test_tables_columns_take_precedence(builder):
    builder.write_chat("Control/cookie/001-0.cha")
    builder.write_file("labels.csv", "file,speaker,label\n001-0,p,X\n")
    assert builder.get_fields("speaker", "visit") == {"001-0": ("p", "0")}


@pytest.fixture
def two_tasks(builder):
    for task in ("cookie", "fluency"):
        builder.write_chat(f"Control/{task}/001-0.cha")
        builder.write_wav(f"media/Control/{task}/001-0.wav")
    return builder


def test_table_may_select_another_task(two_tasks):
    write_labels(two_tasks, ["fluency/001-0.cha"])
    assert two_tasks.get_fields("speaker", "transcript", "audio") == {
        "001-0": ("001", "Control/fluency/001-0.cha", "media/Control/fluency/001-0.wav")
    }
    assert two_tasks.read_corpus().task is None


@pytest.mark.parametrize(("used", "excluded"), [("cookie", "fluency"), ("fluency", "cookie")])
def test_exclusion_table_may_list_the_unused_task(two_tasks, used, excluded):
    write_labels(two_tasks, [f"{used}/001-0.cha"])
    paths = f"Control/{excluded}/001-0.cha\nmedia/Control/{excluded}/001-0.wav"
    two_tasks.write_file("exclude.csv", f"file\n{paths}\n")
    assert two_tasks.get_fields("transcript") == {"001-0": (f"Control/{used}/001-0.cha",)}


def test_excluded_recording_is_not_replaced_by_another_task(two_tasks):
    write_labels(two_tasks, ["001-0"])
    two_tasks.write_file("exclude.csv", "file\nControl/cookie/001-0.cha\n")
    assert two_tasks.read_corpus().recordings == []


def test_other_recordings_beside_pitt_keep_their_stems(builder):
    builder.write_chat("Control/cookie/001-0.cha")
    builder.write_transcripts("own/x-101.txt", "own/x-102.txt")
    write_labels(builder, ["001-0", "x-101", "x-102"])
    assert set(builder.get_fields("speaker").values()) == {("001",), ("x-101",), ("x-102",)}
