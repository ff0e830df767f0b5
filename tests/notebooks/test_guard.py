"""nbval must be able to fail: break a metric in a copy of the library, and run a notebook's first sections on it."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize(
    ("name", "module", "right", "wrong"),
    [
        ("04_probing_tasks", "probes/label_probe.py", '"accuracy": is_right.mean()', '"accuracy": (~is_right).mean()'),
        ("05_self_attention_syntax", "probes/gold_trees.py", "recall=counts.hit / gold", "recall=counts.found / gold"),
    ],
    ids=["accuracy", "recall"],
)
def test_a_broken_metric_fails_its_cell_and_no_other(tmp_path, name, module, right, wrong):
    for folder in ("lib", "params"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    source = tmp_path / "lib" / "polyprobe" / module
    assert right in source.read_text()
    source.write_text(source.read_text().replace(right, wrong))
    notebook = nbformat.read(ROOT / "notebooks" / f"{name}.ipynb", 4)
    del notebook.cells[[at for at, cell in enumerate(notebook.cells) if cell.source.startswith("## ")][1] :]
    (tmp_path / "notebooks").mkdir()
    nbformat.write(notebook, tmp_path / "notebooks" / "cut.ipynb")

    command = [sys.executable, "-m", "pytest", "--nbval", "--nbval-current-env", "-q", "notebooks"]
    environment = os.environ | {"PYTHONPATH": str(tmp_path / "lib")}
    result = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert "Cell outputs differ" in result.stdout
    assert result.stdout.splitlines()[-1].startswith("1 failed, ")
