"""Extracting the body text of a Word document (.docx)."""

import unicodedata
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from cogledger.corpus.files import CorpusFileError, check_readable_file

if TYPE_CHECKING:
    from lxml.etree import _Element as Element

MAX_DOCUMENT_MB = 50
MAX_XML_MB = 20
W = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
CHARACTERS = {f"{W}tab": "\t", f"{W}br": "\n", f"{W}cr": "\n", f"{W}noBreakHyphen": "-"}
# Tracked deletions, formatting, phonetic guides and text boxes.
SKIPPED_TAGS = {W + name for name in ("del", "moveFrom", "pPr", "rPr", "rt", "txbxContent")}
HIDING_PROPERTIES = ("vanish", "strike", "dstrike")
REMEDY = "Open it in Word, and save it as .docx without a password, or as plain text."


def read_word_text(path: Path) -> str:
    """Return a line for each paragraph and table row, with tabs between cells.

    Tracked changes are accepted. Titles and headings get the Markdown prefix `# `.

    Raises:
        CorpusFileError: The file is not a Word document, or exceeds a size limit.
    """
    import docx
    from docx.opc.exceptions import OpcError
    from lxml.etree import LxmlError

    check_readable_file(path, MAX_DOCUMENT_MB)
    try:
        _check_archive(path)
        document = docx.Document(str(path))
        if document.element.getroottree().docinfo.doctype:
            raise CorpusFileError("The Word document declares XML entities or a DTD.", REMEDY)
        title_styles = {
            style.style_id
            for style in document.styles
            if (style.name or "").lower().startswith(("title", "subtitle", "heading"))
        }
        lines = list(_iterate_lines(document.element.body, title_styles))
    except (
        *(zipfile.BadZipFile, zlib.error, OpcError, LxmlError, OSError, EOFError),
        *(LookupError, ValueError, AttributeError, TypeError, RuntimeError),
    ) as error:
        raise CorpusFileError(
            f"The file is not a valid Word document ({type(error).__name__}).", REMEDY
        ) from None
    return unicodedata.normalize("NFC", "\n".join(lines))


def _check_archive(path: Path) -> None:
    """Raise CorpusFileError if the archive expands beyond the limits."""
    with zipfile.ZipFile(path) as archive:
        size = xml_size = 0
        # The declared sizes may be false, and python-docx reads each member at once.
        for member in archive.infolist():
            with archive.open(member) as stream:
                is_xml = not member.filename.startswith("word/media/")
                while chunk := stream.read(1 << 20):
                    size += len(chunk)
                    xml_size += len(chunk) if is_xml else 0
                    if size > MAX_DOCUMENT_MB * 1e6 or xml_size > MAX_XML_MB * 1e6:
                        raise CorpusFileError(
                            f"The Word document expands beyond the limit of {MAX_XML_MB} MB of "
                            f"text or {MAX_DOCUMENT_MB} MB in total.",
                            "Save it as plain text.",
                        )


def _iterate_lines(container: Element, title_styles: set[str]) -> Iterator[str]:
    for element in container:
        if element.tag == f"{W}p":
            text = "".join(_iterate_text(element))
            style = element.find(f"{W}pPr/{W}pStyle")
            is_title = style is not None and style.get(f"{W}val") in title_styles
            yield f"# {text}" if is_title and text.strip() else text
        elif element.tag == f"{W}tr":
            cells = [list(_iterate_lines(cell, set())) for cell in element.iterfind(f"{W}tc")]
            if len(cells) == 1:
                yield from cells[0]
            else:
                yield "\t".join(" ".join(" ".join(cell).split()) for cell in cells)
        elif element.tag not in SKIPPED_TAGS:
            yield from _iterate_lines(element, title_styles)


def _iterate_text(parent: Element) -> Iterator[str]:
    for element in parent:
        if element.tag == f"{W}t":
            yield element.text or ""
        elif element.tag in CHARACTERS:
            yield CHARACTERS[element.tag]
        elif element.tag not in SKIPPED_TAGS and not _is_hidden(element):
            yield from _iterate_text(element)


def _is_hidden(run: Element) -> bool:
    properties = (run.find(f"{W}rPr/{W}{name}") for name in HIDING_PROPERTIES)
    return any(p is not None and p.get(f"{W}val") not in ("0", "false", "off") for p in properties)
