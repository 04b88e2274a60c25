import pytest


def write_column(builder, heading, cells):
    builder.write_transcripts("a.txt", "b.txt", "c.txt")
    rows = [f"{name},{cell}" for name, cell in zip("abc", cells, strict=True)]
    builder.write_file("labels.csv", "\n".join([f"file,{heading}", *rows]))


@pytest.mark.parametrize(
    ("heading", "code"),
    [("score", code) for code in ("-99", "999", "99", "-1", "-9.0")] + [("label", "-99")],
)
def test_missing_value_code_is_an_error(builder, heading, code):
    write_column(builder, heading, [12, 28, code])
    [problem] = builder.get_blocking_problems()
    assert f"Line 4 (c): the {heading} `{code}` appears to be a missing-value code" in problem


@pytest.mark.parametrize("cells", [(90, 92, 99), (-2, 1, -1), (300, 1200, 999), (12, 28, "99!")])
def test_plausible_or_marked_score_is_not_a_missing_value_code(builder, cells):
    write_column(builder, "score", cells)
    assert builder.get_fields("score")["c"] == (float(str(cells[2]).rstrip("!")),)


def test_numerically_equal_labels_are_one_class(builder):
    write_column(builder, "label", ["1", "1.0", "10"])
    assert builder.get_fields("label") == {"a": ("1",), "b": ("1",), "c": ("10",)}


@pytest.mark.parametrize(
    "cell",
    [
        *("#NULL!", "#N/D", "#WERT!", "#¡REF!", "#¿NOMBRE?", "#ДЕЛ/0!", "#NV", "Err:502", "####"),
        *("UNK", "Unknown", "not assessed", "k.A.", "Não informado", "不明", "неизвестно", ".a"),
    ],
)
@pytest.mark.parametrize("heading", ["label", "mmse"])
def test_error_value_or_missing_word_is_missing_with_a_note(builder, heading, cell):
    write_column(builder, heading, [0, 1, cell])
    assert builder.get_fields("label", "score")["c"] == (None, None)
    assert f"`{cell}` is read as a missing value, on line 4" in builder.get_notes()


@pytest.mark.parametrize(
    "cells",
    [(0, 1, code) for code in (9, 99, -9, -1, -4, 999, "９９", "99.0", "None")]
    + [("+", "+", "-")]
    + [("Control", "AD", code) for code in (99, 0, "NI", "n.d.", "n.b.", "b.d.")],
)
def test_code_among_classes_is_an_error(builder, cells):
    write_column(builder, "label", cells)
    [problem] = builder.get_blocking_problems()
    assert f"the label `{cells[2]}` appears to be a missing-value code" in problem


@pytest.mark.parametrize(
    "cells",
    [
        (0, 0.5, 3),
        (1, 1, -1),
        (7, 8, 9),
        ("MCI", "AD", "None"),
        ("AD", "AD", "ND"),
        ("#1", "#2", "#3"),
    ],
)
def test_unusual_classes_are_not_codes(builder, cells):
    write_column(builder, "label", cells)
    assert builder.get_fields("label")["c"] == (str(cells[2]),)


def test_code_in_a_confounder_is_an_error_unless_marked(builder):
    builder.write_transcripts("a.txt", "b.txt", "c.txt")
    table = "file,label,hearing\na,AD,10\nb,AD,25\nc,AD,999"
    builder.write_file("labels.csv", table)
    [problem] = builder.get_blocking_problems(confounders=["hearing"])
    assert "hearing `999` appears to be a missing-value code" in problem
    builder.write_file("labels.csv", table + "!")
    assert builder.get_fields("confounders", confounders=["hearing"])["c"] == ({"hearing": "999"},)


def test_point_that_may_separate_thousands_is_an_error(builder):
    write_column(builder, "score", ["1.125", "2", "3.250"])
    assert builder.get_fields("score")["a"] == (1.125,)
    write_column(builder, "score", ["800", "950", "1.100"])
    [problem] = builder.get_blocking_problems()
    assert "`1.100` may have a decimal point or a thousands separator" in problem
