"""A sentence with one word marked, in the direction of its script."""

import unicodedata
from collections.abc import Mapping
from typing import Any

from polyprobe.data.word_rows import read_sentence
from polyprobe.drawing.labels import escape_for_plotly, is_right_to_left
from polyprobe.drawing.theme import RED, Spec

_CONTEXT_COLUMNS = 52  # on each side of the word; a Chinese character takes two
_START_RIGHT_TO_LEFT = "\u202b"  # A figure's text has no direction of its own, so these two marks give it one.
_END_DIRECTION = "\u202c"


def split_at_word(example: Mapping[str, Any]) -> tuple[str, str, str]:
    """A row of a word task as it was written: the text before its word, the word, and the text after it."""
    written = read_sentence(example["sentence"], example.get("text"), example.get("offsets"))
    start, end = written.offsets[int(example["index"])]
    return written.text[:start], written.text[start:end], written.text[end:]


def marked_line(example: Mapping[str, Any]) -> Spec:
    """An annotation of one line: the word in bold red, with as much of its sentence as fits. It lacks a position."""
    before, word, after = split_at_word(example)
    whole_text = before + word + after
    shown_before = _shorten(before[::-1])[::-1]
    mark = f'<span style="color:{RED}"><b>{escape_for_plotly(word)}</b></span>'
    text = escape_for_plotly(shown_before) + mark + escape_for_plotly(_shorten(after))
    side = "left"
    if is_right_to_left(whole_text):
        text = _START_RIGHT_TO_LEFT + text + _END_DIRECTION
        side = "right"
    return {"text": text, "hovertext": escape_for_plotly(whole_text), "xanchor": side, "showarrow": False}


def _shorten(text: str) -> str:
    """The start of the text, with an ellipsis if that is not all of it."""
    columns = 0
    for position, character in enumerate(text):
        columns += 2 if unicodedata.east_asian_width(character) in "WF" else 1
        if columns > _CONTEXT_COLUMNS:
            return text[:position] + "…"
    return text
