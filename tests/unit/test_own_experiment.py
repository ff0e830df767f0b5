"""An experiment in the user's own module, as docs/how-to/own-experiment.md shows it."""

import re
import runpy
from pathlib import Path

import pytest

from polyprobe import InputError, studies
from polyprobe.cli import main

PAGE = (Path(__file__).parents[2] / "docs/how-to/own-experiment.md").read_text("utf-8")
[MODULE] = re.findall(r"```python\n(# lengths.py.*?)```", PAGE, re.S)
[PROFILE] = re.findall(r"```yaml\n(.*?)```", PAGE, re.S)


@pytest.fixture
def study(write, tmp_path, monkeypatch):
    monkeypatch.setenv("POLYPROBE_STORE", str(tmp_path / "store"))
    write("lengths.py", MODULE)
    return studies.load(write("mine.yaml", PROFILE), overrides="compute.workers=1; notebooks=[99]")


def stored(tmp_path):
    return {path: path.stat().st_mtime_ns for path in tmp_path.glob("store/word-lengths/*/manifest.json")}


def test_it_is_planned_cached_and_kept_until_its_version_rises(study, tmp_path, write):
    word_lengths = runpy.run_path(tmp_path / "lengths.py")["word_lengths"]
    assert studies.plan(study).query("step == 'word-lengths'").status.tolist() == ["to do"] * 7
    assert sorted(word_lengths(study).language) == ["cs", "de", "el", "en", "fi", "it", "tr"]
    computed = stored(tmp_path)
    word_lengths(study)
    assert studies.plan(study).query("step == 'word-lengths'").status.tolist() == ["done"] * 7
    assert main(["store", "--remove"]) == 0
    assert stored(tmp_path) == computed

    write("mine.yaml", "extends: quick")  # No profile names the module now, so nothing can tell which jobs it needs.
    assert main(["store", "--remove"]) == 0
    assert stored(tmp_path) == computed

    write("mine.yaml", PROFILE)
    write("lengths.py", MODULE.replace("version=1", "version=2"))
    assert main(["store", "--remove"]) == 0
    assert stored(tmp_path) == {}


def test_a_missing_module_is_named(study, tmp_path):
    (tmp_path / "lengths.py").unlink()
    with pytest.raises(InputError, match=r"lengths\.py: no such file"):
        studies.plan(study)
