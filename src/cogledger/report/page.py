"""Rendering sections as one HTML file, without scripts or external resources."""

from base64 import b64encode
from collections.abc import Callable
from pathlib import Path

from jinja2 import Environment, StrictUndefined

from cogledger.core.control_characters import replace_control_characters
from cogledger.report.blocks import Chart, Sections, Table, format_cell


def render_page(
    title: str,
    notice: str,
    sections: Sections,
    synthetic: bool,
    render_svg: Callable[[Chart], bytes],
) -> str:
    """Return the page's HTML.

    Args:
        title: The page's title.
        notice: A paragraph that is highlighted below the title.
        sections: The blocks under each heading.
        synthetic: Whether to warn that the corpus is synthetic.
        render_svg: Called once for each chart, whose SVG is embedded in the page.
    """
    environment = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters["format_cell"] = format_cell
    environment.filters["encode_svg"] = lambda chart: b64encode(render_svg(chart)).decode()
    environment.tests["table"] = lambda block: isinstance(block, Table)
    template = environment.from_string(Path(__file__).with_suffix(".html").read_text("utf-8"))
    html = template.render(title=title, notice=notice, sections=sections, synthetic=synthetic)
    return replace_control_characters(html)
