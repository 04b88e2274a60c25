import pytest

SEXES = {"f": "female", "m": "male", "-": None}


def write_sexes(builder, cells):
    rows = [f"s{index},AD,{cell}" for index, cell in enumerate(cells.split())]
    builder.write_transcripts(*(f"s{index}.txt" for index in range(len(rows))))
    builder.write_file("labels.csv", "\n".join(["file,label,sex", *rows]))


@pytest.mark.parametrize(
    ("cells", "language", "expected"),
    [
        ("M F", "es", "mf"),
        ("M H", None, "fm"),
        ("m Hombre", None, "fm"),
        ("H F", None, "mf"),
        ("M V", "nl", "mf"),
        ("M V", "es", "fm"),
        ("F N", "hu", "mf"),
        ("M N", "fi", "mf"),
        ("M K", None, "mf"),
        ("E K", None, "mf"),
        ("U D", None, "mf"),
        ("m w d u", None, "mf--"),
        ("M F N", None, "mf-"),
        ("F U", None, "f-"),
        ("M", None, "m"),
        ("Ｍ Ｆ.", None, "mf"),
        ("М Ж", None, "mf"),
        ("Féminin männlich Nő no", None, "fmf-"),
    ],
)
def test_letters_are_read_by_the_convention_of_their_column(builder, cells, language, expected):
    write_sexes(builder, cells)
    sexes = [sex for (sex,) in builder.get_fields("sex", language=language).values()]
    assert sexes == [SEXES[letter] for letter in expected]


@pytest.mark.parametrize(
    ("cells", "language"),
    [("M V", None), ("F N", None), ("M F H", "es"), ("M", "es"), ("F B", None)],
)
def test_ambiguous_letter_is_an_error(builder, cells, language):
    write_sexes(builder, cells)
    [problem] = builder.get_blocking_problems(language=language)
    assert problem.startswith("error labels.csv: The sex column") and "Write female" in problem
