"""The HTML table of the examples behind one cell of a confusion matrix."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import pandas as pd

from polyprobe.data.word_rows import is_word_task
from polyprobe.drawing.labels import escape_for_widget, is_right_to_left
from polyprobe.drawing.marked_words import split_at_word
from polyprobe.encoders.loading import EncoderSource, subword_splitter

# A table of predictions may have any of these columns.
ID_COLUMNS = ("fold", "row", "example", "item")
TEXT_COLUMNS = ("premise", "hypothesis", "sentence")

_CELL_STYLE = 'style="text-align:left;vertical-align:top;padding:4px 10px;border-top:1px solid #8886"'
_TABLE_STYLE = 'style="line-height:1.35;border-collapse:collapse;max-width:900px"'


class ExampleTable:
    """Writes a row for each example: its text, and each run's answer with the subwords that its model read."""

    def __init__(self, models: Mapping[str, EncoderSource]) -> None:
        self._models = models
        self._splitter = lru_cache(maxsize=2)(subword_splitter)  # at most two runs are shown at a time

    def html(self, runs: Mapping[str, pd.DataFrame]) -> str:
        """The table, from each run's predictions for the same examples in the same order."""
        examples = next(iter(runs.values()))  # every run has the same texts
        text_columns = [column for column in TEXT_COLUMNS if column in examples]
        columns = _text_cells(examples, text_columns)
        for name, run in runs.items():
            columns[name] = [self._answer_cell(example, text_columns) for example in run.to_dict("records")]

        rows = ["".join(f"<th {_CELL_STYLE}>{escape_for_widget(heading)}</th>" for heading in columns)]
        for cells in zip(*columns.values(), strict=True):
            rows.append("".join(f"<td {_CELL_STYLE}>{cell}</td>" for cell in cells))
        body = "".join(f"<tr>{row}</tr>" for row in rows)
        return f"<table {_TABLE_STYLE}>{body}</table>"

    def _answer_cell(self, example: dict[Any, Any], text_columns: list[str]) -> str:
        """The predicted label in bold, then its confidence and the subwords in grey, as far as those are known."""
        cell = f"<b>{escape_for_widget(example['predicted'])}</b>"
        if pd.notna(example.get("confidence")):
            cell += f" ({example['confidence']:.0%})"
        model: Any = self._models.get(example.get("model", ""))
        if model is None:
            model = example.get("folder")
        if pd.isna(model):
            return cell
        for column in text_columns:
            split_into_subwords = self._splitter(model)
            subwords = " ".join(split_into_subwords(example[column]))
            cell += f'<br><small style="opacity:0.75">{escape_for_widget(subwords)}</small>'
        return cell


def _text_cells(examples: pd.DataFrame, text_columns: list[str]) -> dict[str, list[str]]:
    """The cells that say which example a row is, by their heading. Examples without a text are named by their ids."""
    if is_word_task(examples):
        return {"text": [_marked_sentence(example) for example in examples.to_dict("records")]}
    if not text_columns:
        return {"text": _stack_values(examples, [column for column in ID_COLUMNS if column in examples])}
    english_columns = []
    for column in text_columns:
        english = f"{column}_en"
        if english in examples and examples[english].notna().any():
            english_columns.append(english)
    if not english_columns:
        return {"text": _stack_values(examples, text_columns)}
    return {"English": _stack_values(examples, english_columns), "translated": _stack_values(examples, text_columns)}


def _stack_values(examples: pd.DataFrame, columns: list[str]) -> list[str]:
    """A cell for each example, with its values in these columns one below the other."""
    cells = []
    for values in examples[columns].to_numpy():
        lines = [_in_own_direction(escape_for_widget(value), str(value)) for value in values if pd.notna(value)]
        cells.append("<br>".join(lines))
    return cells


def _marked_sentence(example: dict[Any, Any]) -> str:
    before, word, after = split_at_word(example)
    markup = f"{escape_for_widget(before)}<mark>{escape_for_widget(word)}</mark>{escape_for_widget(after)}"
    return _in_own_direction(markup, before + word + after)


def _in_own_direction(markup: str, text: str) -> str:
    if is_right_to_left(text):
        return f'<span dir="rtl" style="display:block;text-align:right">{markup}</span>'
    return markup
