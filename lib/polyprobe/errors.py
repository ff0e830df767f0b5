"""The errors that a user can act on, and helpers that word their messages.

A message says where the fault is, what it is, and what to do about it. Any other exception is a bug in polyprobe.
"""

import difflib
import warnings
from collections.abc import Iterable


class InputError(ValueError):
    """A fault in the user's files, settings or arguments. The message names the place and the remedy."""


class NotAvailable(InputError):
    """A model, parser or data set cannot be had. Studies report it as "not run", with this message.

    Attributes:
        remedy: What would let a claim that rests on it be tested, if that is known.
    """

    def __init__(self, message: str, remedy: str = "") -> None:
        super().__init__(message)
        self.remedy = remedy


class NoAttention(NotAvailable):
    """The model works, but has no self-attention to show or score."""


class LeftOut(NotAvailable):
    """A job was imported without a file that is needed now."""


class WeightsLeftOut(LeftOut):
    """That file is a model's weights."""


class AnswersLeftOut(LeftOut):
    """That file holds a model's translations or a probe's predictions."""


class DownloadFailed(NotAvailable):
    """A file that the catalog names could not be downloaded.

    Data that a catalog leaves out only makes a notebook read "not run". This error fails the notebook that needs
    the file.
    """


def file_error(path: object, line: int | None, problem: str, remedy: str) -> InputError:
    """Build an error that reads "path, line N: problem. Remedy." for the caller to raise.

    `line` counts from 1, and is None for a fault of the whole file. `problem` is a clause with no full stop, and
    `remedy` is one or more whole sentences.
    """
    place = f"{path}" if line is None else f"{path}, line {line}"
    return InputError(f"{place}: {problem}. {remedy}")


def warn(message: str) -> None:
    """Tell the user of a doubtful result.

    Unlike `warnings.warn`, this shows the message every time, and points to no line of code, since none is at fault.
    """
    warnings.warn_explicit(message, UserWarning, filename="polyprobe", lineno=0)


def suggest(name: object, known: Iterable[str]) -> str:
    """Return a sentence that offers the known name closest to `name`, or lists them all if none is close."""
    by_folded_name = {option.casefold(): option for option in known}
    closest = difflib.get_close_matches(str(name).casefold(), by_folded_name, n=1)
    if closest:
        return f"Did you mean '{by_folded_name[closest[0]]}'?"
    return f"Choose from: {', '.join(by_folded_name.values())}."
