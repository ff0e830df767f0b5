"""`polyprobe run` with nothing to do, against the first run from an empty store.

Both are timed as whole commands, with Python's start. Arguments are passed on to the command, such as `--only 01`.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

REPEATS = int(os.environ.get("REPEATS", 3))


def timed_run(folder):
    """The seconds that the command takes, and what it prints."""
    command = [sys.executable, "-m", "polyprobe", "run", "--out", folder / "report", *sys.argv[1:]]
    places = {"POLYPROBE_STORE": str(folder / "store"), "POLYPROBE_USER_DATA": str(folder / "user-data")}
    start = time.perf_counter()
    finished = subprocess.run(command, env=os.environ | places, stdout=subprocess.PIPE, text=True, check=True)
    return time.perf_counter() - start, finished.stdout


def report_files(folder):
    return {path: path.read_bytes() for path in (folder / "report").rglob("*") if path.is_file()}


def main(folder):
    first_seconds, _ = timed_run(folder)
    first_report = report_files(folder)
    idle_seconds = []
    for _ in range(REPEATS):
        seconds, output = timed_run(folder)
        idle_seconds.append(seconds)
        if report_files(folder) != first_report:
            print(f"The report is NOT THE SAME, though nothing has changed:\n{output}")
            return 1
    median = statistics.median(idle_seconds)
    print(
        f"polyprobe run with nothing to do: {first_seconds / median:.1f}x ({first_seconds / max(idle_seconds):.1f} to "
        f"{first_seconds / min(idle_seconds):.1f}), {first_seconds:.0f} s for the first run against "
        f"{median:.2f} s. The report is the same, byte for byte."
    )
    return 0


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(main(Path(scratch)))
