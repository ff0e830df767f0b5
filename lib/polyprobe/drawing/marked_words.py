"""A sentence with one word marked, in the direction of its script."""

import unicodedata
from collections.abc import Iterator, Mapping
from typing import Any

from polyprobe.data.word_rows import read_sentence
from polyprobe.drawing.labels import escape_for_plotly, is_right_to_left
from polyprobe.drawing.theme import RED, Spec

_LINE_COLUMNS = 112  # A Chinese character takes two.
_START_RIGHT_TO_LEFT = "\u202b"  # A figure's text has no direction of its own, so these two marks give it one.
_END_DIRECTION = "\u202c"


def split_at_word(example: Mapping[str, Any]) -> tuple[str, str, str]:
    """A row of a word task as it was written: the text before its word, the word, and the text after it."""
    written = read_sentence(example["sentence"], example.get("text"), example.get("offsets"))
    start, end = written.offsets[int(example["index"])]
    return written.text[:start], written.text[start:end], written.text[end:]


def marked_sentence(example: Mapping[str, Any]) -> Spec:
    """An annotation with a whole sentence, in as many lines as it needs, and its word in bold red. It has no place."""
    before, word, after = split_at_word(example)
    text = before + word + after
    word_start = len(before)
    word_end = word_start + len(word)
    lines = []
    for start, end in _line_spans(text):
        line = escape_for_plotly(text[start : min(end, word_start)])
        marked = text[max(start, word_start) : min(end, word_end)]
        if marked:
            line += f'<span style="color:{RED}"><b>{escape_for_plotly(marked)}</b></span>'
        lines.append(line + escape_for_plotly(text[max(start, word_end) : end]))
    side = "left"
    if is_right_to_left(text):
        lines = [_START_RIGHT_TO_LEFT + line + _END_DIRECTION for line in lines]
        side = "right"
    return {"text": "<br>".join(lines), "xanchor": side, "align": side, "showarrow": False}


def _line_spans(text: str) -> Iterator[tuple[int, int]]:
    """The start and end of each line. A line ends after its last space, if it has one."""
    start = 0
    for position in range(len(text)):
        if _columns(text[start : position + 1]) > _LINE_COLUMNS:
            end = text.rfind(" ", start, position) + 1 or position
            yield start, end
            start = end
    yield start, len(text)


def _columns(text: str) -> int:
    return sum(2 if unicodedata.east_asian_width(character) in "WF" else 1 for character in text)
