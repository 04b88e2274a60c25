import zipfile

import pytest
from openpyxl import Workbook
from support.limits import run_with_limits

import cogledger.corpus.workbooks  # noqa: F401 (imported before the limits apply)
from cogledger.core.errors import UserError

SHEET = "xl/worksheets/sheet1.xml"


@pytest.fixture
def save(builder):
    """Return a function that writes labels.xlsx, and replaces text in its XML."""
    builder.write_transcripts("a.txt", "b.txt")

    def save_workbook(cells, old="", new=""):
        workbook = Workbook()
        for row in (["file", "speaker", "label", "mmse"], ["a", "p", "AD", 20], ["b", "p"]):
            workbook.active.append(row)
        for coordinate, value in cells.items():
            workbook.active[coordinate] = value
        workbook.save(path := builder.directory / "labels.xlsx")
        with zipfile.ZipFile(path) as archive:
            members = {name: archive.read(name).decode() for name in archive.namelist()}
        members[SHEET] = members[SHEET].replace("<v />", "<v></v>").replace("<v/>", "<v></v>")
        assert old in members[SHEET]
        members[SHEET] = members[SHEET].replace(old, new)
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            for name, content in members.items():
                archive.writestr(name, content)

    return save_workbook


def merge(reference):
    return "</sheetData>", f'</sheetData><mergeCells><mergeCell ref="{reference}"/></mergeCells>'


@pytest.mark.parametrize("value", ["<v></v>", "<v>0</v>"], ids=["openpyxl", "XlsxWriter"])
def test_formula_without_a_computed_value_is_refused(builder, save, value):
    save({"D3": "=D2+1"}, "<v></v>", value)
    with pytest.raises(UserError, match=r"labels\.xlsx: Cell D3 is a formula"):
        builder.read_corpus()


def test_text_formula_without_a_value_element_is_refused(builder, save):
    save({"C3": "=C2"}, '"C3"><f>C2</f><v></v>', '"C3" t="str"><f>C2</f>')
    with pytest.raises(UserError, match="Cell C3 is a formula"):
        builder.read_corpus()


def test_formula_is_read_if_computed_and_allowed_in_an_ignored_column(builder, save):
    save({"D3": "=D2+1", "E1": "total", "E2": "=D2"}, "D2+1</f><v></v>", "D2+1</f><v>21</v>")
    assert builder.get_fields("score") == {"a": (20,), "b": (21,)}


@pytest.mark.parametrize("reference", ["C2:C3", "C2:C1048576"])
def test_merged_cell_applies_to_each_of_its_rows(builder, save, reference):
    save({}, *merge(reference))
    assert builder.get_fields("label") == {"a": ("AD",), "b": ("AD",)}


def test_merged_range_that_hides_values_is_refused(builder, save):
    save({}, *merge("A1:XFD1048576"))
    error = run_with_limits(builder.read_corpus, memory_mb=100, cpu_seconds=5)
    assert "The merged cells A1:XFD1048576 hide another value in row 2" in str(error)


@pytest.mark.parametrize(
    ("coordinate", "message"),
    [("XFD2", "16,384 columns, limit 10,000"), ("A1048576", "1,048,576 rows, limit 100,000")],
)
def test_value_beyond_the_limits_is_refused(builder, save, coordinate, message):
    save({coordinate: "x"})
    assert message in str(run_with_limits(builder.read_corpus, memory_mb=100, cpu_seconds=5))


def test_cells_with_only_formatting_are_skipped(builder, save):
    rows = (f'<row r="{n}"><c r="XFD{n}" s="0"/></row>' for n in [*range(4, 2000), 1048576])
    save({}, "</sheetData>", "".join(rows) + "</sheetData>")
    corpus = run_with_limits(builder.read_corpus, memory_mb=100, cpu_seconds=5)
    assert len(corpus.recordings) == 2


@pytest.mark.parametrize(
    ("filler", "count", "message"),
    [(" ", 51_000_000, "size 51 MB, limit 50 MB"), ("<c/>", 2_000_000, "limit 2,000,000")],
)
def test_highly_compressed_workbook_is_refused(builder, save, filler, count, message):
    save({}, "</sheetData>", filler * count + "</sheetData>")
    assert message in str(run_with_limits(builder.read_corpus, memory_mb=100, cpu_seconds=5))


def test_escaped_control_characters_are_removed(builder, save):
    save({"C3": "_x001B_[31mAD_x001B_[0m_x000D_"})
    assert builder.get_fields("label")["b"] == ("AD",)
