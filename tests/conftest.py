import os
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


@pytest.fixture(scope="session")
def samples():
    folder = Path(os.environ.get("POLYPROBE_DATA") or ROOT.parent / "shared" / "data")
    if not (folder / "parallel" / "bible").is_dir():
        pytest.skip("the open-samples files are absent; set POLYPROBE_DATA to their folder")
    return folder
