"""The progress of a wave of jobs.

Jobs may run in other processes or on other machines, so each writes its finished share into its folder, and a thread
in the caller adds those up.
"""

import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from tqdm import tqdm

from polyprobe.formats.files import write_text
from polyprobe.formats.left_out import MANIFEST
from polyprobe.progress import SHORTEST_PAUSE, duration, pause_after, say

_SHARE_FILE = ".progress"


def record_share(folder: Path, share: float) -> None:
    """Note how much of the job in this folder is done, from 0 to 1."""
    write_text(folder / _SHARE_FILE, str(share))


def _read_share(folder: Path) -> float:
    """Only a job with a manifest counts as wholly done."""
    if (folder / MANIFEST).exists():
        return 1.0
    try:
        return min(0.99, float((folder / _SHARE_FILE).read_text()))
    except (OSError, ValueError):
        return 0.0


def progress_line(title: str, shares: Sequence[float], done_before: float, elapsed: float) -> str:
    """The state of a wave, from each job's finished share.

    `done_before` is the sum of the shares that an interrupted run left. That work says nothing of the present rate.
    """
    jobs_done = sum(share >= 1 for share in shares)
    times = tqdm.format_meter(
        sum(shares), len(shares), elapsed, initial=done_before, bar_format="{elapsed} so far, {remaining} left"
    )
    return f"{title}: {jobs_done} of {len(shares)} jobs done, {times}"


@contextmanager
def watch(title: str, folders: Sequence[Path]) -> Iterator[None]:
    """Report on the jobs in these folders, for as long as the block runs."""
    start = time.monotonic()
    done_before = sum(_read_share(folder) for folder in folders)
    stop = threading.Event()

    def report_until_stopped() -> None:
        pause = SHORTEST_PAUSE
        while not stop.wait(pause):
            elapsed = time.monotonic() - start
            shares = [_read_share(folder) for folder in folders]
            say(progress_line(title, shares, done_before, elapsed))
            pause = pause_after(elapsed)

    thread = threading.Thread(target=report_until_stopped, daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()
    jobs_done = sum(_read_share(folder) >= 1 for folder in folders)
    say(f"{title}: computed {jobs_done} in {duration(time.monotonic() - start)}")
