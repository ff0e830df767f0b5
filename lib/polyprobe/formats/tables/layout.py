"""What a reader expects of a table, and how rows of cells become its records.

A `Layout` knows the names that each wanted column goes by, and so can recognise a header. `rows_to_records` uses it
to pass over a title, empty rows and repeated headers, and to name the cells of every other row.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import islice
from typing import Any

from polyprobe.errors import InputError, file_error
from polyprobe.formats.files import PathLike

Record = tuple[int, dict[str, Any]]  # a line number, and that row's values by field name
Rows = list[tuple[int, list[str]]]  # for each row, its line number and its cells

HEADER_SEARCH_ROWS = 20  # the header must be among this many rows at the top, not counting empty ones
MIN_HEADER_MATCHES = 2  # wanted columns that a header must name; one could be a cell of data, such as "label"

# The reasons for leaving a row out, as the user reads them after a count.
EMPTY_ROW = "empty"
TITLE_ROW = "above the header"
REPEATED_HEADER = "repeating the header"


class Layout:
    """The columns that a reader wants from a table.

    Args:
        columns: For each column, the names that it goes by in files, the most trusted first. Case and punctuation
            do not count.
        name_cells: Called with a row's cells and the delimiter when the table has no header. It returns a name for
            each cell, or None if the row is in no form that the reader knows.
        remedy: What an error tells the user to do when the table does not fit.
        ragged: Whether a row may stop short of the last column, or have notes in cells after it.
    """

    def __init__(
        self,
        columns: Mapping[str, Sequence[str]],
        name_cells: Callable[[list[str], str], Sequence[str] | None],
        remedy: str,
        ragged: bool = False,
    ) -> None:
        self.columns = columns
        self.name_cells = name_cells
        self.remedy = remedy
        self.ragged = ragged
        # Nearly all rows of a file have the same names, so these are matched once and not for each row.
        self._cached_field_names = lru_cache(maxsize=64)(self._field_names)

    def match_columns(self, names: Sequence[str]) -> dict[int, str]:
        """Find the wanted columns among a file's names. Return {position in `names`: column}."""
        first_position: dict[str, int] = {}
        for position, name in enumerate(names):
            first_position.setdefault(_simplify(name), position)
        matches = {}
        for column, aliases in self.columns.items():
            for alias in map(_simplify, aliases):
                if alias in first_position:
                    matches[first_position[alias]] = column
                    break
        return matches

    def find_header(self, rows: Rows) -> int | None:
        """Return the index of the first row near the top that names enough of the columns, or None."""
        nonempty_rows = ((index, cells) for index, (_, cells) in enumerate(rows) if trim_row(cells))
        for index, cells in islice(nonempty_rows, HEADER_SEARCH_ROWS):
            if len(self.match_columns(cells)) >= MIN_HEADER_MATCHES:
                return index
        return None

    def split_at_header(self, rows: Rows) -> tuple[Rows, list[str] | None, Rows]:
        """Return the title, the header and the body. With no header, all rows are in the body."""
        index = self.find_header(rows)
        if index is None:
            return [], None, rows
        _, cells = rows[index]
        header = [name.strip() for name in trim_row(cells)]
        return rows[:index], header, rows[index + 1 :]

    def cell_names(self, cells: list[str], delimiter: str, header: list[str] | None) -> Sequence[str] | None:
        """Return the file's name for each cell of a row, or None if the row does not fit the table."""
        names = self.name_cells(cells, delimiter) if header is None else header
        if names is None or self.ragged:
            return names
        # Every name needs a cell, and any cells beyond the names must be empty.
        if len(trim_row(cells)) <= len(names) <= len(cells):
            return names
        return None

    def fits(self, rows: Rows, delimiter: str) -> bool:
        """Whether every row of the body fits the table, apart from the empty ones."""
        _, header, body = self.split_at_header(rows)
        return all(self.cell_names(cells, delimiter, header) for _, cells in body if trim_row(cells))

    def make_record(self, names: tuple[str, ...], values: Iterable[Any]) -> dict[str, Any]:
        """Pair a row's values with the file's `names`, renaming the wanted columns. Surplus values are ignored."""
        fields = zip(self._cached_field_names(names), values, strict=False)
        return {name: value for name, value in fields if name is not None}

    def _field_names(self, names: tuple[str, ...]) -> list[str | None]:
        """For each of a file's names, return the name of its field in a record, or None to leave the field out."""
        matches = self.match_columns(names)
        field_names: list[str | None] = []
        for position, name in enumerate(names):
            if position in matches:
                field_names.append(matches[position])
            elif name in matches.values():
                # A more trusted field has taken this name, as `gold_label` takes `label` in a file with both.
                field_names.append(None)
            else:
                field_names.append(name)
        return field_names


def _simplify(name: str) -> str:
    """Drop case, spaces and punctuation, so that "Gold label" and "gold_label" are equal."""
    return re.sub(r"[\W_]+", "", name.casefold())


def trim_row(cells: Sequence[str]) -> list[str]:
    """Remove the empty cells at a row's end, which spreadsheets add and editors strip. An empty row gives []."""
    end = len(cells)
    while end > 0 and not cells[end - 1].strip():
        end -= 1
    return list(cells[:end])


def rows_to_records(
    path: PathLike, rows: Rows, delimiter: str, layout: Layout, dropped: Counter[str]
) -> Iterator[Record]:
    """Yield a record for each row of data, and count the other rows in `dropped`. A row that does not fit raises."""
    title, header, body = layout.split_at_header(rows)
    if header is not None:
        header_line, _ = rows[len(title)]
        _refuse_repeated_columns(path, header, header_line, layout)
        _refuse_data_in_title(path, title, header, header_line)
    dropped.update(TITLE_ROW if trim_row(cells) else EMPTY_ROW for _, cells in title)

    for line, cells in body:
        trimmed = trim_row(cells)
        if not trimmed:
            dropped[EMPTY_ROW] += 1
        elif header is not None and _repeats_header(trimmed, header):
            dropped[REPEATED_HEADER] += 1
        else:
            names = layout.cell_names(cells, delimiter, header)
            if names is None:
                raise _misfit_error(path, line, cells, delimiter, header, layout)
            padding = [""] * (len(names) - len(cells))  # for a ragged row that stops short
            yield line, layout.make_record(tuple(names), cells + padding)


def _repeats_header(cells: list[str], header: list[str]) -> bool:
    # The first cell alone settles it for nearly every row, which saves stripping the others.
    return cells[0].strip() == header[0] and [cell.strip() for cell in cells] == header


def _refuse_repeated_columns(path: PathLike, header: list[str], header_line: int, layout: Layout) -> None:
    names = [_simplify(name) for name in header]
    for position in layout.match_columns(header):
        if names.count(names[position]) > 1:
            raise file_error(path, header_line, f"two columns are called '{names[position]}'", "Rename one of them.")


def _refuse_data_in_title(path: PathLike, title: Rows, header: list[str], header_line: int) -> None:
    """A row with as many values as the header has names may be data, so it is not dropped as a title."""
    for line, cells in title:
        values = [cell for cell in cells if cell.strip()]
        if len(values) >= len(header):
            problem = f"a full row stands above the header in line {header_line}"
            raise file_error(path, line, problem, "Move or remove it.")


def _misfit_error(
    path: PathLike, line: int, cells: list[str], delimiter: str, header: list[str] | None, layout: Layout
) -> InputError:
    """Say why a row does not fit: it has the wrong number of cells, or is in no known form."""
    trimmed = trim_row(cells)
    names = layout.name_cells(cells, delimiter) if header is None else header
    if not names:
        return file_error(path, line, f"this line is in no known format ({trimmed!r:.300})", layout.remedy)
    # Empty cells at the end are not what makes a row too long, so they are not counted then.
    count = len(trimmed) if len(cells) > len(names) else len(cells)
    remedy = (
        f"Expected {', '.join(names)}, but found {trimmed!r:.300}. "
        f"Quote a field that holds the separator. {layout.remedy}"
    )
    return file_error(path, line, f"{count} fields instead of {len(names)}", remedy)
