"""Which of a rater's answers counts, when there are several to one question.

The rule is that the later answer counts, for the score and for the label apart. An answer is later than another if it
was given in a form that showed the other, or if it cannot have been given before it. For that, each answer has a span
of time in which it was given:

    in the form   the moment of the click
    in a sheet    from when the rater's previous sheet came in, to when this one did

A sheet gives an answer only where it differs from the previous sheet. So an old answer that still stands in a sheet
does not undo a correction in the form. If two answers differ and neither is later, neither counts until the rater
answers again.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import groupby
from typing import Any, NamedTuple

from polyprobe.formats import older

PARTS = ("score", "label")
FORM = "the form"
INSTANT = 1e-3  # seconds; an answer or a sheet is dated at least this long after earlier ones, whatever the clock says

Value = int | str
Question = tuple[str, str]  # an item, and one of PARTS

_UNKNOWN_TIME = 0.0


class Answer(NamedTuple):
    value: Value
    source: str  # FORM, or the name of a sheet
    earliest: float  # seconds since 1970
    latest: float
    replaces: tuple[Value, ...] = ()  # the answers that the form showed

    def is_later_than(self, other: "Answer") -> bool:
        was_shown = other.value in self.replaces and other.earliest < self.earliest
        return self.value != other.value and (was_shown or self.earliest >= other.latest)


class Sheet(NamedTuple):
    """What one file holds."""

    name: str
    time: float  # when it came in
    values: Mapping[Question, Value]


History = dict[Question, list[Answer]]


def history_of(sheets: Iterable[Sheet], journals: Iterable[Sequence[Mapping[str, Any]]]) -> History:
    """All answers of one rater. A journal that was returned twice gives its answers once."""
    answers = list(_sheet_answers(sheets))
    for records in journals:
        answers += _form_answers(records)
    history: History = defaultdict(list)
    for question, answer in dict.fromkeys(answers):
        history[question].append(answer)
    return dict(history)


def _form_answers(records: Sequence[Mapping[str, Any]]) -> Iterator[tuple[Question, Answer]]:
    for number, stored in enumerate(records, start=1):
        record = older.journal_entry(stored, number)
        for part in PARTS:
            if record[part] is not None:
                answer = Answer(record[part], FORM, record["time"], record["time"], tuple(record["replaces"]))
                yield (record["item"], part), answer


def _sheet_answers(sheets: Iterable[Sheet]) -> Iterator[tuple[Question, Answer]]:
    """Sheets that came in together have one time, so none of them is later than another."""
    last_values: dict[Question, set[Value]] = defaultdict(set)  # several, if sheets that came together disagree
    previous_time = _UNKNOWN_TIME
    in_order = sorted((sheet for sheet in sheets if sheet.values), key=lambda sheet: sheet.time)
    for time, together in groupby(in_order, key=lambda sheet: sheet.time):
        new_values: dict[Question, set[Value]] = defaultdict(set)
        for sheet in together:
            for question, value in sheet.values.items():
                if last_values[question] != {value}:
                    new_values[question].add(value)
                    yield question, Answer(value, sheet.name, previous_time, time)
        last_values |= new_values
        previous_time = time


def standing_answers(answers: Sequence[Answer]) -> list[Answer]:
    """Those of the answers to one question that no later one has replaced."""
    return [answer for answer in answers if not any(other.is_later_than(answer) for other in answers)]


def standing_values(answers: Sequence[Answer]) -> list[Value]:
    """The value that counts if there is one, and several if the rater must be asked."""
    return list(dict.fromkeys(answer.value for answer in standing_answers(answers)))
