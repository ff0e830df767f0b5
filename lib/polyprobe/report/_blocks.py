"""Cut an executed notebook into blocks, the pieces from which pages are put together.

A notebook's own page shows every block. The index and the summary show only two kinds:

- A *result* is a plotly figure, or a table from `views.table`.
- A *finding* is text that is printed under the heading "What it means".

A cell's tags give the facts of its outputs. Nothing is read from a title.

    figure-4, table-1    their number in the paper
    arms, gates          they open the report, around the verdicts
    answer               this finding is the study's answer, and this figure shows it
    claims-figure        the report's one figure, unless it has `arms` or its data is generated
    main-figure          its one figure otherwise
    teaching             they are neither results nor findings
    quotes-data          they are left out of the summary, which must hold no sentence of the data
"""

import html
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from markupsafe import Markup
from nbconvert.filters import strip_ansi
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import PythonLexer

from polyprobe.drawing.tables import Table
from polyprobe.report._markdown import markdown_to_html

_PLOTLY_MIME_TYPE = "application/vnd.plotly.v1+json"
_WIDGET_MIME_TYPE = "application/vnd.jupyter.widget-view+json"
_TEACHING_TAG = "teaching"
_QUOTES_DATA_TAG = "quotes-data"
_ROLE_TAGS = ("arms", "gates", "answer", "claims-figure", "main-figure")
_NUMBER_TAG = re.compile(r"(figure|table)-(\d+)")
_FINDINGS_HEADING = "## What it means"
_QUESTION = re.compile(r"(?:^|\. )([A-Z][^.?\n]*\?)", re.MULTILINE)


@dataclass(frozen=True)
class Block:
    """One piece of a page. It has one of `html`, `figure` and `text`. A summary's `parts/` store these field names."""

    html: Markup | None = None  # prose, code, a table or an image
    figure: dict[str, Any] | None = None  # a plotly figure's data and layout
    text: str | None = None  # what a cell printed
    table: Table | None = None  # the cells of the table in `html`, if that is a result
    title: str | None = None  # None unless the block is a result
    role: str = ""  # one of the tags that give a place in the report
    numbers: list[Any] = field(default_factory=list)  # in the paper, such as [("Table", 1), ("Table", 7)]
    is_finding: bool = False
    quotes_data: bool = False
    explores: bool = False  # the block is a widget's first view, which may show the data too

    @property
    def is_result(self) -> bool:
        return self.title is not None


def find_title(notebook: Any, default: str) -> str:
    """Return the first top-level heading that opens a Markdown cell."""
    for cell in notebook.cells:
        if cell.cell_type == "markdown" and cell.source.startswith("# "):
            first_line = cell.source.split("\n")[0]
            return first_line.removeprefix("# ")
    return default


def find_question(notebook: Any) -> str:
    """Return the first question in the notebook's opening cell, or "" if there is none."""
    if not notebook.cells or notebook.cells[0].cell_type != "markdown":
        return ""
    match = _QUESTION.search(notebook.cells[0].source)
    return match[1] if match else ""


def split_into_blocks(notebook: Any) -> Iterator[Block]:
    """Yield a block for each Markdown cell, each code cell's source, and each output."""
    in_findings = False
    for cell in notebook.cells:
        if cell.cell_type == "markdown":
            if cell.source.startswith("## "):
                in_findings = cell.source.startswith(_FINDINGS_HEADING)
            yield Block(html=markdown_to_html(cell.source))
        elif cell.cell_type == "code":
            yield Block(html=Markup(highlight(cell.source, PythonLexer(), HtmlFormatter())))
            yield from _output_blocks(cell, in_findings)


def _output_blocks(cell: Any, in_findings: bool) -> Iterator[Block]:
    tags = cell.metadata.get("tags", [])
    has_widget = any(_is_widget(output) for output in cell.outputs)
    matches = filter(None, map(_NUMBER_TAG.fullmatch, tags))
    facts: dict[str, Any] = {
        "role": next((tag for tag in tags if tag in _ROLE_TAGS), ""),
        "numbers": [(match[1].capitalize(), int(match[2])) for match in matches],
        "quotes_data": _QUOTES_DATA_TAG in tags,
    }
    for output in cell.outputs:
        block = replace(_convert_output(output), explores=has_widget, **facts)
        if _TEACHING_TAG in tags:
            block = replace(block, title=None)
        elif in_findings and output.get("name") == "stdout":
            block = replace(block, is_finding=True)
        yield block


def _is_widget(output: Any) -> bool:
    """Recognise a widget, and also the line of text that a committed notebook keeps in its place."""
    data = output.get("data", {})
    return _WIDGET_MIME_TYPE in data or data.get("text/plain", "").startswith("(A widget.")


def _convert_output(output: Any) -> Block:
    """Return the richest form of an output that a page can show."""
    data = output.get("data", {})
    if _PLOTLY_MIME_TYPE in data:
        figure = data[_PLOTLY_MIME_TYPE]
        title = figure.get("layout", {}).get("title", {}).get("text", "")
        return Block(figure=figure, title=html.unescape(title))
    if _WIDGET_MIME_TYPE in data:
        return Block(text="(A widget. Open the notebook in JupyterLab to use it.)")
    if "text/html" in data:
        return _convert_html(output)
    if "image/png" in data:
        return Block(html=Markup('<img alt="" src="data:image/png;base64,{}">').format(data["image/png"]))

    if output.output_type == "stream":
        text = output.text
    elif output.output_type == "error":
        text = "\n".join(output.traceback)
    else:
        text = data.get("text/plain", "")
    return Block(text=strip_ansi(text))


def _convert_html(output: Any) -> Block:
    """A table from `views.table` leaves its fields in the output's metadata, and that makes it a result."""
    markup = Markup(output.data["text/html"])
    table_fields = output.metadata.get("text/html", {}).get("report")
    if not isinstance(table_fields, dict):
        return Block(html=markup)
    table = Table(**table_fields)
    return Block(html=markup, table=table, title=table.title)
