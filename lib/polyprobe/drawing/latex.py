"""Tables and figures as LaTeX that needs no editing, in a document of one column or two.

A table is never wider than the text of the class `article`. Long texts and headings are wrapped. Columns that still do
not fit go into further blocks below, and rows that would overrun a page into further floats, since `longtable` does not
work in two columns. Widths are estimates, in em.
"""

import re
import textwrap
from collections.abc import Iterator, Sequence
from typing import NamedTuple

MISSING = "–"  # the cell of a missing value
_ESCAPES = str.maketrans(
    {
        "&": r"\&",
        "%": r"\%",
        "$": r"\$",
        "#": r"\#",
        "_": r"\_",
        "{": r"\{",
        "}": r"\}",
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        # At the start of a row, these two would be read as options of the `\\` that ends the row before.
        "[": "{[}",
        "*": "{*}",
        "\n": " ",
        MISSING: "--",
        "−": "$-$",
        "▁": r"\_",  # SentencePiece's mark for the start of a word
        "\u202b": "",  # These two set the direction of a figure's text.
        "\u202c": "",
    }
)
_NUMBER_IN_TITLE = re.compile(r"^(Table|Figure)s? \d+( and \d+)?\. ")
_HYPHEN_AS_MINUS = re.compile(r"(?<![\w.])-(?=\d)")
_NUMBERS = re.compile(r"[-+\d., \[\]–]*")

_COLUMN_WIDTH = 23  # of a two-column page, in small type
_TEXT_WIDTH = 40
_PADDING = 1  # of each column
_WRAPPED_WIDTH = 12  # a text is not wrapped to less
_MOST_LINES = 44  # of one float, with its caption


class _Column(NamedTuple):
    heading: str
    cells: list[str]
    is_numeric: bool
    width: float


def escape(text: str) -> str:
    return text.translate(_ESCAPES)


def _label_of(title: str) -> str:
    return "-".join(re.findall("[a-z0-9]+", title.lower()))


def _caption(text: str) -> str:
    """LaTeX numbers floats itself. A model's name or commit in a source may be longer than a justified line allows."""
    return r"\caption{\protect\raggedright " + escape(_NUMBER_IN_TITLE.sub("", text)) + "}"


def figure(file: str, caption: str, label: str, is_wide: bool) -> str:
    """A float for an image. Its width is the line's, which keeps the type near 7 points in any usual class."""
    environment = "figure*" if is_wide else "figure"
    width = r"\linewidth" if is_wide else r"\ifdim\linewidth>9cm 7.7cm\else\linewidth\fi"
    lines = [
        rf"\begin{{{environment}}}",
        r"\centering",
        rf"\includegraphics[width={width}]{{{file}}}",
        _caption(caption),
        rf"\label{{fig:{_label_of(label)}}}",
        rf"\end{{{environment}}}",
    ]
    return "\n".join(lines) + "\n"


def table(
    header: Sequence[str], rows: Sequence[Sequence[str]], numeric: Sequence[bool], caption: str, label: str
) -> str:
    columns = [
        _column(heading, [row[number] for row in rows], is_numeric)
        for number, (heading, is_numeric) in enumerate(zip(header, numeric, strict=True))
    ]
    columns = _with_intervals_in_one_cell(columns)
    if len(columns) < len(header):
        caption += " Brackets give the interval."
    blocks = [_with_spare_width_shared(block) for block in _blocks(columns)]
    environment = "table" if max(map(_width_of, blocks)) <= _COLUMN_WIDTH else "table*"

    lines = []
    caption_lines = len(textwrap.wrap(caption, 40 if environment == "table" else 60))
    for number, tabulars in enumerate(_floats(blocks, len(rows), caption_lines)):
        lines += [rf"\begin{{{environment}}}", r"\centering\footnotesize\setlength{\tabcolsep}{4pt}"]
        lines.append("\\par\\medskip\n".join(tabulars).rstrip())
        if number == 0:
            lines += [_caption(caption), rf"\label{{tab:{_label_of(label)}}}"]
        else:
            lines += [r"\addtocounter{table}{-1}", r"\caption[]{Continued.}"]
        lines.append(rf"\end{{{environment}}}")
    return "\n".join(lines) + "\n"


def _text_width(text: str) -> float:
    """A little more than in Computer Modern, which is the widest of the usual fonts."""
    narrow = sum(character in " .,:;'!()[]ijlı-" for character in text)
    wide = sum(character.isupper() or character in "mw%&+#−" for character in text)
    return 0.51 * len(text) - 0.2 * narrow + 0.3 * wide


def _longest_word(texts: Sequence[str]) -> float:
    return max((_text_width(word) for text in texts for word in text.split()), default=0)


def _column(heading: str, cells: list[str], is_numeric: bool) -> _Column:
    """A column at its least width."""
    if all(map(_NUMBERS.fullmatch, cells)):
        cells = [_HYPHEN_AS_MINUS.sub("−", cell) for cell in cells]
    whole = max(map(_text_width, cells), default=0)
    least = whole if is_numeric else min(whole, _WRAPPED_WIDTH)
    return _Column(heading, cells, is_numeric, max(least, _longest_word([heading, *cells])))


def _with_intervals_in_one_cell(columns: list[_Column]) -> list[_Column]:
    """Two columns whose names differ only in the words "low" and "high" join the numeric one before them."""
    joined: list[_Column] = []
    for column in columns:
        joined.append(column)
        if len(joined) >= 3 and joined[-3].is_numeric:
            estimate, low, high = joined[-3:]
            if "low" in low.heading.split() and high.heading == low.heading.replace("low", "high"):
                cells = [
                    value if start == end == MISSING else f"{value} [{start}, {end}]"
                    for value, start, end in zip(estimate.cells, low.cells, high.cells, strict=True)
                ]
                joined[-3:] = [_column(estimate.heading, cells, is_numeric=True)]
    return joined


def _width_of(columns: Sequence[_Column]) -> float:
    return sum(column.width + _PADDING for column in columns)


def _blocks(columns: list[_Column]) -> list[list[_Column]]:
    """Each block starts with the columns that tell the rows apart, as far as those take half of the width."""
    key_count = 1
    while key_count < len(columns) and _width_of(columns[: key_count + 1]) <= 0.6 * _TEXT_WIDTH:
        keys = list(zip(*(column.cells for column in columns[:key_count]), strict=True))
        if len(set(keys)) == len(keys):
            break
        key_count += 1
    blocks = [columns[:key_count]]
    for column in columns[key_count:]:
        if _width_of([*blocks[-1], column]) > _TEXT_WIDTH and len(blocks[-1]) > key_count:
            blocks.append(columns[:key_count])
        blocks[-1].append(column)
    return blocks


def _with_spare_width_shared(block: list[_Column]) -> list[_Column]:
    """Widen the columns whose cells would be wrapped."""
    lacking = [max(0, max(map(_text_width, column.cells), default=0) - column.width) for column in block]
    share = min(1, max(0, _TEXT_WIDTH - _width_of(block)) / max(1e-9, sum(lacking)))
    return [column._replace(width=column.width + share * lack) for column, lack in zip(block, lacking, strict=True)]


def _lines_of(text: str, column: _Column) -> list[str]:
    lines: list[str] = []
    for word in text.split():
        if lines and _text_width(f"{lines[-1]} {word}") <= column.width + 1e-6:
            lines[-1] += f" {word}"
        else:
            lines.append(word)
    return lines


def _row(texts: Sequence[str], block: Sequence[_Column], align: str) -> tuple[str, int]:
    """A row's LaTeX, and its height in lines. `align` is "t" or "b", for the line on which its cells are level."""
    cells = []
    height = 1
    for text, column in zip(texts, block, strict=True):
        lines = [escape(line) for line in _lines_of(text, column)]
        height = max(height, len(lines))
        cell = r"\\".join(lines)
        if len(lines) > 1:
            cell = rf"\begin{{tabular}}[{align}]{{@{{}}{_side(column)}@{{}}}}{cell}\end{{tabular}}"
        cells.append(cell)
    return " & ".join(cells) + r" \\", height


def _side(column: _Column) -> str:
    return "r" if column.is_numeric else "l"


def _floats(blocks: list[list[_Column]], row_count: int, caption_lines: int) -> Iterator[list[str]]:
    """The tabulars of each float. A block that does not fit below another starts the next float."""
    tabulars: list[str] = []
    used = caption_lines
    for block in blocks:
        heading, heading_height = _row([column.heading for column in block], block, align="b")
        heading_height += 2  # The rules take about two lines.
        body = [_row([column.cells[number] for column in block], block, align="t") for number in range(row_count)]
        if tabulars and used + heading_height + sum(height for _, height in body) > _MOST_LINES:
            yield tabulars
            tabulars, used = [], 1
        rows: list[str] = []
        used += heading_height
        for row, height in body:
            if rows and used + height > _MOST_LINES:
                yield [_tabular(block, heading, rows)]
                rows, used = [], heading_height + 1
            rows.append(row)
            used += height
        tabulars.append(_tabular(block, heading, rows))
    yield tabulars


def _tabular(block: list[_Column], heading: str, rows: list[str]) -> str:
    sides = "".join(map(_side, block))
    lines = [rf"\begin{{tabular}}{{@{{}}{sides}@{{}}}}", r"\toprule", heading, r"\midrule", *rows, r"\bottomrule"]
    tabular = "\n".join([*lines, r"\end{tabular}"])
    if _width_of(block) > _TEXT_WIDTH + 1e-6:  # It has words that are too long to be wrapped.
        tabular = rf"\resizebox{{\ifdim\width>\linewidth\linewidth\else\width\fi}}{{!}}{{{tabular}}}"
    return tabular + "\n"
