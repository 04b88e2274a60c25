import pytest
from openpyxl import Workbook

from cogledger.core.errors import UserError

VALID_TABLE = "file,speaker,label,mmse\na.txt,007,AD,21.5\nb.txt,7,Control,\n"
EXPECTED_FIELDS = {"a": ("007", "AD", 21.5), "b": ("7", "Control", None)}


@pytest.fixture(autouse=True)
def transcripts(builder):
    builder.write_transcripts("a.txt", "b.txt")


@pytest.mark.parametrize(
    "table",
    [
        VALID_TABLE.replace(",", ";").replace("21.5", "21,5"),
        VALID_TABLE.replace(",", "\t"),
        VALID_TABLE.replace("21.5", '"21,5"'),
        VALID_TABLE.replace("21.5", "２１．５"),
        VALID_TABLE.replace(",", " , "),
        VALID_TABLE.replace("\n", "\r"),
        VALID_TABLE.replace("\n", "\r\n,,,\r\n"),
        VALID_TABLE.replace("Control,", "Control,NA"),
        VALID_TABLE.replace("Control,", "Control"),
        VALID_TABLE.replace("file,speaker,label,mmse", "File,SPEAKER,Label,MMSE"),
        VALID_TABLE.replace("a.txt", "C:\\study\\A.TXT").replace("b.txt", "b"),
        "Scores, spring\nFile:,scores.xlsx\n\n" + VALID_TABLE,
        "sep=,\n" + VALID_TABLE,
        VALID_TABLE + VALID_TABLE,
        VALID_TABLE.encode("utf-8-sig"),
        VALID_TABLE.encode("utf-16"),
    ],
)
def test_delimiter_and_formatting_variants_are_equivalent(builder, table):
    builder.write_file("labels.csv", table)
    assert builder.get_fields("speaker", "label", "score") == EXPECTED_FIELDS


def test_workbook_cells_are_read_as_displayed(builder):
    workbook = Workbook()
    sheet = workbook.create_sheet("scores")
    for row in (["Scores"], [], ["file", "speaker", "label", "mmse"], ["a.txt", 7, "AD", 21.5]):
        sheet.append(row)
    sheet.append(["b.txt", 7.0, "Control"])
    sheet["B4"].number_format = "000"
    workbook.save(builder.directory / "labels.xlsx")
    assert builder.get_fields("speaker", "label", "score") == EXPECTED_FIELDS

    workbook.copy_worksheet(sheet)
    workbook.save(builder.directory / "labels.xlsx")
    with pytest.raises(UserError, match="sheets scores, scores Copy"):
        builder.read_corpus()


def test_decimal_comma_that_shifts_cells_into_an_empty_column_is_an_error(builder):
    builder.write_file("labels.csv", "file,mmse,label\na.txt,20,AD\nb.txt,21,5,\n")
    [problem] = builder.get_blocking_problems()
    assert "Line 3 (b) has more cells" in problem


@pytest.mark.parametrize(
    ("name", "table", "message"),
    [
        ("other.csv", VALID_TABLE, "has no labels.csv"),
        ("labels.csv", "", "it is empty"),
        ("labels.csv", "name,label\na.txt,AD\n", "no `file` column, only name, label"),
        ("labels.csv", "file,dx\na.txt,AD\n", "corpus.columns.label"),
        ("labels.csv", "file,label\n", "no rows"),
        ("labels.csv", "file,mmse,moca\na.txt,1,2\n", "`mmse` and `moca` both"),
        ("labels.csv", "file,label,label\na.txt,1,2\n", "Columns 2 and 3 are both named `label`"),
        ("labels.xlsx", VALID_TABLE, "not a valid workbook"),
    ],
)
def test_invalid_label_table_is_rejected(builder, name, table, message):
    builder.write_file(name, table)
    with pytest.raises(UserError, match=message):
        builder.read_corpus()
