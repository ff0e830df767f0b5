"""Tables that show the same in JupyterLab, in a terminal and in the report.

`table` turns every value of a DataFrame into text, once. A `Table` then only arranges that text: as plain lines, HTML,
CSV or LaTeX.
"""

import csv
import html
import io
import re
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

import pandas as pd

from polyprobe.checks import check_table
from polyprobe.drawing import latex
from polyprobe.drawing.latex import MISSING
from polyprobe.formats.tables.sheets import escape_formula

_NUMBER = re.compile(r"[-+]?\d+(\.\d+)?")


@dataclass(frozen=True, repr=False)
class Table:
    """A table whose cells are text. Get one from `views.table`, and show it as the value of a cell or print it.

    Attributes:
        title: The line above the table. It may be empty.
        source: The line below the table that says where the numbers come from. It may be empty.
        header: The name of each column.
        rows: The cells, row by row.
        numeric: For each column, whether it holds numbers. HTML and LaTeX align those to the right.
        claims: In a table of verdicts, each row's id, claim, verdict, note and remedy, which the report reads.

    Examples:
        >>> import pandas as pd
        >>> from polyprobe import views
        >>> scores = views.table(pd.DataFrame({"layer": [1, 2, 3], "dev_loss": [0.5, 0.25, None]}))
        >>> scores.header, scores.rows
        (['layer', 'dev loss'], [['1', '0.50'], ['2', '0.25'], ['3', '–']])
    """

    title: str
    source: str
    header: list[str]
    rows: list[list[str]]
    numeric: list[bool]
    claims: list[dict[Any, str]] = field(default_factory=list)

    def __repr__(self) -> str:
        widths = [max(map(len, column)) for column in zip(self.header, *self.rows, strict=True)]
        lines = [self.title]
        for cells in [self.header, *self.rows]:
            padded_cells = [cell.ljust(width) for cell, width in zip(cells, widths, strict=True)]
            lines.append("  ".join(padded_cells).rstrip())
        lines.append(self.source)
        return "\n".join(line for line in lines if line)

    def _repr_html_(self) -> tuple[str, dict[str, Any]]:
        """The HTML that Jupyter shows, and the output's metadata, from which the report takes a table with a source."""
        head = self._html_row(self.header, "th")
        body = "".join(self._html_row(cells, "td") for cells in self.rows)
        content = f"<table><thead>{head}</thead><tbody>{body}</tbody></table>"
        metadata = {}
        if self.title:
            content = f"<p><b>{_escape_html(self.title)}</b></p>{content}"
        if self.source:
            content += f"<p><small>{_escape_html(self.source)}</small></p>"
            metadata["report"] = asdict(self)
        # The two classes keep JupyterLab from reading `$5 or $6` as TeX.
        return f'<div class="tex2jax_ignore mathjax_ignore">{content}</div>', metadata

    def _html_row(self, cells: list[str], tag: str) -> str:
        elements = []
        for cell, is_numeric in zip(cells, self.numeric, strict=True):
            side = "right" if is_numeric else "left"
            elements.append(f'<{tag} style="text-align:{side}">{_escape_html(cell)}</{tag}>')
        return f"<tr>{''.join(elements)}</tr>"

    def to_csv(self) -> str:
        """Convert the cells, as they are shown, to CSV.

        Returns:
            The text of a CSV file. The source, if there is one, fills a last column named provenance. A missing value
            is empty, and text that a spreadsheet would run as a formula starts with an apostrophe.

        Examples:
            >>> import pandas as pd
            >>> from polyprobe import views
            >>> scores = pd.DataFrame({"layer": [1, 2, 3], "uas": [0.5, 0.25, None]})
            >>> print(views.table(scores, "My probe", "Made up.").to_csv())
            layer,uas,provenance
            1,0.50,Made up.
            2,0.25,Made up.
            3,,Made up.
        """
        header = self.header
        rows = self.rows
        if self.source:
            header = [*header, "provenance"]
            rows = [[*cells, self.source] for cells in rows]
        file = io.StringIO()
        writer = csv.writer(file, lineterminator="\n")
        for cells in [header, *rows]:
            writer.writerow(map(_csv_cell, cells))
        return file.getvalue()

    def to_latex(self, label: str = "") -> str:
        r"""Convert the table to LaTeX that fits the text of an article, in one column or two.

        It needs the package booktabs, and graphicx if it has very long words. Letters beyond Latin need XeLaTeX or
        LuaLaTeX. An estimate and the columns `low` and `high` after it become one cell. A wide table is wrapped and
        split into blocks, and a long one goes on in further floats.

        Args:
            label: The table's name for `\ref`, after "tab:". By default it is made from the title.

        Returns:
            A `table` environment, or `table*` if it is wider than a column. Its caption is the title and the source. A
            "Table 4." at the start of the title is dropped, because LaTeX numbers tables itself.

        Examples:
            >>> import pandas as pd
            >>> from polyprobe import views
            >>> scores = pd.DataFrame({"model": ["A", "B"], "uas": [50, 25], "low": [47, 21], "high": [53, 29]})
            >>> print(views.table(scores, "Table 4. UAS (%)", "Made up.").to_latex("uas"))
            \begin{table}
            \centering\footnotesize\setlength{\tabcolsep}{4pt}
            \begin{tabular}{@{}lr@{}}
            \toprule
            model & uas \\
            \midrule
            A & 50 {[}47, 53] \\
            B & 25 {[}21, 29] \\
            \bottomrule
            \end{tabular}
            \caption{\protect\raggedright UAS (\%). Made up. Brackets give the interval.}
            \label{tab:uas}
            \end{table}
        """
        caption = " ".join(f"{text.rstrip('.')}." for text in (self.title, self.source) if text)
        return latex.table(self.header, self.rows, self.numeric, caption, label or self.title or "untitled")


def table(
    frame: pd.DataFrame, title: str = "", source: str = "", digits: int = 2, *, percent: Sequence[str] = ()
) -> Table:
    """Show every row of a DataFrame, with a title above it and its source below.

    Underscores in the column names become spaces, and a missing value becomes a dash.

    Args:
        frame: The values. Its index is shown too, if that has a name.
        title: The line above the table.
        source: The line below the table that says where the numbers come from. Only a table that has one goes into
            the report.
        digits: The number of decimals of each float.
        percent: The columns that hold shares from 0 to 1. They are shown in percent, and their headings say so.

    Returns:
        The table, which has the methods `to_csv` and `to_latex`.

    Examples:
        >>> import pandas as pd
        >>> from polyprobe import views
        >>> scores = pd.DataFrame({"layer": [0, 1, 2], "test_accuracy": [51.26, 78.91, None]})
        >>> views.table(scores, "Tense", "Made-up numbers.", digits=1)
        Tense
        layer  test accuracy
        0      51.3
        1      78.9
        2      –
        Made-up numbers.
    """
    check_table(frame, "frame", percent, may_be_empty=True)
    frame = frame.assign(**{name: 100 * frame[name] for name in percent})
    frame = frame.rename(columns={name: f"{name} (%)" for name in percent})
    if any(frame.index.names):
        frame = frame.reset_index()
    header = [str(name).replace("_", " ") for name in frame.columns]
    rows = []
    for values in frame.itertuples(index=False):
        rows.append([_format_cell(value, digits) for value in values])
    numeric = [pd.api.types.is_numeric_dtype(dtype) for dtype in frame.dtypes]
    return Table(title, source, header, rows, numeric)


def _format_cell(value: Any, digits: int) -> str:
    if pd.api.types.is_scalar(value) and pd.isna(value):
        return MISSING
    if pd.api.types.is_float(value):
        return f"{value:z.{digits}f}"  # the z writes -0.00 as 0.00
    return str(value)


def _escape_html(text: str) -> str:
    return html.escape(text, quote=False)


def _csv_cell(cell: str) -> str:
    if cell == MISSING:
        return ""
    if _NUMBER.fullmatch(cell):  # a number may start with a sign, which in any other text could start a formula
        return cell
    return escape_formula(cell)
