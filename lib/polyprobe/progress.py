"""Progress and time left, as lines of text.

Lines go to the `polyprobe` logger at INFO, and to the file named by POLYPROBE_PROGRESS, which `polyprobe run` follows.
"""

import io
import logging
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from tqdm import tqdm

PROGRESS_VARIABLE = "POLYPROBE_PROGRESS"
# Seconds between two lines. The pause grows with the time taken, so that a night's log stays short.
SHORTEST_PAUSE = 5.0
_LONGEST_PAUSE = 300.0


def say(line: str) -> None:
    """Tell the user what is going on, without writing into a notebook's output."""
    logging.getLogger("polyprobe").info(line)
    path = os.environ.get(PROGRESS_VARIABLE)
    if path:
        with open(path, "a", encoding="utf-8") as file:
            print(line, file=file)


def duration(seconds: float) -> str:
    """A rough time in the unit that suits it, such as "40 s", "12 min" or "3.5 h"."""
    if seconds < 90:
        return f"{seconds:.0f} s"
    if seconds < 90 * 60:
        return f"{seconds / 60:.0f} min"
    return f"{seconds / 3600:.1f} h"


def pause_after(elapsed: float) -> float:
    return min(_LONGEST_PAUSE, max(SHORTEST_PAUSE, elapsed / 4))


class _SayingFile(io.StringIO):
    """A file for tqdm, which passes each redrawn bar to `say`."""

    def write(self, text: str) -> int:
        if text.strip():
            say(text.strip())
        return len(text)


@contextmanager
def counting(title: str, total: int, unit: str) -> Iterator[Callable[[int], None]]:
    """Report on work outside the store. Call the yielded function with each number of units that get done."""
    layout = "{desc}: {n:,} of {total:,} {unit} done, {elapsed} so far, {remaining} left"
    with tqdm(
        desc=title,
        total=total,
        unit=unit,
        bar_format=layout,
        file=_SayingFile(),
        delay=SHORTEST_PAUSE,
    ) as meter:

        def advance(units: int) -> None:
            meter.mininterval = pause_after(meter.format_dict["elapsed"])
            meter.update(units)

        yield advance
