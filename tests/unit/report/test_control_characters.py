from xml.etree import ElementTree

import pytest
from rich.table import Table as TerminalTable

from cogledger import cli
from cogledger.core.errors import UserError
from cogledger.core.progress import log_status
from cogledger.report.blocks import Chart, Table
from cogledger.report.page import render_page
from cogledger.report.plots import render_chart
from cogledger.report.table_formats import format_latex
from cogledger.report.terminal import Terminal

LABEL = "A\x1b[2J\x9b\x01\u202eD"
REPLACED_LABEL = "A\ufffd[2J\ufffd\ufffd\ufffdD"


def test_terminal_and_status_messages_have_no_control_characters(capsys):
    table = TerminalTable(LABEL, title=LABEL, min_width=40)
    table.add_row(LABEL)
    Terminal().print(table)
    Terminal().print_warning(LABEL)
    log_status(LABEL)
    assert "".join(capsys.readouterr()).count(REPLACED_LABEL) == 5


def test_error_message_has_no_control_characters(monkeypatch):
    def raise_error():
        raise UserError(LABEL)

    monkeypatch.setattr(cli, "app", raise_error)
    # `main` otherwise changes the test process's garbage collection and environment.
    monkeypatch.setattr(cli.gc, "set_threshold", lambda *thresholds: None)
    monkeypatch.setattr(cli.gc, "freeze", lambda: None)
    monkeypatch.setattr(cli, "disable_library_threads", lambda: None)
    with pytest.raises(SystemExit) as raised:
        cli.main()
    assert raised.value.code == f"Error: {REPLACED_LABEL}"


def test_svg_is_valid_xml():
    chart = Chart("name", "", "", lambda figure: figure.gca().set_title(LABEL), (2, 2))
    svg = ElementTree.fromstring(render_chart(chart, False, ["svg"])["svg"])
    assert REPLACED_LABEL in "".join(svg.itertext())


def test_latex_and_html_have_no_control_characters():
    table = Table("name", LABEL, LABEL, [{LABEL: LABEL}])
    for text in (format_latex(table), render_page("", "", {LABEL: [table]}, False, bytes)):
        assert not set(text) & set("\x1b\x9b\x01\u202e")
